//! An agent's process, with the connection over which its codec talks to it.

use std::io;
use std::process::{self, Command, Stdio};

use smoor_agents::Codec;
use smoor_core::Refusal;
use smoor_core::agent::{Exit, ExitStatus};
use smoor_system::current_process;
use tokio::process::Child;

use super::stderr::StderrTail;
use super::supervisor::ProcessSupervisor;
use super::transport::Transport;

/// A running agent, and the means of talking to it.
pub(super) struct AgentProcess {
    pub(super) child: Child,
    pub(super) transport: Transport,
    pub(super) codec: Box<dyn Codec>,
    /// This is `None` for an agent that writes its errors to a terminal.
    stderr: Option<StderrTail>,
}

impl AgentProcess {
    pub(super) fn new(mut child: Child, transport: Transport, codec: Box<dyn Codec>) -> Self {
        Self {
            stderr: child.stderr.take().map(StderrTail::spawn),
            child,
            transport,
            codec,
        }
    }

    /// Reaps the process, which has ended, and returns how it ended.
    pub(super) async fn into_exit(mut self) -> Exit {
        let status = exit_status(self.child.wait().await);
        let stderr = match self.stderr {
            Some(tail) => tail.into_text().await,
            None => String::new(),
        };
        Exit { status, stderr }
    }
}

/// Starts an agent that has no terminal. `stdio` creates its stdin and its stdout.
pub(super) async fn spawn_headless(
    mut command: Command,
    stdio: fn() -> Stdio,
    supervisor: &mut ProcessSupervisor,
) -> Result<Child, Refusal> {
    current_process::use_new_process_group(&mut command);
    command
        .stdin(stdio())
        .stdout(stdio())
        .stderr(Stdio::piped());
    let spawn = |command| {
        let mut command = tokio::process::Command::from(command);
        command.kill_on_drop(true).spawn()
    };
    supervisor.spawn(command, spawn).await
}

pub(super) fn exit_status(status: io::Result<process::ExitStatus>) -> ExitStatus {
    let Ok(status) = status else {
        return ExitStatus::Unknown;
    };
    match (status.code(), current_process::fatal_signal(status)) {
        (Some(code), _) => ExitStatus::Code(code),
        (None, Some(signal)) => ExitStatus::Signal(signal),
        (None, None) => ExitStatus::Unknown,
    }
}
