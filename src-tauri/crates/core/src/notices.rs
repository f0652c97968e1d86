//! Notices: what an agent reports outside its conversation, such as an MCP server that failed to
//! start.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::conversation::clip;
use crate::fallback::or_fallback;

const MAX_NOTICES: usize = 20;
const MAX_CHARACTERS: usize = 2_000;

/// A report from an agent that is shown beside the conversation until the user dismisses it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Notice {
    #[serde(deserialize_with = "or_fallback")]
    pub kind: NoticeKind,
    pub text: String,
    /// Whether the notice describes a lasting state, which the agent reports again at every turn.
    #[serde(skip)]
    is_persistent: bool,
}

/// How a notice is displayed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    /// The notice says that a model request failed and is being retried. Each such notice replaces
    /// the previous one.
    Retry,
    Info,
    Warning,
}

impl Notice {
    pub fn retry(text: impl Into<String>) -> Self {
        Self {
            kind: NoticeKind::Retry,
            text: text.into(),
            is_persistent: false,
        }
    }

    pub fn info(text: impl Into<String>) -> Self {
        Self {
            kind: NoticeKind::Info,
            text: text.into(),
            is_persistent: false,
        }
    }

    pub fn warning(text: impl Into<String>) -> Self {
        Self {
            kind: NoticeKind::Warning,
            text: text.into(),
            is_persistent: false,
        }
    }

    /// Creates a warning that the agent repeats for as long as its cause lasts. Once the user has
    /// dismissed the warning, it is not shown again.
    pub fn persistent(text: impl Into<String>) -> Self {
        Self {
            is_persistent: true,
            ..Self::warning(text)
        }
    }
}

/// The notices of a session's latest process, oldest first.
#[derive(Debug, Default)]
pub(crate) struct Notices {
    shown: Vec<Notice>,
    /// The persistent warnings that the user has dismissed.
    dismissed: Vec<Notice>,
}

impl Notices {
    pub(crate) fn shown(&self) -> &[Notice] {
        &self.shown
    }

    /// Shows a notice, unless it is empty, already shown or dismissed for good. If there are too
    /// many notices, the oldest is dropped.
    pub(crate) fn add(&mut self, notice: Notice) {
        let notice = Notice {
            text: clip(notice.text.trim(), MAX_CHARACTERS),
            ..notice
        };
        let is_known = self
            .shown
            .iter()
            .chain(&self.dismissed)
            .any(|known| known.text == notice.text);
        if notice.kind == NoticeKind::Retry {
            self.end_retries();
        } else if notice.text.is_empty() || is_known {
            return;
        }
        self.shown.push(notice);
        self.shown
            .drain(..self.shown.len().saturating_sub(MAX_NOTICES));
    }

    /// Removes the notice that a model request is being retried, once the request has succeeded or
    /// failed for good.
    pub(crate) fn end_retries(&mut self) {
        self.shown.retain(|notice| notice.kind != NoticeKind::Retry);
    }

    /// Hides all notices, and remembers the persistent ones so that they stay hidden.
    pub(crate) fn dismiss(&mut self) {
        self.dismissed
            .extend(self.shown.drain(..).filter(|notice| notice.is_persistent));
        self.dismissed
            .drain(..self.dismissed.len().saturating_sub(MAX_NOTICES));
    }
}
