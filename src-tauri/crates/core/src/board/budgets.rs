//! A budget warns any session that runs, and stops a hosted one.

use std::mem;

use jiff::Timestamp;

use super::{Context, Session};
use crate::Refusal;
use crate::agent::AgentCommand;
use crate::budget::{Gauge, Level, Scope};

#[derive(Debug, Default)]
pub(super) struct Allowance {
    /// Its own budget, as of the last step.
    gauge: Option<Gauge>,
    warned_of: Level,
    /// What the user has yet to see, and since when.
    pub alert: Option<(Gauge, Timestamp)>,
    /// The running turn has been told to stop.
    pub has_interrupted: bool,
}

impl Session {
    pub fn budget(&self) -> Option<Gauge> {
        self.allowance.gauge
    }

    /// The budget that it needs the user for, which can be the day's.
    pub fn budget_alert(&self) -> Option<Gauge> {
        self.allowance.alert.map(|(gauge, _)| gauge)
    }

    pub(super) fn gauges(&self, cx: &Context) -> impl Iterator<Item = Gauge> + use<> {
        self.own_gauge(cx).into_iter().chain(cx.limits.budgets.day.gauge(Scope::Day, cx.accounts.today))
    }

    pub(super) fn may_spend(&self, cx: &Context) -> Result<(), Refusal> {
        self.passed_budget(cx).map_or(Ok(()), |gauge| Err(Refusal::OverBudget(gauge)))
    }

    /// After every rule.
    pub(super) fn mind_budgets(&mut self, cx: &mut Context) {
        let (gauge, passed) = (self.own_gauge(cx), self.passed_budget(cx));
        let (level, is_running) = (gauge.map_or(Level::Within, |it| it.level()), self.pid().is_some());
        let is_spending = self.hosting().is_some_and(|process| process.is_live()) && !self.is_stopping();
        let (in_turn, allowance) = (self.in_turn(), &mut self.allowance);
        allowance.gauge = gauge;
        allowance.alert.take_if(|(old, _)| match old.scope {
            Scope::Session => level < old.level(),
            Scope::Day => passed.is_none(),
        });
        if mem::replace(&mut allowance.warned_of, level) < level && is_running {
            allowance.alert = gauge.map(|gauge| (gauge, cx.now.wall));
        }
        let passed = passed.filter(|_| is_spending);
        if !mem::replace(&mut allowance.has_interrupted, passed.is_some())
            && let Some(gauge) = passed
        {
            allowance.alert = allowance.alert.or(in_turn.then_some((gauge, cx.now.wall)));
            self.tell(AgentCommand::Interrupt, cx);
        }
    }

    fn own_gauge(&self, cx: &Context) -> Option<Gauge> {
        self.record.budget.unwrap_or(cx.limits.budgets.session).gauge(Scope::Session, self.spend.priced)
    }

    fn passed_budget(&self, cx: &Context) -> Option<Gauge> {
        self.gauges(cx).find(|gauge| gauge.level() == Level::Over)
    }
}
