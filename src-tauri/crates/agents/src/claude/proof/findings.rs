//! What the proof can find: faults, which reject a transcript, and notes, which do not.

use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub(super) enum Fault {
    #[error("no message in the file can be read")]
    NothingReadable,
    #[error("the record that it names as its end is not in the file")]
    EndMissing,
    #[error("the chain of messages is broken")]
    ChainBroken,
    #[error("the chain of messages runs in a loop")]
    ChainLoops,
    #[error("a compaction has lost its summary")]
    SummaryMissing,
    #[error("a message that a compaction kept is missing")]
    KeptMessageMissing,
    #[error("the chain holds no message")]
    NoMessageOnPath,
    #[error("a message is malformed")]
    MalformedMessage,
    #[error("the last message is torn")]
    LastMessageTorn,
    #[error("the newest messages are off the chain")]
    NewestLeftOut,
    #[error("a message is off the chain")]
    MessageLeftOut,
    #[error("a tool result has lost its call")]
    ResultWithoutCall,
    #[error("a tool call has lost its result")]
    ResultMissing,
    #[error("a reply would be dropped along with its unanswered tool call")]
    TextDroppedWithCall,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Flaw {
    pub fault: Fault,
    pub line: u64,
}

impl Fault {
    pub(super) fn at(self, line: u64) -> Flaw {
        Flaw { fault: self, line }
    }

    pub(super) fn unless(self, sound: bool, line: u64) -> Result<(), Flaw> {
        if sound { Ok(()) } else { Err(self.at(line)) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Note {
    ContinuesOlderSession,
    UnreadableLine,
    AbandonedMessage,
    CallLeftOut,
    InterruptedCall,
}

/// How often each note applies.
#[derive(Default)]
pub(super) struct Notes(BTreeMap<Note, usize>);

impl Notes {
    pub(super) fn add(&mut self, note: Note, times: usize) {
        if times > 0 {
            *self.0.entry(note).or_default() += times;
        }
    }

    pub(super) fn into_sentences(self) -> Vec<String> {
        let sentence = |(note, times)| match note {
            Note::ContinuesOlderSession => "It continues an older session, whose messages are not in this file.".into(),
            Note::UnreadableLine => format!("Unreadable lines that the conversation does not need: {times}."),
            Note::AbandonedMessage => {
                format!("Messages left behind by an edit, a rewind or a second terminal, and not resumed: {times}.")
            }
            Note::CallLeftOut => format!("Tool calls off the conversation's path, and not resumed: {times}."),
            Note::InterruptedCall => format!("Tool calls that were interrupted before their result: {times}."),
        };
        self.0.into_iter().map(sentence).collect()
    }
}
