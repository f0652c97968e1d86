//! The commands whose callers wait for the agent to carry them out.

use std::time::Duration;

use crate::agent::{AgentCommand, Choice};
use crate::board::Caller;

/// How long an agent has to carry out a command, or to say whether it has work in progress.
pub(crate) const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);

/// A command whose caller is answered only once the agent has carried it out.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum AwaitedCommand {
    Interrupt,
    StopTask(String),
    Choose(Choice),
    Probe,
}

impl From<AwaitedCommand> for AgentCommand {
    fn from(command: AwaitedCommand) -> Self {
        match command {
            AwaitedCommand::Interrupt => Self::Interrupt,
            AwaitedCommand::StopTask(id) => Self::StopTask(id),
            AwaitedCommand::Choose(choice) => Self::Choose(choice),
            AwaitedCommand::Probe => Self::Probe,
        }
    }
}

/// The commands that a process has not carried out yet, oldest first. Each has a deadline.
#[derive(Debug, Default)]
pub(crate) struct PendingCommands {
    commands: Vec<PendingCommand>,
}

#[derive(Debug)]
struct PendingCommand {
    caller: Caller,
    command: AwaitedCommand,
    due: Duration,
}

impl PendingCommands {
    pub(crate) fn add(&mut self, caller: Caller, command: AwaitedCommand, now: Duration) {
        self.commands.push(PendingCommand {
            caller,
            command,
            due: now + COMMAND_TIMEOUT,
        });
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &AwaitedCommand> {
        self.commands.iter().map(|pending| &pending.command)
    }

    pub(crate) fn contains(&self, command: &AwaitedCommand) -> bool {
        self.iter().any(|pending| pending == command)
    }

    /// Removes all pending commands that equal the given command, and returns the callers that wait
    /// for them.
    pub(crate) fn take(&mut self, command: &AwaitedCommand) -> Vec<Caller> {
        self.commands
            .extract_if(.., |pending| pending.command == *command)
            .map(|pending| pending.caller)
            .collect()
    }

    pub(crate) fn next_due(&self) -> Option<Duration> {
        self.commands.iter().map(|pending| pending.due).min()
    }

    pub(crate) fn take_overdue(&mut self, now: Duration) -> Vec<(Caller, AwaitedCommand)> {
        self.commands
            .extract_if(.., |pending| pending.due <= now)
            .map(|pending| (pending.caller, pending.command))
            .collect()
    }

    pub(super) fn into_all(mut self) -> Vec<(Caller, AwaitedCommand)> {
        self.take_overdue(Duration::MAX)
    }

    pub(super) fn callers(&self) -> impl Iterator<Item = Caller> {
        self.commands.iter().map(|pending| pending.caller)
    }
}
