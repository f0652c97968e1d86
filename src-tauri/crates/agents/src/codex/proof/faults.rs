//! The faults for which a thread is rejected.

#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub(super) enum Fault {
    #[error("the file does not begin with a header")]
    NoHeader,
    #[error("the file begins with a byte order mark, which hides its header")]
    MarkBeforeHeader,
    #[error("the header names another thread")]
    HeaderOfAnother,
    #[error("{0} {noun} missing or cannot be read", noun = if *.0 == 1 { "record is" } else { "records are" })]
    RecordsMissing(u64),
    #[error("the records are out of order")]
    NumbersFall,
    #[error("a record has lost its number")]
    NumberMissing,
    #[error("the text is not valid UTF-8")]
    NotUtf8,
    #[error("a line that may hold a message cannot be read")]
    UnreadableLine,
    #[error("the last message is torn")]
    LastMessageTorn,
    #[error("the file does not reach the place from which the thread carries on")]
    BaseTooShort,
    #[error("a message or a tool call is malformed")]
    MalformedItem,
    #[error("a tool call and its output no longer name each other")]
    OutputGarbled,
    #[error("a compaction is malformed")]
    MalformedCompaction,
    #[error("the line is over {} MB, which is more than Smoor reads", crate::MAX_LINE_BYTES >> 20)]
    LineTooLong,
}

impl Fault {
    /// With any other fault, Codex resumes and says nothing.
    pub(super) fn stops_codex(self) -> bool {
        use Fault::{BaseTooShort, HeaderOfAnother, MarkBeforeHeader, NoHeader, NotUtf8};
        matches!(
            self,
            NoHeader | MarkBeforeHeader | HeaderOfAnother | NotUtf8 | BaseTooShort
        )
    }
}

/// In the order in which they were found, but only the first of each severity.
#[derive(Default)]
pub(super) struct Flaws {
    fatal: Option<Flaw>,
    silent: Option<Flaw>,
    /// The file being read, by its place among the parts.
    pub part: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Flaw {
    pub fault: Fault,
    pub part: usize,
    pub line: u64,
}

impl Flaws {
    pub(super) fn add(&mut self, fault: Fault, line: u64) {
        let first = if fault.stops_codex() {
            &mut self.fatal
        } else {
            &mut self.silent
        };
        first.get_or_insert(Flaw {
            fault,
            part: self.part,
            line,
        });
    }

    pub(super) fn worst(&self) -> Option<Flaw> {
        self.fatal.or(self.silent)
    }
}
