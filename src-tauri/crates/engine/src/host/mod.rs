//! Hosts one agent process, from its spawn until it and its attached processes are gone.
//!
//! Each [`Host`] is a handle to a background task that owns the process. The task translates
//! between the board's commands and events and the agent's protocol, using the agent's codec. In a
//! terminal session it also runs the agent's own UI, in a pseudo-terminal.
//!
//! These invariants hold for every launch:
//!
//! - The actor receives exactly one `ProcessExited` input, even if the spawn fails or the codec
//!   panics.
//! - `Ready` is reported only once it is confirmed that this process alone has the right
//!   conversation open.
//! - The process never outlives Smoor. See [`supervisor`].

mod draft;
mod memory;
mod output;
mod process;
pub(crate) mod process_tree;
mod reply_markers;
mod starting;
mod stderr;
mod supervisor;
mod task;
mod terminal_ui;
mod transport;

use std::path::PathBuf;

use smoor_core::Refusal;
use smoor_core::agent::{AgentCommand, AgentEvent, Exit, Launch};
use smoor_core::board::{Generation, Input};
use smoor_history::History;
use smoor_store::Store;
use tokio::sync::mpsc;

pub(crate) use self::starting::remove_launch_folders;
pub(crate) use self::supervisor::stop_orphans;

use self::task::HostTask;
use crate::actor::Inbox;
use crate::callers::Callers;
use crate::terminal::Terminals;

/// The parts of the engine that every [`Host`] uses.
#[derive(Clone)]
pub(crate) struct HostDependencies {
    pub(crate) history: History,
    pub(crate) store: Store,
    pub(crate) inbox: Inbox,
    pub(crate) callers: Callers,
    pub(crate) terminals: Terminals,
    /// The folder in which each terminal session's process gets a private folder.
    pub(crate) launch_folders: PathBuf,
}

/// A handle to a hosted agent process. Dropping the handle stops the process.
pub(crate) struct Host {
    commands: mpsc::UnboundedSender<AgentCommand>,
}

impl Host {
    /// Starts an agent in the background. Its events, and a failure to start it, go to the inbox.
    pub(crate) fn spawn(
        generation: Generation,
        launch: Launch,
        dependencies: HostDependencies,
    ) -> Self {
        let (commands, receiver) = mpsc::unbounded_channel();
        let inbox = dependencies.inbox.clone();
        let events = EventSender { inbox, generation };
        tokio::spawn(HostTask::new(launch, dependencies, events).run(receiver));
        Self { commands }
    }

    /// Sends a command to the agent. The command is dropped if the process has already exited.
    pub(crate) fn send(&self, command: AgentCommand) {
        self.commands.send(command).ok();
    }
}

/// Sends the events of one agent process to the board, tagged with the number that tells this
/// process from the session's earlier and later ones.
#[derive(Clone)]
struct EventSender {
    inbox: Inbox,
    generation: Generation,
}

impl EventSender {
    fn send(&self, event: AgentEvent) {
        let generation = self.generation;
        self.inbox.input(Input::AgentEvent { generation, event });
    }

    /// Tells the actor that the agent's process has exited, and that the processes which belonged
    /// to the agent are gone too.
    fn send_exit(self, exit: Exit) {
        let generation = self.generation;
        self.inbox.input(Input::ProcessExited { generation, exit });
    }
}

/// Returns the refusal for an agent process that cannot be used. `cause` is a lower-case clause.
fn unusable(cause: impl Into<String>) -> Refusal {
    Refusal::AgentRefused {
        cause: cause.into(),
    }
}
