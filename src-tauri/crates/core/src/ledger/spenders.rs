//! The sessions that have usage in the ledger, and how they descend from one another.

use std::collections::BTreeSet;
use std::iter;

use indexmap::IndexMap;

use crate::usage::{SessionOrigin, UnixMillis};
use crate::{AgentId, SessionId};

/// The most ancestors of a session that are followed. The limit ends the walk if transcripts name
/// each other as parents in a cycle.
const MAX_GENERATIONS: usize = 256;

/// The ledger's table of sessions, with the parent of each fork or subagent. Sessions are never
/// removed, so ids stay valid.
#[derive(Debug, Default)]
pub(super) struct Spenders(IndexMap<SessionId, Spender>);

/// Identifies a session within the ledger, by its position in [`Spenders`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SpenderId(usize);

#[derive(Debug)]
struct Spender {
    agent: AgentId,
    /// When the session began, or `None` for a parent whose own file was never seen.
    began: Option<UnixMillis>,
    parent: Option<SpenderId>,
    is_subagent: bool,
}

/// A subset of the ledger's sessions, for fast tests of membership.
pub(super) struct SpenderSet(Vec<bool>);

impl SpenderSet {
    pub(super) fn contains(&self, id: SpenderId) -> bool {
        self.0[id.0]
    }
}

impl Spenders {
    pub(super) fn find(&self, session: &SessionId) -> Option<SpenderId> {
        self.0.get_index_of(session).map(SpenderId)
    }

    /// Returns the id of a session, which is added if it is new.
    pub(super) fn intern(&mut self, agent: &AgentId, session: &SessionId) -> SpenderId {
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

    /// Records a session's parent and start. A session can have several files, of which only the
    /// first needs to name the parent.
    pub(super) fn record_origin(&mut self, agent: &AgentId, origin: &SessionOrigin) {
        let parent = origin
            .parent
            .as_ref()
            .map(|parent| self.intern(agent, parent));
        let id = self.intern(agent, &origin.session);
        let spender = &mut self.0[id.0];
        spender.began = Some(
            spender
                .began
                .map_or(origin.began, |began| began.min(origin.began)),
        );
        spender.parent = spender.parent.or(parent.filter(|&parent| parent != id));
        spender.is_subagent |= origin.is_subagent;
    }

    /// Whether the ledger already knows all that `origin` says about a session's start and parent.
    pub(super) fn knows(&self, origin: &SessionOrigin) -> bool {
        self.0.get(&origin.session).is_some_and(|spender| {
            spender.began.is_some_and(|began| began <= origin.began)
                && (spender.parent.is_some() || origin.parent.is_none())
        })
    }

    /// Returns the set of the ledger's sessions that satisfy `wanted`.
    pub(super) fn select(&self, wanted: impl Fn(&SessionId) -> bool) -> SpenderSet {
        SpenderSet(self.0.keys().map(wanted).collect())
    }

    /// Whether the session is known, and its spend is not part of a parent session's.
    pub(super) fn is_own_owner(&self, session: &SessionId) -> bool {
        self.find(session).is_some_and(|id| self.owner(id) == id)
    }

    fn ids(&self) -> impl Iterator<Item = SpenderId> + use<> {
        (0..self.0.len()).map(SpenderId)
    }

    pub(super) fn session(&self, id: SpenderId) -> &SessionId {
        self.0
            .get_index(id.0)
            .expect("spenders are never removed")
            .0
    }

    pub(super) fn agent(&self, id: SpenderId) -> &AgentId {
        &self.get(id).agent
    }

    /// Returns the session that pays for this one: the nearest of itself and its ancestors that is
    /// not a subagent.
    pub(super) fn owner(&self, id: SpenderId) -> SpenderId {
        self.ancestry(id)
            .find(|&ancestor| !self.get(ancestor).is_subagent)
            .unwrap_or(id)
    }

    /// Returns the sessions whose history this session may have copied by being forked, which are
    /// normally its ancestors. If the oldest ancestor's transcript is gone, that ancestor's earlier
    /// forks are returned in its place.
    pub(super) fn predecessors(&self, id: SpenderId) -> Vec<SpenderId> {
        let root = self.root(id);
        if root == id || self.get(root).began.is_some() {
            return self
                .ancestry(id)
                .skip(1)
                .take_while(|&ancestor| ancestor != id)
                .collect();
        }
        let precedence = |id| {
            (
                self.ancestry(id).count(),
                self.get(id).began,
                self.session(id),
            )
        };
        self.ids()
            .filter(|&other| self.root(other) == root && precedence(other) < precedence(id))
            .collect()
    }

    /// Returns all sessions that share a root ancestor with any of `sessions`.
    pub(super) fn relatives(&self, sessions: &BTreeSet<SessionId>) -> Vec<SessionId> {
        let roots: BTreeSet<SpenderId> = sessions
            .iter()
            .filter_map(|session| Some(self.root(self.find(session)?)))
            .collect();
        self.ids()
            .filter(|&id| roots.contains(&self.root(id)))
            .map(|id| self.session(id).clone())
            .collect()
    }

    fn root(&self, id: SpenderId) -> SpenderId {
        self.ancestry(id).last().unwrap_or(id)
    }

    /// Returns the session, followed by its parent and each further ancestor.
    fn ancestry(&self, id: SpenderId) -> impl Iterator<Item = SpenderId> {
        iter::successors(Some(id), |&id| self.get(id).parent).take(MAX_GENERATIONS)
    }

    fn get(&self, id: SpenderId) -> &Spender {
        &self.0[id.0]
    }
}
