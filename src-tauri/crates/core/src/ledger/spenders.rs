//! The sessions that have paid for something, and how they descend from one another.

use std::collections::BTreeSet;
use std::iter;

use indexmap::IndexMap;

use crate::usage::{SessionOrigin, UnixMillis};
use crate::{AgentId, SessionId};

/// Ends the walk up a family whose files name each other in a circle.
const MAX_GENERATIONS: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Spenders(IndexMap<SessionId, Spender>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SpenderId(usize);

#[derive(Debug)]
struct Spender {
    agent: AgentId,
    /// `None` for a parent whose own file was never seen.
    began: Option<UnixMillis>,
    parent: Option<SpenderId>,
    is_subagent: bool,
}

impl SpenderId {
    pub(super) fn index(self) -> usize {
        self.0
    }
}

impl Spenders {
    pub(super) fn find(&self, session: &SessionId) -> Option<SpenderId> {
        self.0.get_index_of(session).map(SpenderId)
    }

    pub(super) fn enter(&mut self, agent: &AgentId, session: &SessionId) -> SpenderId {
        self.find(session).unwrap_or_else(|| {
            let spender = Spender {
                agent: agent.clone(),
                began: None,
                parent: None,
                is_subagent: false,
            };
            SpenderId(self.0.insert_full(session.clone(), spender).0)
        })
    }

    /// A session can have several files, of which only the first need name its parent.
    pub(super) fn relate(&mut self, agent: &AgentId, origin: &SessionOrigin) {
        let parent = origin
            .parent
            .as_ref()
            .map(|parent| self.enter(agent, parent));
        let id = self.enter(agent, &origin.session);
        let spender = &mut self.0[id.index()];
        spender.began = Some(
            spender
                .began
                .map_or(origin.began, |began| began.min(origin.began)),
        );
        spender.parent = spender.parent.or(parent.filter(|&parent| parent != id));
        spender.is_subagent |= origin.is_subagent;
    }

    pub(super) fn knows(&self, origin: &SessionOrigin) -> bool {
        self.0.get(&origin.session).is_some_and(|spender| {
            spender.began.is_some_and(|began| began <= origin.began)
                && (spender.parent.is_some() || origin.parent.is_none())
        })
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = SpenderId> + use<> {
        (0..self.0.len()).map(SpenderId)
    }

    pub(super) fn session(&self, id: SpenderId) -> &SessionId {
        self.0
            .get_index(id.index())
            .expect("spenders are never removed")
            .0
    }

    pub(super) fn agent(&self, id: SpenderId) -> &AgentId {
        &self.get(id).agent
    }

    pub(super) fn owner(&self, id: SpenderId) -> SpenderId {
        let works_for_itself = |&id: &SpenderId| !self.get(id).is_subagent;
        self.ancestry(id).find(works_for_itself).unwrap_or(id)
    }

    /// Those whose history this one may have replayed. If the founder's file is gone, whichever of
    /// its descendants came first stands in for it.
    pub(super) fn elders(&self, id: SpenderId) -> Vec<SpenderId> {
        let founder = self.founder(id);
        if founder == id || self.get(founder).began.is_some() {
            return self
                .ancestry(id)
                .skip(1)
                .take_while(|&elder| elder != id)
                .collect();
        }
        let seniority = |id| {
            (
                self.ancestry(id).count(),
                self.get(id).began,
                self.session(id),
            )
        };
        self.ids()
            .filter(|&other| self.founder(other) == founder && seniority(other) < seniority(id))
            .collect()
    }

    pub(super) fn relatives(&self, sessions: &BTreeSet<SessionId>) -> Vec<SessionId> {
        let founders: BTreeSet<SpenderId> = sessions
            .iter()
            .filter_map(|it| Some(self.founder(self.find(it)?)))
            .collect();
        self.ids()
            .filter(|&id| founders.contains(&self.founder(id)))
            .map(|id| self.session(id).clone())
            .collect()
    }

    fn founder(&self, id: SpenderId) -> SpenderId {
        self.ancestry(id).last().unwrap_or(id)
    }

    /// It, its parent and so on.
    fn ancestry(&self, id: SpenderId) -> impl Iterator<Item = SpenderId> {
        iter::successors(Some(id), |&id| self.get(id).parent).take(MAX_GENERATIONS)
    }

    fn get(&self, id: SpenderId) -> &Spender {
        &self.0[id.index()]
    }
}
