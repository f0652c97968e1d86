//! The requests that read sessions and their conversations.

use std::num::NonZeroU32;
use std::path::PathBuf;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use smoor_core::AgentId;
use smoor_core::board::Paging;
use smoor_core::session::State;
use ts_rs::TS;

use crate::PageSelector;

/// Lists the sessions that match all the given filters, newest first.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct ListRequest {
    pub state: Option<State>,
    pub agent: Option<AgentId>,
    /// The name of a project, or a folder. A folder selects the project that it is in, and every
    /// project below it.
    pub project: Option<PathBuf>,
    /// Only sessions whose title, folder, project or branch has each of these words are listed.
    pub text: Option<String>,
    /// If true, only sessions that need the user's attention are listed, the most urgent first.
    pub needs_you: Option<bool>,
    pub limit: Option<usize>,
}

/// Lists the projects that have sessions, most recently active first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ProjectsRequest {}

/// Asks for one session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ShowRequest {
    pub id: String,
}

/// Verifies a session's transcript afresh, without changing anything.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct CheckRequest {
    pub id: String,
    /// The folder to assume for the restore, instead of the session's own.
    pub cwd: Option<PathBuf>,
}

/// Finds where an external session runs, and selects its tmux pane if it has one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FocusRequest {
    pub id: String,
}

/// Asks for the command that opens a session's folder, or a file, in the user's editor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct EditRequest {
    pub id: String,
    /// The file to open instead of the folder. A relative path starts at the session's folder.
    pub path: Option<PathBuf>,
    /// The line to open the file at, counting from 1.
    pub line: Option<NonZeroU32>,
}

/// Asks for every entry of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct LogRequest {
    pub id: String,
}

/// Asks for one page of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct PageRequest {
    pub id: String,
    /// The subagent whose conversation to read, instead of the session's own.
    pub subagent: Option<String>,
    pub which: PageSelector,
}

/// Finds the entries of a conversation that contain `text`, ignoring case.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct FindRequest {
    pub id: String,
    pub text: String,
    /// A search snippet. The match that shares the most words with it becomes `Found::best`.
    pub near: Option<String>,
    /// Whether to match only whole words, and to ignore the punctuation between them.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub whole_words: bool,
    /// The hash that a search hit gives for its entry of the conversation. The reply has that
    /// entry's position in `Found::hit`.
    pub fingerprint: Option<String>,
}

/// Asks for a conversation's tokens, the cost of each turn and the files edited.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct OverviewRequest {
    pub id: String,
}

/// Searches all conversations. The best hit comes first.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct SearchRequest {
    /// The words that a session must all contain. No character has a special meaning.
    pub text: String,
    pub agent: Option<AgentId>,
    /// The name of a project, or a folder. A folder selects the project that it is in, and every
    /// project below it.
    pub project: Option<PathBuf>,
    /// Whether `project` is a project's own path, and selects none of the projects below it.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub exact_project: bool,
    /// Only sessions that were active on this day or later are searched.
    #[ts(as = "Option<String>")]
    pub since: Option<Date>,
    /// The IANA time zone of `since`. The default is the engine's zone.
    pub tz: Option<String>,
    pub limit: Option<usize>,
    /// Whether to bring the search index up to date first.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub wait: bool,
}

impl SearchRequest {
    pub const DEFAULT_LIMIT: usize = 50;
}

/// Changes which closed sessions an open `watch` stream covers. The stream then reports the
/// sessions that the client must add or drop.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SetPagingRequest {
    /// The id of the `watch` stream to change, from `paging.watch` in its updates.
    pub watch: String,
    pub paging: Paging,
}
