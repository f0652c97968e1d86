//! Budgets warn any session that runs, and stop a hosted one.
//!
//! They fail closed: a session is blocked when it has passed a budget, and also when Smoor cannot
//! tell whether it has. A blocked session takes no message and gets no ping. Its turn is
//! interrupted, and if the agent goes on regardless, its process is stopped.

use std::collections::BTreeSet;
use std::mem;
use std::time::Duration;

use jiff::Timestamp;

use super::time::ANSWER_WITHIN;
use super::{Context, Session};
use crate::Refusal;
use crate::agent::AgentCommand;
use crate::budget::{BudgetLevel, BudgetScope, BudgetUncertainty, Gauge};
use crate::session::{Attention, InactiveState, ParkCause, TurnOutcome, UnseenResult};

const TURN_STOPPED: &str = "A budget stopped its turn.";
const AGENT_STOPPED: &str =
    "It was parked, because the agent kept working after a budget had stopped it.";
/// An agent reports being busy once more when an interrupt crosses a new message or withdraws a prompt.
const MAX_INTERRUPTS: u8 = 2;

/// A session's standing against its budgets, as of the last step.
#[derive(Debug, Default)]
pub(super) struct Allowance {
    /// The session's own budget.
    gauge: Option<Gauge>,
    warned_of: BudgetLevel,
    /// The warning that the user has yet to see, and since when.
    warning: Option<(Gauge, Timestamp)>,
    /// Why the session may spend nothing.
    block: Option<Refusal>,
    /// The models that its process has used. The transcript names them only later.
    billed_models: BTreeSet<String>,
    interrupts: Option<Interrupts>,
    /// The latest turn ran to its end, although the agent may not have reported being idle yet.
    is_turn_complete: bool,
}

/// The attempts to stop a blocked session's work without ending its process.
#[derive(Debug, Clone, Copy)]
struct Interrupts {
    count: u8,
    /// The turn must have ended by this time.
    due: Duration,
}

impl Allowance {
    pub(super) fn warned_at(&self) -> Option<Timestamp> {
        self.warning.map(|(_, at)| at)
    }

    pub(super) fn dismiss_warning(&mut self) {
        self.warning = None;
    }

    pub(super) fn note_more_work(&mut self) {
        self.is_turn_complete = false;
    }

    pub(super) fn note_billed(&mut self, model: &str) {
        self.billed_models.insert(model.to_owned());
    }
}

impl Session {
    pub fn budget(&self) -> Option<Gauge> {
        self.allowance.gauge
    }

    /// The warning about the session's own budget that the user has yet to see.
    pub fn budget_warning(&self) -> Option<Gauge> {
        self.allowance.warning.map(|(gauge, _)| gauge)
    }

    /// Why a budget refuses the session's messages at the moment.
    pub fn budget_block(&self) -> Option<&Refusal> {
        self.allowance
            .block
            .as_ref()
            .filter(|_| self.is_open() && !self.is_external())
    }

    /// What to tell the user while a budget needs their attention.
    pub fn budget_alert(&self) -> Option<String> {
        let unseen = self
            .record
            .unseen
            .as_ref()
            .filter(|unseen| unseen.kind == Attention::Budget);
        match (
            unseen.and_then(|unseen| unseen.message.as_ref()),
            self.budget_block(),
        ) {
            (Some(stop), Some(block)) => Some(format!("{stop} {block}")),
            (Some(stop), None) => Some(stop.clone()),
            (None, _) => self.budget_warning().map(|gauge| gauge.to_string()),
        }
    }

    pub(super) fn gauges(&self, cx: &Context) -> impl Iterator<Item = Gauge> + use<> {
        self.own_gauge(cx).into_iter().chain(
            cx.limits
                .budgets
                .day
                .gauge(BudgetScope::Day, cx.accounts.today),
        )
    }

    pub(super) fn may_spend(&self, cx: &Context) -> Result<(), Refusal> {
        if cx.limits.budgets.are_unknown {
            return Err(Refusal::BudgetUnknown(BudgetUncertainty::Settings));
        }
        if let Some(gauge) = self
            .gauges(cx)
            .find(|gauge| gauge.level() == BudgetLevel::Over)
        {
            return Err(Refusal::OverBudget(gauge));
        }
        if self.gauges(cx).next().is_none() {
            return Ok(());
        }
        if cx.accounts.is_spend_stale {
            return Err(Refusal::BudgetUnknown(BudgetUncertainty::Spend));
        }
        let models = self.undecided_models(cx);
        if models.is_empty() {
            Ok(())
        } else {
            Err(Refusal::UnpricedModel { models })
        }
    }

