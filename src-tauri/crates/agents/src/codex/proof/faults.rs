//! The kinds of damage for which the proof rejects a thread.

/// A breach of one of the proof's rules. Its message completes the sentence "The transcript is
/// damaged at line N: …".
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub(super) enum Fault {
    #[error("the file does not begin with a header")]
    NoHeader,
    #[error("the file begins with a byte order mark, which hides its header")]
    ByteOrderMark,
    #[error("the header belongs to another session")]
    WrongThread,
    #[error(
        "{0} {subject} missing or cannot be read",
        subject = if *.0 == 1 { "record is" } else { "records are" }
    )]
    RecordsMissing(u64),
    #[error("the records are out of order")]
    OutOfOrder,
    #[error("a record has no sequence number")]
    OrdinalMissing,
    #[error("the text is not valid UTF-8")]
    NotUtf8,
    #[error("a line that may hold a message cannot be read")]
    UnreadableLine,
    #[error("the last message is incomplete")]
    LastMessageTruncated,
    #[error("the file does not end where that history should end")]
    BaseTooShort,
    #[error("a message or a tool call is malformed")]
    MalformedItem,
    #[error("a tool result does not match its tool call")]
    OutputMismatch,
    #[error("a compaction is malformed")]
    MalformedCompaction,
    #[error("the line exceeds Smoor's limit of {} MB", crate::MAX_LINE_BYTES >> 20)]
    LineTooLong,
}

impl Fault {
    /// Whether Codex would refuse to resume. With any other fault, it resumes and silently leaves
    /// out part of the history.
    pub(super) fn prevents_resume(self) -> bool {
        matches!(
            self,
            Self::NoHeader
                | Self::ByteOrderMark
                | Self::WrongThread
                | Self::NotUtf8
                | Self::BaseTooShort
        )
    }
}

/// Remembers the first fault that prevents a resume, and the first fault that does not.
#[derive(Default)]
pub(super) struct FaultLog {
    fatal: Option<LocatedFault>,
    silent: Option<LocatedFault>,
    /// The index of the rollout that is being read, among the files that make up the session's
    /// history.
    part: usize,
}

/// A fault, with the index of its file and its line number.
#[derive(Clone, Copy)]
pub(super) struct LocatedFault {
    pub fault: Fault,
    pub part: usize,
    pub line: u64,
}

impl FaultLog {
    /// Attributes the faults that are found from here on to the file with this index among the
    /// thread's files.
    pub(super) fn enter_part(&mut self, index: usize) {
        self.part = index;
    }

    pub(super) fn add(&mut self, fault: Fault, line: u64) {
        let first = if fault.prevents_resume() {
            &mut self.fatal
        } else {
            &mut self.silent
        };
        first.get_or_insert(LocatedFault {
            fault,
            part: self.part,
            line,
        });
    }

    pub(super) fn worst(&self) -> Option<LocatedFault> {
        self.fatal.or(self.silent)
    }
}
