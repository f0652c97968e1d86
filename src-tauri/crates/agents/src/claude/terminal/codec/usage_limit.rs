//! A subscription's usage limits, and the terminal UI's own wait for a limit to reset.

use std::mem;

use smoor_core::agent::AgentEvent;
use smoor_core::catalog::{Payer, UsageWindow};
use smoor_core::session::TurnFailure;

use super::wire::{Failure, RateLimit};
use crate::CodecOutput;
use crate::claude::protocol::limit_label;

/// The slash command with which the user can start the wait again.
pub(super) const WAIT_COMMAND: &str = "rate-limit-options";

/// Works out whether Claude Code will continue by itself when a usage limit resets. Claude Code
/// does not report that as a state, so in doubt the wait is assumed to go on.
#[derive(Default)]
pub(super) struct UsageLimit {
    /// Whether the account has limits that reset, as a subscription has and an API key has not.
    has_windows: bool,
    /// Whether a limit has ended the latest turn, and nothing has called off the wait since.
    may_be_waiting: bool,
    was_escape_pressed: bool,
}

impl UsageLimit {
    pub(super) fn is_waiting(&self) -> bool {
        self.may_be_waiting && self.has_windows
    }

    pub(super) fn report_windows(&mut self, limits: Vec<RateLimit>, out: &mut CodecOutput) {
        // A gateway's spending limit is the only kind that does not belong to a subscription.
        let is_subscription = limits.iter().any(|limit| limit.kind != "spend_limit");
        if is_subscription && !mem::replace(&mut self.has_windows, true) {
            out.events.push(AgentEvent::Payer(Payer::Subscription));
        }
        for limit in limits {
            out.events.push(AgentEvent::UsageWindow(UsageWindow {
                label: limit_label(&limit.kind),
                used_percent: Some(limit.percent_used),
                resets_at: limit.resets_at,
            }));
        }
    }

    /// Reports the error that has ended a turn.
    pub(super) fn report_failure(&mut self, failure: Failure, out: &mut CodecOutput) {
        let cause = failure.last_assistant_message.as_deref();
        let message = TurnFailure::describe(cause.unwrap_or(&failure.error));
        if failure.error == "rate_limit" {
            self.set_waiting(failure.waits_for_limit);
            out.events.push(AgentEvent::LimitReached(message));
        } else {
            out.events.push(AgentEvent::TurnFailed(message));
        }
    }

    pub(super) fn set_waiting(&mut self, may_be_waiting: bool) {
        self.may_be_waiting = may_be_waiting;
        self.was_escape_pressed = false;
    }

    pub(super) fn note_escape_key(&mut self) {
        self.was_escape_pressed = true;
    }

    /// Handles a notice in the conversation. Claude Code adds one when Escape has cancelled the
    /// wait, but not when that key has done something else.
    pub(super) fn note_notice(&mut self) {
        if self.was_escape_pressed {
            self.set_waiting(false);
        }
    }

    /// Handles a notification, which Claude Code gives when a wait ends without a turn.
    pub(super) fn note_notification(&mut self, kind: &str) {
        if matches!(
            kind,
            "quota_auto_resume_stale" | "quota_auto_resume_disabled"
        ) {
            self.set_waiting(false);
        }
    }
}
