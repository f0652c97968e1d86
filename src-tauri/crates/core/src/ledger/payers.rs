//! The sessions that have paid for something, and how they descend from one another.

use std::collections::BTreeSet;
use std::iter;

use indexmap::IndexMap;

use crate::usage::{Moment, Origin};
use crate::{AgentId, SessionId};

/// Ends the walk up a family whose files name each other in a circle.
const MAX_GENERATIONS: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Payers(IndexMap<SessionId, Payer>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct PayerId(usize);

#[derive(Debug)]
struct Payer {
    agent: AgentId,
    /// `None` for a parent whose own file was never seen.
    began: Option<Moment>,
    parent: Option<PayerId>,
    is_subagent: bool,
}

impl PayerId {
    pub(super) fn index(self) -> usize {
        self.0
    }
}

impl Payers {
    pub(super) fn find(&self, session: &SessionId) -> Option<PayerId> {
        self.0.get_index_of(session).map(PayerId)
    }

    pub(super) fn enter(&mut self, agent: &AgentId, session: &SessionId) -> PayerId {
        self.find(session).unwrap_or_else(|| {
            let payer = Payer { agent: agent.clone(), began: None, parent: None, is_subagent: false };
            PayerId(self.0.insert_full(session.clone(), payer).0)
        })
    }

    /// A session can have several files, of which only the first need name its parent.
    pub(super) fn relate(&mut self, agent: &AgentId, origin: &Origin) {
        let parent = origin.parent.as_ref().map(|parent| self.enter(agent, parent));
        let id = self.enter(agent, &origin.session);
        let payer = &mut self.0[id.index()];
        payer.began = Some(payer.began.map_or(origin.began, |began| began.min(origin.began)));
        payer.parent = payer.parent.or(parent.filter(|&parent| parent != id));
        payer.is_subagent |= origin.is_subagent;
    }

    pub(super) fn knows(&self, origin: &Origin) -> bool {
        self.0.get(&origin.session).is_some_and(|payer| {
            payer.began.is_some_and(|began| began <= origin.began)
                && (payer.parent.is_some() || origin.parent.is_none())
        })
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = PayerId> + use<> {
        (0..self.0.len()).map(PayerId)
    }

    pub(super) fn session(&self, id: PayerId) -> &SessionId {
        self.0.get_index(id.index()).expect("payers are never removed").0
    }

    pub(super) fn agent(&self, id: PayerId) -> &AgentId {
        &self.get(id).agent
    }

    pub(super) fn owner(&self, id: PayerId) -> PayerId {
        let works_for_itself = |&id: &PayerId| !self.get(id).is_subagent;
        self.ancestry(id).find(works_for_itself).unwrap_or(id)
    }

    /// Those whose history this one may have replayed. If the founder's file is gone, whichever of
    /// its descendants came first stands in for it.
    pub(super) fn elders(&self, id: PayerId) -> Vec<PayerId> {
        let founder = self.founder(id);
        if founder == id || self.get(founder).began.is_some() {
            return self.ancestry(id).skip(1).take_while(|&elder| elder != id).collect();
        }
        let seniority = |id| (self.ancestry(id).count(), self.get(id).began, self.session(id));
        self.ids().filter(|&other| self.founder(other) == founder && seniority(other) < seniority(id)).collect()
    }

    pub(super) fn relatives(&self, sessions: &BTreeSet<SessionId>) -> Vec<SessionId> {
        let founders: BTreeSet<PayerId> = sessions.iter().filter_map(|it| Some(self.founder(self.find(it)?))).collect();
        self.ids().filter(|&id| founders.contains(&self.founder(id))).map(|id| self.session(id).clone()).collect()
    }

    fn founder(&self, id: PayerId) -> PayerId {
        self.ancestry(id).last().unwrap_or(id)
    }

    /// It, its parent and so on.
    fn ancestry(&self, id: PayerId) -> impl Iterator<Item = PayerId> {
        iter::successors(Some(id), |&id| self.get(id).parent).take(MAX_GENERATIONS)
    }

    fn get(&self, id: PayerId) -> &Payer {
        &self.0[id.index()]
    }
}
