//! Harmless irregularities in a transcript. They do not fail the proof, but the user is told about
//! them.

use std::collections::BTreeMap;

/// A kind of irregularity in a transcript that does not fail the proof, but that the user is told
/// about. Notes are shown in the order of these variants.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Note {
    ContinuesOlderSession,
    UnreadableLine,
    NumberRepeated,
    AbandonedMessage,
    TurnUndone,
    CallLeftOut,
    ResultLeftOut,
    InterruptedCall,
}

/// How many times the proof found each kind of harmless irregularity in a transcript.
#[derive(Default)]
pub(crate) struct Notes(BTreeMap<Note, usize>);

impl Notes {
    pub(crate) fn add(&mut self, note: Note, times: usize) {
        if times > 0 {
            let count = self.0.entry(note).or_default();
            *count = count.saturating_add(times);
        }
    }

    pub(crate) fn into_sentences(self) -> Vec<String> {
        let notes = self.0.into_iter();
        notes.map(|(note, count)| note.describe(count)).collect()
    }
}

impl Note {
    fn describe(self, count: usize) -> String {
        let (singular, plural) = match self {
            Self::ContinuesOlderSession => {
                return "This session continues an older session, whose messages are not in its \
                        transcript."
                    .to_owned();
            }
            Self::UnreadableLine => (
                "unreadable line that the conversation does not need",
                "unreadable lines that the conversation does not need",
            ),
            Self::NumberRepeated => (
                "line has the sequence number of an earlier line, as happens after a crash",
                "lines have the sequence numbers of earlier lines, as happens after a crash",
            ),
            Self::AbandonedMessage => (
                "message was left behind by an edit, a rewind or a second terminal, and is not \
                 resumed",
                "messages were left behind by an edit, a rewind or a second terminal, and are not \
                 resumed",
            ),
            Self::TurnUndone => (
                "turn was rolled back and is not resumed",
                "turns were rolled back and are not resumed",
            ),
            Self::CallLeftOut => (
                "tool call is outside the main conversation and is not resumed",
                "tool calls are outside the main conversation and are not resumed",
            ),
            Self::ResultLeftOut => (
                "tool result has no matching call and is not resumed",
                "tool results have no matching call and are not resumed",
            ),
            Self::InterruptedCall => (
                "tool call was interrupted before its result",
                "tool calls were interrupted before their results",
            ),
        };
        format!("{count} {}.", if count == 1 { singular } else { plural })
    }
}
