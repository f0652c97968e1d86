//! The questions that the rules ask about a session, and that take several of its parts to answer.

use super::{Process, Session};
use crate::Refusal;
use crate::board::Caller;
use crate::session::{Activity, InactiveState, LifecycleStatus, UnseenResult};

impl Session {
    pub(in crate::board) fn status(&self) -> LifecycleStatus {
        LifecycleStatus {
            state: self.state(),
            phase: self.phase(),
        }
    }

    /// The session's hosted process, once that process has finished starting. The process may be
    /// stopping.
    pub(in crate::board) fn hosting_process(&self) -> Option<&Process> {
        self.process().filter(|process| process.has_started())
    }

    pub(in crate::board) fn is_process_stopping(&self) -> bool {
        self.process().is_some_and(Process::is_stopping)
    }

    /// Whether the session has a process, a state change in progress, or a save that a caller waits
    /// for.
    pub(in crate::board) fn has_work_in_flight(&self) -> bool {
        self.process.is_some() || self.transitions.current().is_some() || self.saves.has_waiters()
    }

    /// Whether the session is running or parked, or is closed but still has work in progress.
    pub(in crate::board) fn is_open(&self) -> bool {
        matches!(self.record.inactive_state, InactiveState::Parked(_))
            || self.has_work_in_flight()
            || self.external.is_open()
            || self.record.adopts_on_exit
            || self.saves.has_failed()
    }

    /// Whether this is a new session whose start has failed or been cancelled. The board removes
    /// such a session without a trace.
    pub(in crate::board) fn is_abandoned(&self) -> bool {
        self.record.is_unsaved() && !self.has_work_in_flight()
    }

    /// Whether the session waits for a slot, with any messages in the stored queue.
    pub(in crate::board) fn is_queued(&self) -> bool {
        let is_in_queue = if self.outbox.is_empty() {
            self.transitions
                .run_plan()
                .is_some_and(|plan| plan.is_queued)
        } else {
            self.outbox.is_newest_queued()
        };
        self.transitions.awaits_slot() && is_in_queue
    }

    /// Whether the session's next process, or the one that is starting, begins a new conversation.
    pub(in crate::board) fn starts_afresh(&self) -> bool {
        let has_no_proof = self
            .transitions
            .run_plan()
            .is_some_and(|plan| plan.proof.is_none());
        self.is_new() || has_no_proof
    }

    /// Whether the session's start cannot go on until the user answers a dialog in the terminal.
    pub(in crate::board) fn is_start_blocked(&self) -> bool {
        let shows_dialog = |process: &Process| process.prompts().has_terminal_dialog();
        self.transitions.awaits_ready() && self.process().is_some_and(shows_dialog)
    }

    /// Fails if the session's process takes no commands from Smoor. `what` names the command, as in
    /// "send a message".
    pub(in crate::board) fn check_takes_commands(&self, what: &'static str) -> Result<(), Refusal> {
        match self.process() {
            Some(process) if !process.terminal().takes_commands() => {
                Err(Refusal::TerminalOnly { what })
            }
            _ => Ok(()),
        }
    }

    /// Fails unless the latest turn was cut short and nothing has happened or been sent since. A
    /// message that never reached the model comes first, because the model cannot continue with it.
    pub(in crate::board) fn check_can_continue(&self) -> Result<(), Refusal> {
        let is_at_work = self.in_turn() || !self.prompts().is_empty() || !self.outbox.is_empty();
        if is_at_work || self.external.is_open() {
            Err(Refusal::NothingToContinue)
        } else if self.record.awaits_confirmation() || !self.record.unsent.is_empty() {
            Err(Refusal::MessageNotSent)
        } else if self.record.has_unfinished_turn {
            Ok(())
        } else {
            Err(Refusal::NothingToContinue)
        }
    }

    /// Fails if stopping the session's process is known to lose something.
    pub(in crate::board) fn check_nothing_to_lose(&self) -> Result<(), Refusal> {
        match self.hosting_process() {
            Some(process) if process.is_live() => Err(Refusal::Live),
            Some(process) => process.terminal().check_no_holds(),
            None => Ok(()),
        }
    }

    /// Whether the session's terminal can have a draft or background work that Smoor cannot see.
    pub(in crate::board) fn may_hide_work(&self) -> bool {
        self.process()
            .is_some_and(|process| process.terminal().may_hide_work())
    }

    /// Whether the session has an idle process, which nothing is known to need.
    pub(in crate::board) fn is_ready_to_stop(&self) -> bool {
        self.hosting_process().is_some()
            && self.check_nothing_to_lose().is_ok()
            && self.phase().is_none()
            && !self.external.is_open()
    }

    /// Whether Smoor may begin to park the session without being asked.
    pub(in crate::board) fn can_auto_park(&self) -> bool {
        self.is_ready_to_stop() && !self.may_hide_work() && !self.idle_clock.is_typing()
    }

    /// What the external process is doing, unless Smoor is hosting the session itself.
    pub(in crate::board) fn external_activity(&self) -> Option<Activity> {
        if self.hosting_process().is_some() {
            return None;
        }
        self.external.activity(self.facts())
    }

    /// The number of messages that have not reached a process yet.
    pub(in crate::board) fn waiting_message_count(&self) -> usize {
        self.record.queued.len() + self.outbox.len() + self.transitions.deferred_message_count()
    }

    /// Returns the message that the user should find after a restart if Smoor is killed now, in the
    /// middle of a turn or a prompt.
    pub(in crate::board) fn interruption_notice(&self) -> Option<UnseenResult> {
        let process = self.process().filter(|process| process.is_running())?;
        let message = if !process.prompts().is_empty() {
            "Smoor stopped running while the agent was waiting for your answer, so the request \
             was not answered."
        } else if process.turn().is_running() {
            "Smoor stopped running while the agent was working, so the turn was interrupted."
        } else {
            return None;
        };
        Some(UnseenResult::error(message, process.live_since()?))
    }

    /// Every caller that waits for a reply from this session.
    pub(in crate::board) fn callers(&self) -> impl Iterator<Item = Caller> {
        self.transitions
            .callers()
            .chain(self.saves.callers())
            .chain(self.outbox.callers())
            .chain(self.process().into_iter().flat_map(Process::callers))
    }
}
