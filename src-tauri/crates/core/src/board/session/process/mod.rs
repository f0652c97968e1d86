//! An agent process that Smoor has launched, from before its spawn until it has been reaped.
//!
//! A process goes through its stages in one direction:
//!
//! ```text
//! Launching -> Ready -> Running
//!     |          |         |
//!     +----------+---------+-> Stopping
//! ```
//!
//! The process can exit at any stage. All durations in this module are on the awake clock.

mod activity;
mod commands;
mod health;
mod pings;
mod prompts;
mod reports;
mod request;
mod terminal;
mod turn;

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;

pub(crate) use self::commands::{AwaitedCommand, COMMAND_TIMEOUT};
pub(crate) use self::pings::{PendingPing, PingStage};

use self::activity::ProcessActivity;
use self::commands::PendingCommands;
use self::health::Health;
use self::pings::PendingPings;
use self::prompts::OpenPrompts;
use self::reports::ProcessReports;
use self::request::ModelRequest;
use self::terminal::TerminalReports;
use self::turn::Turn;
use super::PendingMessage;
use crate::activity::{ActivityEvent, CurrentActivity};
use crate::agent::AgentCommand;
use crate::board::{Caller, Context, Effect, Generation, Now};
use crate::session::Interface;
use crate::{Message, Refusal};

/// A hosted agent's process, with the state that lasts only as long as the process: its turn,
/// prompts, commands and pings.
#[derive(Debug)]
pub(crate) struct Process {
    generation: Generation,
    interface: Interface,
    stage: ProcessStage,
    /// When the process last went from idle to live, or `None` while the process is idle.
    live_since: Option<Timestamp>,
    turn: Turn,
    activity: ProcessActivity,
    prompts: OpenPrompts,
    commands: PendingCommands,
    health: Health,
    request: ModelRequest,
    pings: PendingPings,
    reports: ProcessReports,
    terminal: TerminalReports,
}

/// How far an agent's process has got between its launch and its exit.
#[derive(Debug)]
enum ProcessStage {
    /// The process is being spawned, or has not opened the conversation yet.
    Launching,
    /// The process has opened the conversation, and the session's record is being saved.
    Ready { pid: u32 },
    /// The start is complete, and the process takes messages.
    Running { pid: u32 },
    /// The process has been told to stop. Its reports are ignored from now on.
    Stopping {
        pid: Option<u32>,
        had_started: bool,
        reason: StopReason,
    },
}

/// Why Smoor is stopping a process.
#[derive(Debug, PartialEq)]
pub(crate) enum StopReason {
    /// The process is stopped for a park, a close, a budget or a quit. Nothing has failed.
    Planned,
    /// The process is stopped because it cannot be used. The refusal says why.
    Unusable(Refusal),
    /// The process has stopped answering. This counts as a crash.
    Hung,
}

/// The messages, commands and waiting callers that were left over when an agent's process exited.
pub(crate) struct UnfinishedWork {
    /// Why Smoor stopped the process, or `None` if the process exited by itself.
    pub stop_reason: Option<StopReason>,
    /// Whether the process had finished starting before it exited.
    pub had_started: bool,
    /// The user's messages that were written to the exited process, and that the agent never
    /// accepted.
    pub unaccepted: VecDeque<PendingMessage>,
    /// The user's messages that the agent had accepted in mid-turn, and had not read when its
    /// process exited.
    pub held: Vec<Message>,
    /// The callers that were waiting for the turn to end.
    pub turn_waiters: Vec<Caller>,
    /// The commands that the process had not carried out, oldest first.
    pub commands: Vec<(Caller, AwaitedCommand)>,
}

// The process's stage.
impl Process {
    pub(super) fn new(generation: Generation, interface: Interface, now: Duration) -> Self {
        Self {
            generation,
            interface,
            stage: ProcessStage::Launching,
            live_since: None,
            turn: Turn::default(),
            activity: ProcessActivity::default(),
            prompts: OpenPrompts::default(),
            commands: PendingCommands::default(),
            health: Health::new(now),
            request: ModelRequest::default(),
            pings: PendingPings::default(),
            reports: ProcessReports::default(),
            terminal: TerminalReports::default(),
        }
    }

    pub(super) fn interface(&self) -> Interface {
        self.interface
    }

    pub(crate) fn mark_ready(&mut self, pid: u32) {
        if let ProcessStage::Launching = self.stage {
            self.stage = ProcessStage::Ready { pid };
        }
        self.health.note_answer();
    }

    pub(crate) fn mark_running(&mut self) {
        if let ProcessStage::Ready { pid } = self.stage {
            self.stage = ProcessStage::Running { pid };
        }
    }

    /// Tells the process to stop, unless it has been told already. Only the reason of the first
    /// call is kept.
    pub(crate) fn stop(&mut self, reason: StopReason, cx: &mut Context) {
        if self.is_stopping() {
            return;
        }
        self.stage = ProcessStage::Stopping {
            pid: self.pid(),
            had_started: self.has_started(),
            reason,
        };
        self.prompts = OpenPrompts::default();
        cx.emit(Effect::StopProcess {
            generation: self.generation,
        });
    }

    /// Returns the messages, commands and waiting callers that are left over now that the process
    /// has exited.
    pub(crate) fn into_unfinished_work(self) -> UnfinishedWork {
        let had_started = self.has_started();
        let stop_reason = match self.stage {
            ProcessStage::Stopping { reason, .. } => Some(reason),
            ProcessStage::Launching | ProcessStage::Ready { .. } | ProcessStage::Running { .. } => {
                None
            }
        };
        let (unaccepted, held, turn_waiters) = self.turn.into_parts();
        UnfinishedWork {
            stop_reason,
            had_started,
            unaccepted,
            held,
            turn_waiters,
            commands: self.commands.into_all(),
        }
    }

