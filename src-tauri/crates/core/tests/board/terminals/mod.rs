//! Sessions that run the agent's own terminal UI.

mod adoption;
mod handover;
mod holds;
mod interface;
mod starting;
mod turns;

use std::time::Duration;

use smoor_core::RefusalCode;
use smoor_core::agent::{AgentEvent, Prompt, PromptKind};
use smoor_core::board::{Action, Input, NewSession};
use smoor_core::session::{CloseCause, InactiveState, Interface, ParkCause};

use crate::world::{IDLE, World, billed, missing, new_session};

/// Longer than the pause after which the user no longer counts as typing.
const PAUSE: Duration = Duration::from_secs(10);
/// Longer than a session may stay idle.
const LONG_IDLE: Duration = Duration::from_mins(45);

const TO_CHAT: Action = Action::SetInterface(Interface::Chat);
const TO_TERMINAL: Action = Action::SetInterface(Interface::Terminal);

/// A new terminal session without a message, which the user starts with the option `--verbose`.
pub(crate) fn new_terminal(id: &str) -> NewSession {
    NewSession {
        interface: Interface::Terminal,
        terminal_options: vec!["--verbose".into()],
        message: None,
        ..new_session(id, "")
    }
}

/// The opening of a dialog that can be answered only in the terminal.
pub(crate) fn dialog(id: &str) -> AgentEvent {
    AgentEvent::PromptOpened(Prompt {
        kind: PromptKind::Terminal,
        ..Prompt::permission(id.into(), "", String::new())
    })
}

impl World {
    /// Creates a simulated board with one idle terminal session, "s", that has had no turn.
    fn with_blank_terminal(cap: usize) -> Self {
        let mut world = Self::new(cap);
        world.start_as(new_terminal("s"));
        world.settle();
        world.pass(PAUSE);
        world
    }

    /// Creates a simulated board with one idle terminal session, "s", that has had a turn.
    fn with_terminal(cap: usize) -> Self {
        let mut world = Self::with_blank_terminal(cap);
        for event in [AgentEvent::Busy, billed(1), IDLE] {
            world.agent_reports("s", event);
        }
        world.perform("s", Action::Acknowledge).unwrap();
        world
    }

    fn type_in(&mut self, id: &str) {
        self.step(Input::TerminalTyped { id: id.into() });
    }

    fn refusal_code(&mut self, id: &str, action: Action) -> RefusalCode {
        self.perform(id, action).unwrap_err().code()
    }

    fn park_cause(&self, id: &str) -> Option<ParkCause> {
        let state = self.session(id).inactive_state();
        state.and_then(InactiveState::park_cause)
    }

    fn close_cause(&self, id: &str) -> Option<CloseCause> {
        let state = self.session(id).inactive_state();
        state.and_then(InactiveState::close_cause)
    }

    /// Whether the session has neither a card nor a stored record.
    fn has_left_no_trace(&self, id: &str) -> bool {
        let session = self.board.get(&id.into());
        !session.is_some_and(|session| session.is_listed()) && !self.store.contains_key(&id.into())
    }
}
