//! The results of a search across all conversations.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smoor_core::{AgentId, SessionId};
use ts_rs::TS;

/// A session that matches a search.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Hit {
    pub id: SessionId,
    pub agent: AgentId,
    pub title: String,
    pub cwd: Option<PathBuf>,
    /// The path of the project that `cwd` belongs to.
    pub project: Option<PathBuf>,
    pub project_name: Option<String>,
    #[ts(type = "string | null")]
    pub last_activity: Option<Timestamp>,
    /// An excerpt of the conversation around the match.
    pub snippet: String,
    /// The same excerpt, split wherever a match begins or ends, for highlighting.
    pub parts: Vec<SnippetPart>,
    /// Where the match is in the conversation. It is null if only the session's title matches.
    #[serde(default)]
    pub place: Option<HitPlace>,
}

/// The place of a search hit in its conversation. A `find` request with this `text` and
/// `fingerprint` returns the entry's position.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct HitPlace {
    /// A hash of the text of the entry that matches.
    pub fingerprint: String,
    /// The phrase that matches the search, as the conversation spells it. If the search words are
    /// not next to each other, this is the longest of them.
    pub text: String,
    /// How many times the matching phrase `text` occurs earlier in the same entry of the
    /// conversation.
    pub occurrence: usize,
}

/// A run of text in a search snippet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SnippetPart {
    pub text: String,
    /// Whether this text matches one of the search words.
    pub matches: bool,
}