    /// The pid, once the process has reported that it is ready.
    pub(crate) fn pid(&self) -> Option<u32> {
        match self.stage {
            ProcessStage::Launching => None,
            ProcessStage::Ready { pid } | ProcessStage::Running { pid } => Some(pid),
            ProcessStage::Stopping { pid, .. } => pid,
        }
    }

    /// Whether the process has completed its start. The process may be stopping by now.
    pub(crate) fn has_started(&self) -> bool {
        match self.stage {
            ProcessStage::Launching | ProcessStage::Ready { .. } => false,
            ProcessStage::Running { .. } => true,
            ProcessStage::Stopping { had_started, .. } => had_started,
        }
    }

    /// Whether the process has completed its start and has not been told to stop.
    pub(crate) fn is_running(&self) -> bool {
        matches!(self.stage, ProcessStage::Running { .. })
    }

    pub(crate) fn is_stopping(&self) -> bool {
        matches!(self.stage, ProcessStage::Stopping { .. })
    }
}

// The process's work.
impl Process {
    pub(crate) fn send(&self, command: AgentCommand, cx: &mut Context) {
        cx.emit(Effect::SendCommand {
            generation: self.generation,
            command,
        });
    }

    /// Writes a message to the agent, and keeps the message until the agent has accepted it.
    pub(crate) fn send_message(&mut self, pending: PendingMessage, cx: &mut Context) {
        self.send(AgentCommand::Send(pending.message().clone()), cx);
        self.turn.note_written(pending);
    }

    /// Whether a turn is running, a prompt is open, or background work is pending.
    pub(crate) fn is_live(&self) -> bool {
        self.turn.is_running() || !self.prompts.is_empty() || self.turn.background_count() > 0
    }

    /// Whether a turn is running and is not waiting for the user.
    pub(crate) fn is_working(&self) -> bool {
        self.turn.is_running() && self.prompts.is_empty()
    }

    /// What the agent is doing, unless it is between turns or waiting for the user.
    pub(super) fn activity(&self) -> Option<CurrentActivity> {
        self.activity.current().filter(|_| self.is_running())
    }

    pub(crate) fn note_activity(&mut self, event: ActivityEvent, now: Timestamp) {
        self.activity.apply(event, now);
    }

    pub(super) fn live_since(&self) -> Option<Timestamp> {
        self.live_since
    }

    /// Notes that the process has produced output.
    pub(crate) fn note_progress(&mut self, now: Duration) {
        self.health.note_progress(now);
        // Output proves as much as an answer to a probe, but does not excuse a start that hangs.
        if self.pid().is_some() {
            self.health.note_answer();
        }
    }

    /// Notes that the user has typed in the process's terminal.
    pub(crate) fn note_typing(&mut self) {
        self.health.note_answer();
        if self.has_started() {
            self.health.excuse_silence();
        }
    }

    /// Updates the timers that depend on whether the process is working. Returns whether the
    /// process has been live at any time since the last call.
    pub(crate) fn update_clocks(&mut self, now: Now) -> bool {
        let was_live = self.live_since.is_some();
        if self.is_live() {
            self.live_since.get_or_insert(now.wall);
        } else {
            self.live_since = None;
        }
        self.health.update_stall_clock(self.is_working(), now.awake);
        self.activity.update(
            self.turn.is_running(),
            self.prompts.hold_up_work(),
            now.wall,
        );
        was_live || self.is_live()
    }

    pub(super) fn callers(&self) -> impl Iterator<Item = Caller> {
        self.turn
            .callers()
            .chain(self.commands.callers())
            .chain(self.pings.callers())
    }
}

// The parts, for the rules.
impl Process {
    pub(crate) fn turn(&self) -> &Turn {
        &self.turn
    }

    pub(crate) fn turn_mut(&mut self) -> &mut Turn {
        &mut self.turn
    }

    pub(crate) fn prompts(&self) -> &OpenPrompts {
        &self.prompts
    }

    pub(crate) fn prompts_mut(&mut self) -> &mut OpenPrompts {
        &mut self.prompts
    }

    pub(crate) fn commands(&self) -> &PendingCommands {
        &self.commands
    }

    pub(crate) fn commands_mut(&mut self) -> &mut PendingCommands {
        &mut self.commands
    }

    pub(crate) fn health(&self) -> &Health {
        &self.health
    }

    pub(crate) fn health_mut(&mut self) -> &mut Health {
        &mut self.health
    }

    pub(crate) fn request_mut(&mut self) -> &mut ModelRequest {
        &mut self.request
    }

    pub(crate) fn pings(&self) -> &PendingPings {
        &self.pings
    }

    pub(crate) fn pings_mut(&mut self) -> &mut PendingPings {
        &mut self.pings
    }

    pub(crate) fn reports(&self) -> &ProcessReports {
        &self.reports
    }

    pub(crate) fn reports_mut(&mut self) -> &mut ProcessReports {
        &mut self.reports
    }

    pub(crate) fn terminal(&self) -> &TerminalReports {
        &self.terminal
    }

    pub(crate) fn terminal_mut(&mut self) -> &mut TerminalReports {
        &mut self.terminal
    }
}
