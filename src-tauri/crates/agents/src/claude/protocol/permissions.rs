//! The permission mode and the sandbox that are in effect in a process.

use smoor_core::agent::{AgentEvent, Choice, Permissions};

use super::frames::ProcessStatus;
use crate::CodecOutput;
use crate::claude::modes;

/// Reports the permissions whenever they change, and decides which modes count as the session's
/// own choice. The session's next process is started in a chosen mode, whereas a mode that only
/// came from Claude Code's settings is left to those settings.
pub(in crate::claude) struct PermissionTracker {
    /// The permissions that were last reported to the board.
    reported: Option<Permissions>,
    has_sandbox: bool,
    was_bypass_chosen: bool,
    /// The permission mode in which Claude Code's terminal UI left the session, if the process was
    /// started in that mode for this reason.
    restored_mode: Option<String>,
}

impl PermissionTracker {
    pub(in crate::claude) fn new(was_bypass_chosen: bool, restored_mode: Option<String>) -> Self {
        Self {
            reported: None,
            has_sandbox: false,
            was_bypass_chosen,
            restored_mode,
        }
    }

    /// The current permission mode, once Claude Code has reported one.
    pub(in crate::claude) fn mode(&self) -> Option<&str> {
        let permissions = self.reported.as_ref()?;
        Some(&permissions.mode)
    }

    /// Handles the status with which the Claude Code process became ready. A permission mode that
    /// was restored from the transcript counts as the session's own choice if it has taken effect.
    pub(super) fn note_first_status(&mut self, status: &ProcessStatus, out: &mut CodecOutput) {
        self.note_status(status, out);
        if let Some(mode) = self.restored_mode.take()
            && self.mode() == Some(&mode)
        {
            out.events
                .push(AgentEvent::ChoiceApplied(Choice::Mode(mode)));
        }
    }

    pub(super) fn note_status(&mut self, status: &ProcessStatus, out: &mut CodecOutput) {
        self.has_sandbox = status.sandbox_enabled == Some(true);
        if let Some(mode) = &status.current_permission_mode {
            self.set_mode(mode.clone(), out);
        }
    }

    /// Handles a permission mode that Claude Code reports by itself, as it does after a plan is
    /// approved.
    ///
    /// A change of mode counts as a choice, which the session's next process keeps, whereas the
    /// mode that a process starts in does not. The exception is a return to a bypass that came from
    /// the settings: as a choice, the bypass would outlast those settings without the user's
    /// confirmation.
    pub(in crate::claude) fn note_reported_mode(&mut self, mode: String, out: &mut CodecOutput) {
        if self.mode().is_none_or(|current| current == mode) {
            return;
        }
        self.set_mode(mode.clone(), out);
        if mode != modes::BYPASS || self.was_bypass_chosen {
            out.events
                .push(AgentEvent::ChoiceApplied(Choice::Mode(mode)));
        } else {
            out.events.push(AgentEvent::ModeCleared);
        }
    }

    /// Records the mode that is in effect, and reports the permissions if they have changed.
    pub(in crate::claude) fn set_mode(&mut self, mode: String, out: &mut CodecOutput) {
        let permissions = Permissions {
            // The sandbox covers only shell commands, so it does not make up for a bypass.
            skips_checks: mode == modes::BYPASS,
            sandbox: self.has_sandbox.then(|| "shell commands only".to_owned()),
            mode,
        };
        if self.reported.as_ref() != Some(&permissions) {
            self.reported = Some(permissions.clone());
            out.events.push(AgentEvent::Permissions(permissions));
        }
    }
}
