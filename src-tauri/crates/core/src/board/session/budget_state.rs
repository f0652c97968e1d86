//! A session's standing against its budgets.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;

use super::COMMAND_TIMEOUT;
use crate::Refusal;
use crate::budget::{BudgetLevel, BudgetSpend};

/// How many times an agent that is over its budget is interrupted before its process is stopped.
/// One interrupt is not enough, because an agent reports being busy once more when an interrupt
/// crosses a new message or withdraws a prompt.
const MAX_INTERRUPTS: u8 = 2;

/// How budgets currently affect one session: whether the user was warned, whether spending is
/// blocked, and how often the agent was interrupted.
#[derive(Debug, Default)]
pub(crate) struct BudgetState {
    /// The session's spend against its own budget.
    spend: Option<BudgetSpend>,
    /// The budget warning that the user has not seen yet, and when the warning was raised.
    warning: Option<(BudgetSpend, Timestamp)>,
    /// The reason why a budget blocks all spending in the session, if one does.
    block: Option<Refusal>,
    /// The models that the session's processes have reported using. Budgets need these at once, and
    /// a scan finds them in the transcript only later.
    billed_models: BTreeSet<String>,
    interrupts: Option<Interrupts>,
}

/// The interrupts that were sent to an agent that is over its budget, before its process is
/// stopped.
#[derive(Debug, Clone, Copy)]
struct Interrupts {
    count: u8,
    /// The time by which the over-budget agent must have ended its turn, or else its process is
    /// stopped.
    due: Duration,
}

impl BudgetState {
    pub(super) fn spend(&self) -> Option<BudgetSpend> {
        self.spend
    }

    /// Stores the session's spend against its budget. A running session is warned once when the
    /// spend nears the budget and once when it passes the budget, and the warning is withdrawn if
    /// that is no longer so.
    pub(crate) fn update_spend(
        &mut self,
        spend: Option<BudgetSpend>,
        is_running: bool,
        now: Timestamp,
    ) {
        let level_of =
            |spend: Option<BudgetSpend>| spend.map_or(BudgetLevel::Within, |spend| spend.level());
        let level = level_of(spend);
        if level < level_of(self.warning()) {
            self.warning = None;
        }
        if level > level_of(self.spend) && is_running {
            self.warning = spend.map(|spend| (spend, now));
        }
        self.spend = spend;
    }

    pub(super) fn warning(&self) -> Option<BudgetSpend> {
        self.warning.map(|(spend, _)| spend)
    }

    pub(super) fn warned_at(&self) -> Option<Timestamp> {
        self.warning.map(|(_, at)| at)
    }

    pub(super) fn dismiss_warning(&mut self) {
        self.warning = None;
    }

    pub(crate) fn block(&self) -> Option<&Refusal> {
        self.block.as_ref()
    }

    /// Records whether a budget blocks the session, and returns whether the agent must now be
    /// interrupted for the first time.
    pub(crate) fn update_block(
        &mut self,
        block: Option<Refusal>,
        is_working: bool,
        now: Duration,
    ) -> bool {
        self.block = block;
        if self.block.is_none() || !is_working {
            self.interrupts = None;
            return false;
        }
        let is_first = self.interrupts.is_none();
        self.interrupts.get_or_insert(Interrupts {
            count: 1,
            due: now + COMMAND_TIMEOUT,
        });
        is_first
    }

    /// Counts another interrupt of an agent that is over its budget. Returns false if the limit on
    /// interrupts has been reached.
    pub(crate) fn try_interrupt_again(&mut self) -> bool {
        match &mut self.interrupts {
            Some(interrupts) if interrupts.count < MAX_INTERRUPTS => {
                interrupts.count += 1;
                true
            }
            _ => false,
        }
    }

    /// The time by which an agent that was interrupted for exceeding a budget must have ended its
    /// turn, or else its process is stopped.
    pub(crate) fn interrupt_due(&self) -> Option<Duration> {
        self.interrupts.map(|interrupts| interrupts.due)
    }

    pub(crate) fn billed_models(&self) -> impl Iterator<Item = &String> {
        self.billed_models.iter()
    }

    pub(crate) fn note_billed_model(&mut self, model: &str) {
        self.billed_models.insert(model.to_owned());
    }
}
