//! What a terminal's clients are told when it ends.

use smoor_api::{EndReason, TerminalUpdate};
use smoor_core::agent::ExitStatus;
use smoor_core::board::Session;
use smoor_core::session::{CloseCause, Interface};

use super::standing::problem_of;

/// The reason for which a terminal has ended.
pub(super) struct Ended {
    reason: EndReason,
    exit_code: Option<i32>,
    can_resume: bool,
    message: String,
}

impl Ended {
    pub(super) fn new(reason: EndReason, message: &str) -> Self {
        Self {
            reason,
            exit_code: None,
            can_resume: true,
            message: message.to_owned(),
        }
    }

    /// Explains the end of the terminal of `session`, which may have left the board. `status` is
    /// set if the agent has exited by itself, and `has_ui_exited` if its terminal UI has.
    pub(super) fn of(
        session: Option<&Session>,
        status: Option<ExitStatus>,
        has_ui_exited: bool,
    ) -> Self {
        let Some(session) = session else {
            return Self {
                can_resume: false,
                ..Self::new(EndReason::Closed, "The session was removed.")
            };
        };
        if session.interface() == Interface::Chat {
            return Self::new(EndReason::Chat, "The session has switched to chat.");
        }
        let close_cause = session
            .inactive_state()
            .and_then(|state| state.close_cause());
        let problem = problem_of(session).filter(|_| close_cause != Some(CloseCause::User));
        let (reason, message) = match status {
            Some(ExitStatus::Code(_)) if has_ui_exited => {
                (EndReason::Exited, "The agent has exited.")
            }
            _ => (EndReason::Closed, "The session was closed."),
        };
        Self {
            reason,
            exit_code: match status {
                Some(ExitStatus::Code(code)) => Some(code),
                Some(ExitStatus::Signal(signal)) => Some(128 + signal),
                Some(ExitStatus::Unknown) | None => problem.is_some().then_some(1),
            },
            can_resume: !session.is_new() && !session.is_discarded(),
            message: problem.unwrap_or_else(|| message.to_owned()),
        }
    }

    pub(super) fn to_update(&self) -> TerminalUpdate {
        TerminalUpdate::Ended {
            reason: self.reason,
            exit_code: self.exit_code,
            can_resume: self.can_resume,
            message: self.message.clone(),
        }
    }
}
