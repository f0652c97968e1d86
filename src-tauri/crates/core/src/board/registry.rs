//! The board's sessions, indexed by id.

use std::collections::{BTreeMap, BTreeSet};

use super::Session;
use crate::SessionId;
use crate::session::SessionRecord;

/// All of the board's sessions by id, with an index of those that are not closed, and an index of
/// the provisional ids that new sessions had before their agents assigned one.
#[derive(Debug)]
pub(super) struct Registry {
    /// Every session, by its id. The sessions are boxed to save memory, because about half of the
    /// places in a map's nodes are empty.
    sessions: BTreeMap<SessionId, Box<Session>>,
    /// The ids of the sessions that are running, parked or changing state. Only these sessions have
    /// timers or need the pool, so a step never has to visit the whole history.
    open: BTreeSet<SessionId>,
    /// Maps the provisional id that Smoor gave a new session to the id that its agent then
    /// assigned.
    aliases: BTreeMap<SessionId, SessionId>,
}

impl Registry {
    pub(super) fn from_records(records: Vec<SessionRecord>) -> Self {
        let aliases = records
            .iter()
            .filter_map(|record| Some((record.provisional_id.clone()?, record.id.clone())))
            .collect();
        let sessions: BTreeMap<_, _> = records
            .into_iter()
            .map(|record| (record.id.clone(), Box::new(Session::from_record(record))))
            .collect();
        let open = sessions
            .values()
            .filter(|session| session.is_open())
            .map(|session| session.id().clone())
            .collect();
        Self {
            sessions,
            open,
            aliases,
        }
    }

    /// Turns the provisional id that Smoor gave a new session into the id that its agent assigned.
    /// Any other id is returned unchanged.
    pub(super) fn resolve<'a>(&'a self, id: &'a SessionId) -> &'a SessionId {
        self.aliases.get(id).unwrap_or(id)
    }

    pub(super) fn get(&self, id: &SessionId) -> Option<&Session> {
        self.sessions.get(id).map(Box::as_ref)
    }

    /// Returns a session for changing. Call [`Self::reindex`] afterwards if the change can open or
    /// close the session.
    pub(super) fn get_mut(&mut self, id: &SessionId) -> Option<&mut Session> {
        self.sessions.get_mut(id).map(Box::as_mut)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Session> {
        self.sessions.values().map(Box::as_ref)
    }

    /// Lends every session, for a change that neither opens nor closes any of them.
    pub(super) fn all_mut(&mut self) -> impl Iterator<Item = &mut Session> {
        self.sessions.values_mut().map(Box::as_mut)
    }

    /// The sessions that are running, parked or still have work in progress. See
    /// [`Session::is_open`].
    pub(super) fn open(&self) -> impl Iterator<Item = &Session> {
        self.open.iter().filter_map(|id| self.get(id))
    }

    /// Returns the ids of the open sessions that satisfy a predicate.
    pub(super) fn open_ids(&self, is_wanted: impl Fn(&Session) -> bool) -> Vec<SessionId> {
        self.open()
            .filter(|session| is_wanted(session))
            .map(|session| session.id().clone())
            .collect()
    }

    pub(super) fn ids_with_prefix(&self, prefix: &str) -> Vec<&SessionId> {
        let has_prefix = |id: &&SessionId| id.as_str().starts_with(prefix);
        let own_ids = self
            .sessions
            .range(SessionId::from(prefix)..)
            .map(|(id, _)| id)
            .take_while(has_prefix);
        let provisional_ids = self.aliases.keys().filter(has_prefix);
        let distinct: BTreeSet<_> = own_ids
            .chain(provisional_ids)
            .map(|id| self.resolve(id))
            .collect();
        distinct.into_iter().collect()
    }

    pub(super) fn insert(&mut self, session: Session) {
        self.sessions
            .insert(session.id().clone(), Box::new(session));
    }

    /// Moves a new session to the id that its agent has assigned. The old id keeps resolving.
    /// Returns false, and changes nothing, if the session is not beginning a new conversation.
    pub(super) fn assign_id(&mut self, old_id: &SessionId, new_id: &SessionId) -> bool {
        if !self.get(old_id).is_some_and(Session::starts_afresh) {
            return false;
        }
        if let Some(mut session) = self.sessions.remove(old_id) {
            session.record_mut().assign_id(new_id.clone());
            self.insert(*session);
        }
        self.open.remove(old_id);
        for target in self.aliases.values_mut() {
            if target == old_id {
                target.clone_from(new_id);
            }
        }
        self.aliases.insert(old_id.clone(), new_id.clone());
        true
    }

    /// Updates the index of open sessions after a session has changed, and removes a new session
    /// whose start was abandoned.
    pub(super) fn reindex(&mut self, id: &SessionId) {
        if self.get(id).is_some_and(Session::is_abandoned) {
            self.sessions.remove(id);
        }
        if self.get(id).is_some_and(Session::is_open) {
            self.open.insert(id.clone());
        } else {
            self.open.remove(id);
        }
    }
}
