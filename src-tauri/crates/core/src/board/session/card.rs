//! What a session needs the user for. It is part of the record, so it outlasts a restart.

use jiff::Timestamp;

use super::{Context, Session};
use crate::agent::PromptKind;
use crate::session::{Activity, Attention, UnseenResult};

const TURN_INTERRUPTED: &str =
    "Smoor ended while the agent was working, which interrupted its turn.";
const PROMPT_INTERRUPTED: &str =
    "Smoor ended while the agent was waiting for your answer, so it got none.";

impl Session {
    /// Why the session needs the user, and since when.
    pub fn attention(&self) -> Option<(Attention, Timestamp)> {
        if let Some(prompt) = self.prompts().first() {
            let attention = match prompt.kind {
                PromptKind::Permission => Attention::Permission,
                PromptKind::Question => Attention::Question,
            };
            return Some((attention, self.hosting()?.asking_since?));
        }
        if let Some(Activity::Waiting(attention)) = self.activity_elsewhere() {
            return Some((attention, self.external.as_ref()?.since));
        }
        let warning = self
            .allowance
            .warned_at()
            .map(|since| (Attention::Budget, since));
        warning.or(self.latest_unseen().map(|unseen| (unseen.kind, unseen.at)))
    }

    pub fn error(&self) -> Option<&str> {
        self.latest_unseen()
            .filter(|unseen| unseen.kind != Attention::Budget)?
            .message
            .as_deref()
    }

    pub(super) fn report_error(&mut self, error: String, cx: &Context) {
        self.record.unseen = Some(UnseenResult::new(
            Attention::Error,
            Some(error),
            cx.now.wall,
        ));
    }

    /// Clears what the user has now seen, or has made irrelevant.
    pub(super) fn mark_seen(&mut self) {
        self.record.unseen = None;
        self.allowance.dismiss_warning();
        if let Some(failure) = &mut self.write_failure {
            failure.dismiss();
        }
    }

    pub(super) fn has_reached_usage_limit(&self) -> bool {
        self.record
            .unseen
            .as_ref()
            .is_some_and(|unseen| unseen.kind == Attention::Limit)
    }

    /// What the user must be told if Smoor ends now, in the middle of a turn or a prompt.
    pub(super) fn interruption(&self) -> Option<UnseenResult> {
        let process = self.hosting().filter(|process| process.ending.is_none())?;
        let message = match (process.prompts.is_empty(), process.in_turn()) {
            (false, _) => PROMPT_INTERRUPTED,
            (true, true) => TURN_INTERRUPTED,
            (true, false) => return None,
        };
        Some(UnseenResult::new(
            Attention::Error,
            Some(message.to_owned()),
            process.live_since?,
        ))
    }

    fn latest_unseen(&self) -> Option<&UnseenResult> {
        self.write_failure
            .as_ref()
            .and_then(|failure| failure.notice())
            .or(self.record.unseen.as_ref())
    }
}
