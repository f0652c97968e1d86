//! A conversation in pages. A place in it is an offset into its transcript, at the start of a line.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use smoor_core::conversation::{ContextUse, Entry};
use smoor_core::{SessionId, Tokens};
use ts_rs::TS;

/// The same entry can be on two pages.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Page {
    pub start: u64,
    pub end: u64,
    /// Nothing came after it when it was read.
    pub is_last: bool,
    pub entries: Vec<Entry>,
    /// As of its end, if it says.
    pub context: Option<ContextUse>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Which {
    Last,
    Before(u64),
    From(u64),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
#[ts(export)]
pub enum ReadingUpdate {
    /// It replaces all that came before. `said` is what the transcript does not have yet.
    Opened {
        page: Page,
        said: Vec<Entry>,
        draft: String,
        problem: Option<String>,
    },
    /// The transcript has grown by this.
    Written {
        page: Page,
    },
    /// It stands until a page has it, or has one that was said after it.
    Said {
        entry: Entry,
        ends_draft: bool,
    },
    /// More of the draft.
    Text {
        text: String,
    },
    BrokenOff,
    /// The conversation goes on under this id.
    Moved {
        id: SessionId,
    },
}

#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Found {
    /// Oldest first. What a subagent said is found at the call that started it.
    pub places: Vec<Place>,
    /// The one that is most like `near`, or else the last.
    pub best: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Place {
    pub offset: u64,
    pub entry: String,
}

/// What takes the whole conversation to know.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Overview {
    /// With its subagents, as are `turns` and `files`.
    pub tokens: Tokens,
    /// Those that made a request.
    pub turns: Vec<TurnCost>,
    /// By its edits, and not by its commands.
    pub files: Vec<EditedFile>,
    /// The user's latest, oldest first.
    pub prompts: Vec<String>,
    /// The one that Smoor made for it, while that exists.
    pub worktree: Option<PathBuf>,
    /// How many of Smoor's copies hold text that the session's files no longer have.
    #[serde(default)]
    pub old_copies: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct TurnCost {
    /// The entry of its prompt.
    pub entry: String,
    pub cost_usd: Option<f64>,
    pub lower_bound: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct EditedFile {
    pub path: String,
    pub added: u32,
    pub removed: u32,
    /// Of its last edit.
    pub place: Place,
}
