//! What an agent reports beside its conversation, such as an MCP server that failed to start.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::conversation::clip;
use crate::fallback::or_fallback;

const MAX_NOTICES: usize = 20;
const MAX_CHARACTERS: usize = 2_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Notice {
    #[serde(deserialize_with = "or_fallback")]
    pub kind: NoticeKind,
    pub text: String,
    /// It describes a state that is reported again at every turn, and not an event.
    #[serde(skip)]
    is_standing: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    /// A request failed and is being tried again. Each retry replaces the one before it.
    Retry,
    Info,
    Warning,
}

impl Notice {
    pub fn retry(text: impl Into<String>) -> Self {
        Self {
            kind: NoticeKind::Retry,
            text: text.into(),
            is_standing: false,
        }
    }

    pub fn info(text: impl Into<String>) -> Self {
        Self {
            kind: NoticeKind::Info,
            text: text.into(),
            is_standing: false,
        }
    }

    pub fn warning(text: impl Into<String>) -> Self {
        Self {
            kind: NoticeKind::Warning,
            text: text.into(),
            is_standing: false,
        }
    }

    /// A warning that is repeated for as long as its cause lasts. Once dismissed, it stays away.
    pub fn persistent(text: impl Into<String>) -> Self {
        Self {
            is_standing: true,
            ..Self::warning(text)
        }
    }
}

/// The notices of a session's latest process, oldest first.
#[derive(Debug, Default)]
pub(crate) struct Notices {
    shown: Vec<Notice>,
    /// The standing warnings that the user has dismissed.
    dismissed: Vec<Notice>,
}

impl Notices {
    pub(crate) fn shown(&self) -> &[Notice] {
        &self.shown
    }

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

    pub(crate) fn end_retries(&mut self) {
        self.shown.retain(|notice| notice.kind != NoticeKind::Retry);
    }

    pub(crate) fn dismiss(&mut self) {
        self.dismissed
            .extend(self.shown.drain(..).filter(|notice| notice.is_standing));
        self.dismissed
            .drain(..self.dismissed.len().saturating_sub(MAX_NOTICES));
    }
}
