//! The faults for which a transcript is rejected.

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
    #[error("the line is over {} MB, which is more than Smoor reads", crate::MAX_LINE_BYTES >> 20)]
    LineTooLong,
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
