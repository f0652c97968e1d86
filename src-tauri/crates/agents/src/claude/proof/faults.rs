//! The faults for which a transcript fails the proof.

use crate::MAX_LINE_BYTES;

/// What is wrong with a transcript. Each message completes the sentence "Damaged at line 4: …".
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub(super) enum Fault {
    #[error("no message in the file can be read")]
    NothingReadable,
    #[error("the record that marks the end of the conversation is missing")]
    EndMissing,
    #[error("the chain of messages is broken")]
    ChainBroken,
    #[error("the chain of messages forms a loop")]
    ChainLoops,
    #[error("the summary of a compaction is missing")]
    SummaryMissing,
    #[error("a message that was kept when the conversation was compacted is missing")]
    KeptMessageMissing,
    #[error("no message would be resumed")]
    NoMessageOnPath,
    #[error("a message is malformed")]
    MalformedMessage,
    #[error("the last message is incomplete")]
    LastMessageIncomplete,
    #[error("the newest messages are disconnected from the conversation")]
    NewestDisconnected,
    #[error("a message is disconnected from the conversation")]
    MessageDisconnected,
    #[error("a tool result has no matching call")]
    ResultWithoutCall,
    #[error("the result of a tool call is missing")]
    ResultMissing,
    #[error("a reply would be dropped along with its unanswered tool call")]
    TextDroppedWithCall,
    #[error("the line is over {} MB, which is more than Smoor can read", MAX_LINE_BYTES >> 20)]
    LineTooLong,
}

/// A fault, and the number of the line at which it was found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct LineFault {
    pub fault: Fault,
    pub line: u64,
}

impl Fault {
    pub(super) fn at(self, line: u64) -> LineFault {
        LineFault { fault: self, line }
    }
}
