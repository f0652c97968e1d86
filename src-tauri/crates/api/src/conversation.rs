//! Replies about one conversation: its pages, the matches of a text, and its overview.
//!
//! A position in a conversation is a byte offset into its transcript, at the start of a line.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use smoor_core::Tokens;
use smoor_core::conversation::{ContextUse, Entry};
use ts_rs::TS;

/// The entries in one byte range of a transcript. The same entry can appear on two pages.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct Page {
    pub start: u64,
    pub end: u64,
    /// Whether this page was the end of the transcript when it was read.
    pub is_last: bool,
    pub entries: Vec<Entry>,
    /// How full the model's context was at the end of this page, if the page records that.
    pub context: Option<ContextUse>,
}

/// Selects a page of a transcript.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum PageSelector {
    Last,
    /// The page that ends at this offset.
    Before(u64),
    /// The page that starts at this offset.
    From(u64),
}

/// The entries of a conversation that contain a text.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct Found {
    /// The matches, oldest first. A match in a subagent's conversation is reported at the tool call
    /// that started the subagent.
    pub places: Vec<EntryPosition>,
    /// The index of the match that is most like the search snippet in the request's `near`, or else
    /// of the last match.
    pub best: usize,
    /// Every message and tool call that has matches, including those of subagents, in the order in
    /// which they are shown.
    #[serde(default)]
    pub matches: Vec<EntryMatches>,
    /// Where to find the entry of the search hit that the request's `fingerprint` identifies, if
    /// there is such an entry: the calls that started any enclosing subagents, and then the entry
    /// itself.
    #[serde(default)]
    pub hit: Option<Vec<EntryPosition>>,
}

/// The matches in one message, or in one tool call and its results.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct EntryMatches {
    /// Where to find the matching entry: the tool calls that started any enclosing subagents,
    /// outermost first, and then the entry itself. Each position is in the conversation of the
    /// subagent that the previous one started.
    pub route: Vec<EntryPosition>,
    pub count: usize,
}

/// Where to find an entry in a conversation.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
pub struct EntryPosition {
    /// The byte offset of the transcript line that holds the entry.
    pub offset: u64,
    /// The id of the entry.
    pub entry: String,
}

/// The facts about a session that require reading its entire conversation.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct Overview {
    /// The tokens used by the session and its subagents.
    pub tokens: Tokens,
    /// The cost of each turn that made a model request, including its subagents' requests.
    pub turns: Vec<TurnCost>,
    /// The files that the session and its subagents changed with edit tools. Changes made by shell
    /// commands are not included.
    pub files: Vec<EditedFile>,
    /// The user's most recent messages, oldest first.
    pub prompts: Vec<String>,
    /// The git worktree that Smoor created for the session, if it still exists.
    pub worktree: Option<PathBuf>,
    /// The number of Smoor's copies of the session's files that hold text which those files no
    /// longer contain, for example after a redaction.
    pub old_copies: usize,
}

/// What one turn of a conversation cost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct TurnCost {
    /// The id of the user's entry that began the turn.
    pub entry: String,
    /// The cost at API prices, or null if none of the turn's models has a price.
    pub cost_usd: Option<f64>,
    /// Whether the real cost may be higher, because some usage is unpriced or not recorded.
    pub lower_bound: bool,
}

/// A file that a session edited, with the number of lines that the edits added and removed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct EditedFile {
    pub path: String,
    pub added: u32,
    pub removed: u32,
    /// The position of the last edit to the file.
    pub place: EntryPosition,
}
