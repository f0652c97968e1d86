//! How a hosted session's latest turn ended.

use crate::conversation::headline;
use crate::session::TurnOutcome;

/// Gathers what happens during a turn, and decides the turn's outcome when the turn ends.
#[derive(Debug, Default)]
pub(crate) struct LatestTurn {
    outcome: Option<TurnOutcome>,
    /// The agent has said that the turn ran to its end, and has done no more work since.
    is_complete: bool,
    /// A budget has asked the agent to interrupt this turn.
    is_interrupted_by_budget: bool,
    /// The user has ended this turn in the terminal UI.
    is_interrupted_in_terminal: bool,
    reply: Option<String>,
}

impl LatestTurn {
    pub(super) fn outcome(&self) -> Option<TurnOutcome> {
        self.outcome
    }

    /// Forgets the previous turn's outcome.
    pub(crate) fn begin(&mut self) {
        self.outcome = None;
        self.is_interrupted_by_budget = false;
        self.is_interrupted_in_terminal = false;
    }

    pub(crate) fn note_complete(&mut self) {
        self.is_complete = true;
    }

    pub(crate) fn note_more_work(&mut self) {
        self.is_complete = false;
    }

    pub(crate) fn note_terminal_interrupt(&mut self) {
        self.is_interrupted_in_terminal = true;
    }

    pub(crate) fn note_budget_interrupt(&mut self) {
        self.is_interrupted_by_budget = true;
    }

    /// Sets the turn's outcome before the agent reports being idle, for an outcome such as a
    /// failure that is already certain.
    pub(crate) fn end_early(&mut self, outcome: TurnOutcome) {
        self.outcome = Some(outcome);
    }

    /// Decides and returns the turn's outcome, now that the agent is idle.
    ///
    /// A turn's last reply can be the one that exceeds a budget. The budget's interrupt then comes
    /// too late to stop anything, and the turn counts as finished.
    pub(crate) fn end(&mut self, is_interrupted_by_user: bool) -> TurnOutcome {
        let outcome = if self.is_interrupted_by_budget && !self.is_complete {
            TurnOutcome::Budget
        } else if is_interrupted_by_user || self.is_interrupted_in_terminal {
            TurnOutcome::Interrupted
        } else {
            TurnOutcome::Finished
        };
        *self.outcome.get_or_insert(outcome)
    }

    /// Whether the turn that has ended was cut short, so that the agent can be asked to continue
    /// it. A turn that a hook blocked does not count, because the block was a decision about the
    /// user's message.
    pub(crate) fn is_unfinished(&self) -> bool {
        match self.outcome {
            None | Some(TurnOutcome::Finished | TurnOutcome::Blocked) => false,
            Some(TurnOutcome::Interrupted) => !self.is_complete,
            Some(TurnOutcome::Failed | TurnOutcome::Limit | TurnOutcome::Budget) => true,
        }
    }

    /// The beginning of the latest reply.
    pub(super) fn reply(&self) -> Option<&str> {
        self.reply.as_deref()
    }

    pub(crate) fn note_reply(&mut self, text: &str) {
        self.reply = Some(headline(text));
    }

    pub(super) fn forget_reply(&mut self) {
        self.reply = None;
    }
}
