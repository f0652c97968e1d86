//! What a terminal needs to know about its session from the board.

use smoor_core::agent::{Prompt, PromptKind};
use smoor_core::board::Session;
use smoor_core::session::{Interface, Phase, State};

/// The part of a session's state that its terminal depends on.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Standing {
    pub(super) stage: Stage,
    /// Whether the session's interface is chat.
    pub(super) is_chat: bool,
    /// Whether the agent has a prompt open that a key could answer.
    pub(super) has_prompt: bool,
    /// Whether the agent's UI shows a dialog that can be answered only in the terminal.
    pub(super) has_dialog: bool,
}

/// Where a session is on its way to or from a running terminal UI.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Stage {
    /// The session waits for a slot in the pool.
    Queued {
        position: Option<usize>,
    },
    Starting,
    Running,
    Stopping,
    /// The session has no process. `problem` says why it stopped or did not start, if that is
    /// known.
    Dormant {
        is_closed: bool,
        problem: Option<String>,
    },
    /// The session runs in the chat interface.
    Chat,
    /// The session runs in the chat interface until its turn ends.
    Switching,
    /// The session is open in a process outside Smoor.
    External,
}

impl Standing {
    /// Returns the standing of a session that is about to start.
    pub(super) fn starting() -> Self {
        Self {
            stage: Stage::Starting,
            is_chat: false,
            has_prompt: false,
            has_dialog: false,
        }
    }

    pub(super) fn of(session: &Session) -> Self {
        let mut prompts = session.prompts().iter();
        Self {
            stage: Stage::of(session),
            is_chat: session.interface() == Interface::Chat,
            has_prompt: session.prompts().iter().any(takes_keys),
            has_dialog: prompts.any(|prompt| prompt.kind == PromptKind::Terminal),
        }
    }
}

impl Stage {
    fn of(session: &Session) -> Self {
        let is_dormant = matches!(session.state(), State::Parked | State::Closed);
        match session.phase() {
            _ if session.is_external() => Self::External,
            _ if session.next_interface() == Some(Interface::Terminal) => Self::Switching,
            None if is_dormant && session.next_interface().is_some() => Self::Stopping,
            None if is_dormant => Self::Dormant {
                is_closed: session.state() == State::Closed,
                problem: problem_of(session),
            },
            _ if session.interface() == Interface::Chat => Self::Chat,
            Some(Phase::Queued) => Self::Queued {
                position: session.queue_position(),
            },
            Some(Phase::Starting) => Self::Starting,
            Some(Phase::Checking) if is_dormant => Self::Starting,
            Some(Phase::Stopping) => Self::Stopping,
            Some(Phase::Checking) | None => Self::Running,
        }
    }

    /// Whether the session stays without a terminal UI until someone asks for one.
    pub(super) fn is_at_rest(&self) -> bool {
        matches!(self, Self::Dormant { .. } | Self::Chat | Self::External)
    }

    /// Returns the line that a terminal shows while its agent takes no keys.
    pub(super) fn status_line(&self) -> String {
        match self {
            Self::Queued {
                position: Some(position @ 2..),
            } => format!("Waiting for a free slot, as number {position} in the queue…"),
            Self::Queued { .. } => "Waiting for a free slot…".to_owned(),
            Self::Starting | Self::Running => "Starting…".to_owned(),
            Self::Stopping => "Stopping…".to_owned(),
            Self::Dormant { is_closed, problem } => {
                let (state, verb) = match is_closed {
                    true => ("Closed", "restore"),
                    false => ("Parked", "wake"),
                };
                match problem {
                    Some(problem) => format!("{state}. {problem} Press any key to {verb} it."),
                    None => format!("{state}. Press any key to {verb} it."),
                }
            }
            Self::Chat => "In chat. Press any key to switch to the terminal.".to_owned(),
            Self::Switching => "Switching to the terminal when the turn ends…".to_owned(),
            Self::External => "This session is open outside Smoor.".to_owned(),
        }
    }
}

/// Whether a terminal UI shows `prompt` in a dialog. A question that the user's next message
/// answers leaves the keys to the message field.
fn takes_keys(prompt: &Prompt) -> bool {
    !(prompt.kind == PromptKind::Question && prompt.by_message)
}

/// Returns why a session has stopped or did not start, if its card says so.
pub(super) fn problem_of(session: &Session) -> Option<String> {
    let refusal = session.refusal().map(ToString::to_string);
    refusal.or(session.error().map(str::to_owned))
}
