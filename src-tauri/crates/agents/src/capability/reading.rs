//! Reading an agent's transcripts: for the session list, for search and for display.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::Path;

use jiff::Timestamp;
use smoor_core::SessionId;
use smoor_core::activity::ActivityEvent;
use smoor_core::conversation::{ContextUse, Entry};
use smoor_core::session::FactsUpdate;
use smoor_core::usage::UsageBatch;

/// Parses an agent's history files. The caller supplies the bytes, so that a copy in the vault is
/// read in the same way as the original.
pub trait TranscriptReader {
    /// Reads the titles, usage and other session details from the history file at `path`.
    ///
    /// To read only what was appended since an earlier call, start `input` where that call stopped
    /// and pass the [`FileSummary::reader_state`] that it returned.
    fn summarize(
        &self,
        path: &Path,
        input: &mut dyn Read,
        reader_state: Option<&str>,
    ) -> io::Result<FileSummary>;

    /// Passes a file's entries to `each`, oldest first. Returns the number of bytes up to the end
    /// of the last complete line.
    fn read_entries(
        &self,
        input: &mut dyn Read,
        filter: EntryFilter,
        each: &mut dyn FnMut(Entry),
    ) -> io::Result<u64>;

    /// Creates a [`Viewer`] for a main conversation or for a subagent's.
    fn viewer(&self, is_subagent: bool) -> Box<dyn Viewer>;

    /// How full the context window was, if this line of a main conversation records that.
    fn context_use(&self, line: &[u8]) -> Option<ContextUse>;

    /// What this line of a main conversation says about the agent's current work, if anything.
    fn activity(&self, line: &[u8]) -> Option<LineActivity>;

    /// How many bytes at the start of a subagent's file only repeat its parent's conversation.
    fn inherited_bytes(&self, _subagent: &mut dyn Read) -> io::Result<u64> {
        Ok(0)
    }

    /// Returns the offsets of a subagent's lines, if the agent wrote the subagent into its parent's
    /// transcript. `call` is the id of the tool call that started the subagent.
    fn inline_subagent(
        &self,
        _transcript: &mut dyn Read,
        _call: &str,
    ) -> io::Result<BTreeSet<u64>> {
        Ok(BTreeSet::new())
    }

    /// Returns where a forked transcript's earlier history is, if that history is in another file.
    fn base_of(&self, _transcript: &mut dyn Read) -> io::Result<Option<BaseReference>> {
        Ok(None)
    }

    /// The version of a transcript's file format. An agent may rewrite a transcript in a later
    /// format, which changes its bytes but not its conversation.
    fn format_version(&self, _transcript: &mut dyn Read) -> io::Result<u32> {
        Ok(0)
    }
}

/// Turns consecutive lines of one conversation into entries with all the detail needed for display.
pub trait Viewer {
    /// How many bytes before a transcript's line can affect how that line is shown. A caller that
    /// starts in the middle of a conversation first passes that many bytes to [`view`](Self::view),
    /// and discards the entries.
    fn look_behind(&self) -> u64 {
        0
    }

    /// Returns the entries of the line that starts at byte `offset`.
    fn view(&mut self, line: &[u8], offset: u64) -> Vec<Entry>;
}

/// What [`TranscriptReader::summarize`] found in a history file.
#[derive(Debug, PartialEq)]
pub struct FileSummary {
    /// The session that the file belongs to.
    pub session: Option<SessionId>,
    /// Details of sessions, such as their titles. They cover the whole file so far, not only the
    /// part just read.
    pub findings: Vec<(SessionId, FactsUpdate)>,
    /// The token usage that is recorded in the newly read part of the file.
    pub usage: UsageBatch,
    /// Whether the newly read part of the file held at least one JSON record.
    pub has_records: bool,
    /// Whether a line that may have recorded a cost was skipped, because the line is corrupt or
    /// longer than [`MAX_LINE_BYTES`](crate::MAX_LINE_BYTES).
    pub skipped_line: bool,
    /// The number of bytes up to the end of the last complete line. A line that is still being
    /// written is read again next time.
    pub consumed: u64,
    /// The serialized state from which the next call continues. Only the agent's reader parses it.
    pub reader_state: String,
}

/// The changes in an agent's work that one line of a transcript records.
#[derive(Debug, PartialEq)]
pub struct LineActivity {
    pub at: Timestamp,
    pub events: Vec<ActivityEvent>,
}

/// Selects the entries that [`TranscriptReader::read_entries`] returns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryFilter {
    /// The main conversation as the user saw it, including tool results.
    Conversation,
    /// The user's messages, the replies and the tool calls, including those of subagents. Tool
    /// results are left out, because they make up most of the bytes.
    Searchable,
}

/// A transcript's reference to its base: the start of another file, which holds the history from
/// before a fork or a revert.
#[derive(Debug, Clone, PartialEq)]
pub struct BaseReference {
    /// The end of the [stable name](crate::HomeLayout::stable_name) of the file that holds the
    /// earlier history.
    pub name_suffix: String,
    /// How many bytes at the start of the file with the earlier history belong to this
    /// conversation.
    pub bytes: u64,
}
