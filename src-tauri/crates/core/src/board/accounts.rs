//! The spending state that all sessions share: prices, today's total, and each agent's usage
//! limits.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use super::Limits;
use super::pool::START_INTERVAL;
use crate::budget::{BudgetScope, BudgetSpend};
use crate::catalog::UsageWindow;
use crate::warm::BillingTerms;
use crate::{AgentId, Money};

/// The figures across all sessions that budgets and keep-warm depend on, such as today's spend.
#[derive(Debug, Default)]
pub(super) struct Accounts {
    terms: BillingTerms,
    spent_today: Money,
    /// Whether the spend totals have stopped keeping up with the transcripts.
    is_spend_stale: bool,
    /// The money that is set aside in the daily budget for unfinished keep-warm pings: what they
    /// would cost if they all missed the cache.
    reserved_for_pings: Money,
    /// The earliest time for the next scheduled ping of any session, which spaces pings apart.
    next_ping_at: Duration,
    /// The latest report that any session has made on each of a subscription's usage limits, by
    /// agent and by the limit's label.
    usage_windows: BTreeMap<(AgentId, String), UsageWindow>,
    /// The agents whose subscription is billed for extra usage, by the latest report.
    in_overage: BTreeSet<AgentId>,
}

impl Accounts {
    pub(super) fn terms(&self) -> &BillingTerms {
        &self.terms
    }

    pub(super) fn terms_mut(&mut self) -> &mut BillingTerms {
        &mut self.terms
    }

    pub(super) fn set_terms(&mut self, terms: BillingTerms) {
        self.terms = terms;
    }

    /// Today's spend against the daily budget, if a daily budget is set.
    pub(super) fn day_spend(&self, limits: &Limits) -> Option<BudgetSpend> {
        limits.budgets.day.spend(BudgetScope::Day, self.spent_today)
    }

    /// Sets today's total spend, and returns whether the total has changed.
    pub(super) fn update_spent_today(&mut self, spent: Money) -> bool {
        let has_changed = self.spent_today != spent;
        self.spent_today = spent;
        has_changed
    }

    pub(super) fn is_spend_stale(&self) -> bool {
        self.is_spend_stale
    }

    /// Records whether the spend totals lag behind the transcripts, and returns whether that has
    /// changed.
    pub(super) fn update_spend_stale(&mut self, is_stale: bool) -> bool {
        let has_changed = self.is_spend_stale != is_stale;
        self.is_spend_stale = is_stale;
        has_changed
    }

    pub(super) fn reserved_for_pings(&self) -> Money {
        self.reserved_for_pings
    }

    /// Sets aside what a ping would cost if it missed the cache, until the ping has finished.
    pub(super) fn reserve_for_ping(&mut self, cost_of_miss: Money) {
        self.reserved_for_pings.0 += cost_of_miss.0;
    }

    /// Frees the money that was set aside for a ping, now that the ping has finished. The cost of a
    /// ping that missed the cache is added to today's spend at once, because the next scan can come
    /// after the next ping is due.
    pub(super) fn release_for_ping(&mut self, cost_of_miss: Money, has_missed: bool) {
        self.reserved_for_pings.0 -= cost_of_miss.0;
        if has_missed {
            self.spent_today.0 += cost_of_miss.0;
        }
    }

    /// How long a scheduled ping must wait so that it does not coincide with the previous one.
    pub(super) fn ping_delay(&self, now: Duration) -> Duration {
        self.next_ping_at.saturating_sub(now)
    }

    pub(super) fn note_scheduled_ping(&mut self, now: Duration) {
        self.next_ping_at = now + START_INTERVAL;
    }

    pub(super) fn note_usage_window(&mut self, agent: &AgentId, window: &UsageWindow) {
        let key = (agent.clone(), window.label.clone());
        self.usage_windows.insert(key, window.clone());
    }

    /// Whether one of the usage limits of the agent's subscription is nearly used up, and has not
    /// been reset since.
    pub(super) fn is_near_usage_limit(&self, agent: &AgentId, now: Timestamp) -> bool {
        self.usage_windows.iter().any(|((owner, _), window)| {
            owner == agent
                && window.is_near_its_limit()
                && window.resets_at.is_none_or(|at| at > now)
        })
    }

    pub(super) fn note_overage(&mut self, agent: &AgentId, is_in_overage: bool) {
        if is_in_overage {
            self.in_overage.insert(agent.clone());
        } else {
            self.in_overage.remove(agent);
        }
    }

    pub(super) fn is_in_overage(&self, agent: &AgentId) -> bool {
        self.in_overage.contains(agent)
    }
}
