use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use smoor_core::{AgentId, SessionId};
use ts_rs::TS;

#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct SearchRequest {
    /// Words that must all be in a session. Nothing in them is syntax.
    pub text: String,
    pub agent: Option<AgentId>,
    /// Sessions in this folder or under it.
    pub project: Option<PathBuf>,
    #[ts(type = "string | null")]
    pub since: Option<Date>,
    /// The IANA zone that `since` is in, if not the engine's.
    pub tz: Option<String>,
    pub limit: Option<usize>,
    /// Bring the index up to date first.
    #[serde(default)]
    pub wait: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Hit {
    pub id: SessionId,
    pub agent: AgentId,
    pub title: String,
    pub cwd: Option<PathBuf>,
    #[ts(type = "string | null")]
    pub last_activity: Option<Timestamp>,
    pub snippet: String,
    /// The snippet again, cut where a match begins or ends.
    pub parts: Vec<SnippetPart>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SnippetPart {
    pub text: String,
    pub matches: bool,
}

impl SearchRequest {
    pub const USUAL_LIMIT: usize = 50;
}
