//! The status reports that Claude Code's terminal UI writes to its terminal, as `OSC 7501` escape
//! sequences. They arrive whether or not Smoor's plugin has loaded.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::common::ansi::strip_ansi;

/// The payload with which the UI asks whether to send reports, just before it first draws.
pub(super) const QUERY: &str = "?";

/// One status report, about either the session or one of its background tasks.
pub(super) struct StatusReport {
    pub state: UiState,
    /// The id of the background task, or `None` if the report is about the session.
    pub task: Option<String>,
    /// The task's title, or what the session is waiting for or has failed at.
    pub text: String,
}

/// The state that a status report announces.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum UiState {
    Idle,
    Working,
    /// A dialog is waiting for the user.
    Blocked,
    /// The user must sign in.
    SignedOut,
    /// A turn has run to its end.
    Done,
    /// A turn has failed.
    Error,
    /// The earlier reports no longer apply.
    Clear,
}

impl StatusReport {
    /// Parses a payload such as `state=blocked:kind=permission:msg=<base64>`.
    pub(super) fn parse(payload: &str) -> Option<Self> {
        let field = |name: &str| {
            let mut pairs = payload.split(':').filter_map(|pair| pair.split_once('='));
            pairs.find(|(key, _)| *key == name).map(|(_, value)| value)
        };
        let state = match field("state")? {
            "idle" => UiState::Idle,
            "working" => UiState::Working,
            "blocked" if field("kind") == Some("auth") => UiState::SignedOut,
            "blocked" => UiState::Blocked,
            "done" => UiState::Done,
            "error" => UiState::Error,
            "clear" => UiState::Clear,
            _ => return None,
        };
        let encoded = field("title").or_else(|| field("msg")).unwrap_or_default();
        let text = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        Some(Self {
            state,
            task: field("id").map(str::to_owned),
            text: strip_ansi(&String::from_utf8_lossy(&text)),
        })
    }
}
