//! What the spending of all sessions has in common.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use crate::catalog::UsageWindow;
use crate::warm::BillingTerms;
use crate::{AgentId, Money};

#[derive(Debug, Default)]
pub(super) struct Accounts {
    pub terms: BillingTerms,
    pub today: Money,
    /// The totals have stopped following the transcripts.
    pub is_spend_stale: bool,
    /// What the pings in flight would cost if they all missed.
    pub at_risk: Money,
    /// No ping is sent by the clock before this.
    pub next_ping: Duration,
    /// The latest report of each, from any session of that agent.
    windows: BTreeMap<(AgentId, String), UsageWindow>,
    /// The agents whose subscription is paying for extra usage, by the latest report of any session.
    in_overage: BTreeSet<AgentId>,
}

impl Accounts {
    pub(super) fn note(&mut self, agent: &AgentId, window: &UsageWindow) {
        self.windows
            .insert((agent.clone(), window.label.clone()), window.clone());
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

    pub(super) fn is_near_limit(&self, agent: &AgentId, now: Timestamp) -> bool {
        let mut own = self
            .windows
            .iter()
            .filter(|((of, _), _)| of == agent)
            .map(|(_, window)| window);
        own.any(|window| window.is_near_its_limit() && window.resets_at.is_none_or(|at| at > now))
    }
}