    /// The models without a price that the session has used, and that the user has not allowed.
    pub(super) fn undecided_models(&self, cx: &Context) -> Vec<String> {
        let billed = self
            .allowance
            .billed_models
            .iter()
            .filter(|model| !cx.accounts.terms.has_price(model));
        let unpriced: BTreeSet<&String> = billed.chain(&self.spend.unpriced_models).collect();
        unpriced
            .into_iter()
            .filter(|model| !self.record.preferences.allowed_unpriced.contains(model))
            .cloned()
            .collect()
    }

    /// Runs after every rule.
    pub(super) fn enforce_budgets(&mut self, cx: &mut Context) {
        self.update_warning(cx);
        self.allowance.block = self.may_spend(cx).err();
        let is_working =
            self.hosting().is_some_and(|process| process.is_live()) && !self.is_stopping();
        if self.allowance.block.is_none() || !is_working {
            self.allowance.interrupts = None;
        } else if self.allowance.interrupts.is_none() {
            self.allowance.interrupts = Some(Interrupts {
                count: 1,
                due: cx.now.awake + ANSWER_WITHIN,
            });
            if self.in_turn() && !self.allowance.is_turn_complete {
                self.mark_stopped(TURN_STOPPED, cx);
            }
            self.tell(AgentCommand::Interrupt, cx);
        }
    }

    /// Handles the agent's report that it is busy. A monitor, a timer or a goal can start turn after
    /// turn, each with a paid request, and no interrupt ends that.
    pub(super) fn enforce_budgets_on_busy(&mut self, was_in_turn: bool, cx: &mut Context) {
        if self.allowance.block.is_none() || self.hosting().is_none() {
            return;
        }
        match &mut self.allowance.interrupts {
            Some(interrupts) if was_in_turn && interrupts.count < MAX_INTERRUPTS => {
                interrupts.count += 1;
                self.mark_stopped(TURN_STOPPED, cx);
                self.tell(AgentCommand::Interrupt, cx);
            }
            _ => self.stop_for_budget(cx),
        }
    }

    /// When the process is stopped, unless the interrupt has ended its turn by then.
    pub(super) fn budget_stop_due(&self) -> Option<Duration> {
        self.allowance
            .interrupts
            .filter(|_| self.in_turn() && !self.is_stopping())
            .map(|interrupts| interrupts.due)
    }

    pub(super) fn stop_for_budget(&mut self, cx: &mut Context) {
        self.abort_check(cx);
        self.record.inactive_state = InactiveState::parked(cx.now.wall, ParkCause::Budget);
        self.mark_stopped(AGENT_STOPPED, cx);
        self.release_waiting(cx);
        self.stop(cx);
    }

    /// The last reply of a turn can pass a budget. The interrupt then stops nothing, and the turn has finished.
    pub(super) fn note_turn_completed(&mut self) {
        self.allowance.is_turn_complete = true;
        if self.last_turn == Some(TurnOutcome::Budget) && !self.is_stopping() {
            self.last_turn = None;
            self.record
                .unseen
                .take_if(|unseen| unseen.kind == Attention::Budget);
        }
    }

    fn mark_stopped(&mut self, message: &str, cx: &Context) {
        self.last_turn = Some(TurnOutcome::Budget);
        self.record.unseen = Some(UnseenResult::new(
            Attention::Budget,
            Some(message.to_owned()),
            cx.now.wall,
        ));
    }

    fn update_warning(&mut self, cx: &Context) {
        let (gauge, is_running) = (self.own_gauge(cx), self.pid().is_some());
        let level = gauge.map_or(BudgetLevel::Within, |gauge| gauge.level());
        let allowance = &mut self.allowance;
        allowance.gauge = gauge;
        if allowance
            .warning
            .is_some_and(|(warned, _)| level < warned.level())
        {
            allowance.warning = None;
        }
        if mem::replace(&mut allowance.warned_of, level) < level && is_running {
            allowance.warning = gauge.map(|gauge| (gauge, cx.now.wall));
        }
    }

    fn own_gauge(&self, cx: &Context) -> Option<Gauge> {
        self.record
            .preferences
            .budget
            .unwrap_or(cx.limits.budgets.session)
            .gauge(BudgetScope::Session, self.spend.priced)
    }
}
