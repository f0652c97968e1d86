//! The terminal side of a hosted process: its pseudo-terminal, and the UI that runs there.

use std::future::pending;
use std::process::Command;

use smoor_agents::{Environment, TerminalEvent};
use smoor_core::Refusal;
use smoor_core::agent::ExitStatus;
use tempfile::TempDir;
use tokio::process::Child;

use super::process::exit_status;
use super::supervisor::ProcessSupervisor;
use crate::callers::apply_environment;
use crate::terminal::{Ending, Pty};

/// The pseudo-terminal of one launch, with what must last as long as that launch.
pub(super) struct TerminalUi {
    pty: Pty,
    environment: Environment,
    /// The UI's process, if the UI is a client of the agent rather than the agent itself.
    client: Option<ClientProcess>,
    /// The launch's private folder, which is deleted when this value is dropped.
    _folder: TempDir,
}

struct ClientProcess {
    supervisor: ProcessSupervisor,
    child: Option<Child>,
}

/// What a [`TerminalUi`] reports to its host.
pub(super) enum UiEvent {
    Terminal(TerminalEvent),
    /// The UI, which was a client of the agent, has ended.
    ClientExited(ExitStatus),
}

impl TerminalUi {
    pub(super) fn new(pty: Pty, environment: Environment, folder: TempDir) -> Self {
        Self {
            pty,
            environment,
            client: None,
            _folder: folder,
        }
    }

    /// Starts an agent that is its own terminal UI.
    pub(super) async fn spawn_agent(
        &mut self,
        mut command: Command,
        supervisor: &mut ProcessSupervisor,
    ) -> Result<Child, Refusal> {
        apply_environment(&mut command, &self.environment);
        supervisor
            .spawn(command, |command| self.pty.spawn(command))
            .await
    }

    /// Starts a terminal UI that is a client of the agent. It has a supervisor of its own, because
    /// it is not among the agent's descendants.
    pub(super) async fn spawn_client(
        &mut self,
        mut command: Command,
        supervisor: ProcessSupervisor,
    ) -> Result<(), Refusal> {
        apply_environment(&mut command, &self.environment);
        let client = self.client.insert(ClientProcess {
            supervisor,
            child: None,
        });
        let spawning = client
            .supervisor
            .spawn(command, |command| self.pty.spawn(command));
        client.child = Some(spawning.await?);
        Ok(())
    }

    /// Returns the pid of the UI, if the UI is a client of the agent.
    pub(super) fn client_pid(&self) -> Option<u32> {
        self.client.as_ref()?.supervisor.pid()
    }

    /// Waits for the next event. The wait can be cancelled without losing an event.
    pub(super) async fn next_event(&mut self) -> UiEvent {
        let child = self
            .client
            .as_mut()
            .and_then(|client| client.child.as_mut());
        let client_exit = async {
            match child {
                Some(child) => exit_status(child.wait().await),
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            event = self.pty.next_event() => UiEvent::Terminal(event),
            status = client_exit => UiEvent::ClientExited(status),
        }
    }

    /// Delivers the keys that were pressed before the UI could accept them.
    pub(super) fn set_ready(&self) {
        self.pty.set_ready();
    }

    /// Pastes text into the UI's message field once that takes keys, and does not send it.
    pub(super) fn paste_draft(&self, text: &str) {
        self.pty.paste_draft(text);
    }

    /// Freezes the screen and holds further keys, because the UI has ended or is about to.
    pub(super) fn finish(&self, ending: Ending) {
        self.pty.finish(ending);
    }

    /// Stops the UI, if it is a client of the agent, and waits until it is gone.
    pub(super) async fn stop_client(&mut self) {
        let Some(mut client) = self.client.take() else {
            return;
        };
        client.supervisor.stop().await;
        if let Some(child) = &mut client.child {
            child.wait().await.ok();
        }
        client.supervisor.retire_record().await;
    }
}
