//! What can be known of a session whose plugin has not loaded.

use smoor_core::agent::AgentEvent;
use smoor_core::session::{MissingFeature, TurnFailure};

use super::status::{StatusReport, UiState};
use crate::CodecOutput;

/// The features that need the plugin.
pub(super) const MISSING_FEATURES: [MissingFeature; 5] = [
    MissingFeature::Messages,
    MissingFeature::KeepWarm,
    MissingFeature::Drafts,
    MissingFeature::BackgroundWork,
    MissingFeature::Switching,
];

/// A session as the UI's status reports and the user's keys show it.
#[derive(Default)]
pub(super) struct StatusOnlySession {
    /// Whether a turn or a background task is running. The reports do not tell the two apart.
    is_working: bool,
    is_blocked: bool,
    has_failed: bool,
    /// Whether the user has typed anything since a message was last sent.
    has_typed: bool,
    was_enter_last_key: bool,
}

impl StatusOnlySession {
    pub(super) fn is_working(&self) -> bool {
        self.is_working
    }

    pub(super) fn may_have_draft(&self) -> bool {
        self.has_typed
    }

    /// Whether the latest turn has failed. The reports do not say whether a usage limit was the
    /// cause, so Claude Code may be waiting for one to reset.
    pub(super) fn may_wait_for_limit(&self) -> bool {
        self.has_failed
    }

    pub(super) fn note_keys(&mut self, keys: &[u8]) {
        if !self.is_blocked {
            self.has_typed = true;
            self.was_enter_last_key = keys.ends_with(b"\r");
        }
    }

    /// Follows a report about the session, and reports how a turn has ended.
    pub(super) fn note_status(&mut self, report: &StatusReport, out: &mut CodecOutput) {
        let was_working = self.is_working;
        self.is_blocked = report.state == UiState::Blocked;
        self.has_failed = report.state == UiState::Error;
        self.is_working = report.state == UiState::Working || (self.is_blocked && was_working);
        if self.is_working && !was_working && self.was_enter_last_key {
            self.has_typed = false;
        }
        match report.state {
            UiState::Idle if was_working => out.events.push(AgentEvent::TurnInterrupted),
            UiState::Error | UiState::SignedOut if was_working => {
                let message = TurnFailure::describe(&report.text);
                out.events.push(AgentEvent::TurnFailed(message));
            }
            _ => {}
        }
        out.events.push(AgentEvent::TranscriptOnly);
    }
}
