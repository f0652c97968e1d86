//! The oddities that a proof lets pass, and tells the user of.

use std::collections::BTreeMap;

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

/// How often each note applies.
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
        let sentence = |(note, times)| match note {
            Note::ContinuesOlderSession => {
                "It continues an older session, whose messages are not in this file.".into()
            }
            Note::UnreadableLine => {
                format!("Unreadable lines that the conversation does not need: {times}.")
            }
            Note::NumberRepeated => {
                format!("Lines that repeat a number, as happens after a crash: {times}.")
            }
            Note::AbandonedMessage => {
                format!(
                    "Messages left behind by an edit, a rewind or a second terminal, and not resumed: {times}."
                )
            }
            Note::TurnUndone => {
                format!("Turns that were rolled back, and are not resumed: {times}.")
            }
            Note::CallLeftOut => {
                format!("Tool calls off the conversation's path, and not resumed: {times}.")
            }
            Note::ResultLeftOut => {
                format!("Tool results that have no call, and are not resumed: {times}.")
            }
            Note::InterruptedCall => {
                format!("Tool calls that were interrupted before their result: {times}.")
            }
        };
        self.0.into_iter().map(sentence).collect()
    }
}
