//! Selects the part of the board that a client holds, so that a long history costs it nothing.
//!
//! A client always holds the sessions that are open, need the user or were lost, and those that it
//! asks for by id. Of the other closed sessions, it holds only the newest that match its filter.
//! The selection is defined by a count rather than by a position, so a change of order can cause
//! neither a gap nor a duplicate.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Board, Session, SessionFilter};
use crate::SessionId;
use crate::session::State;

/// Which closed sessions a client wants to be sent, so that the client need not load a long history
/// in full.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Paging {
    /// The most closed sessions to send to the client, counting from the newest that matches the
    /// filter.
    pub closed_limit: usize,
    pub filter: SessionFilter,
    /// The full ids of sessions to send to the client even if they are old or do not match the
    /// filter.
    pub include: Vec<SessionId>,
    /// A number that the client increases each time it changes which sessions it asks for. A
    /// request with an older revision is ignored.
    pub revision: u32,
}

/// Tracks which sessions one client has been sent, when that client has asked for only some of the
/// closed sessions, and works out what to send as the board changes.
#[derive(Debug)]
pub struct PagedView {
    paging: Paging,
    /// The sessions that the client has been sent.
    held: BTreeMap<SessionId, Visibility>,
    /// The sessions that the client gets whatever it asks for, because they are open, need the
    /// user or were lost.
    always_held: BTreeMap<SessionId, Visibility>,
    /// The closed sessions that match the filter, newest first.
    closed_order: BTreeSet<(Reverse<Timestamp>, SessionId)>,
    /// The time by which each session is sorted in `closed_order`.
    closed_times: BTreeMap<SessionId, Timestamp>,
}

/// How a client must change its copy of the board.
#[derive(Debug, Default)]
pub struct ViewChanges<'a> {
    /// The sessions that the client must add to its copy of the board, or replace there.
    pub sessions: Vec<&'a Session>,
    /// The sessions that the client must drop from its copy of the board, because they are gone or
    /// are no longer among those that it asked for.
    pub removed: Vec<SessionId>,
}

/// Whether a client shows a session that it has been sent in its filtered list.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Visibility {
    Shown,
    Hidden,
}

impl PagedView {
    /// Creates the record of which sessions a client has been sent. The record is empty until the
    /// first [`snapshot`](Self::snapshot).
    pub fn new(paging: Paging) -> Self {
        Self {
            paging,
            held: BTreeMap::new(),
            always_held: BTreeMap::new(),
            closed_order: BTreeSet::new(),
            closed_times: BTreeMap::new(),
        }
    }

    /// Returns every session that the client should have, for a client that starts with an empty
    /// copy of the board.
    pub fn snapshot<'a>(&mut self, board: &'a Board) -> ViewChanges<'a> {
        *self = Self::new(mem::take(&mut self.paging));
        self.place_all(board);
        self.reselect(board, &BTreeSet::new())
    }

    /// Changes which closed sessions the client asks for, and returns the sessions that it must add
    /// or drop. A `paging` with an older revision than the current one is ignored.
    pub fn set_paging<'a>(&mut self, board: &'a Board, paging: Paging) -> ViewChanges<'a> {
        if paging.revision < self.paging.revision {
            return ViewChanges::default();
        }
        let before = mem::replace(&mut self.paging, paging);
        if self.paging.filter != before.filter {
            self.place_all(board);
        }
        self.reselect(board, &BTreeSet::new())
    }

    /// Returns the sessions that the client must add, replace or drop, now that the sessions in
    /// `changed` have changed on the board.
    pub fn update<'a>(
        &mut self,
        board: &'a Board,
        changed: &BTreeSet<SessionId>,
    ) -> ViewChanges<'a> {
        let mut has_moved = false;
        for id in changed {
            has_moved |= self.place(board, id) || self.paging.include.contains(id);
        }
        if has_moved {
            return self.reselect(board, changed);
        }
        let to_send = changed.iter().filter(|id| self.held.contains_key(*id));
        ViewChanges {
            sessions: to_send.filter_map(|id| board.sessions.get(id)).collect(),
            removed: Vec::new(),
        }
    }

    pub fn revision(&self) -> u32 {
        self.paging.revision
    }

    /// The number of closed sessions that match the client's filter, whether or not they were sent
    /// to the client.
    pub fn closed_count(&self) -> usize {
        self.closed_order.len()
    }

    /// The sessions that the client has been sent but must leave out of its filtered list: those
    /// that do not match the filter, and closed sessions that are too old for the client's limit.
    pub fn hidden(&self) -> impl Iterator<Item = &SessionId> {
        self.held
            .iter()
            .filter(|(_, visibility)| **visibility == Visibility::Hidden)
            .map(|(id, _)| id)
    }

    fn place_all(&mut self, board: &Board) {
        for session in board.sessions() {
            self.place(board, session.id());
        }
    }

    /// Records whether a session is always held and where it stands among the closed sessions, and
    /// returns whether either has changed.
    fn place(&mut self, board: &Board, id: &SessionId) -> bool {
        let session = listed(board, id);
        let matching = session.filter(|session| self.paging.filter.matches(session));
        let visibility = session.and_then(|session| {
            let is_current = session.state() != State::Closed || session.attention().is_some();
            if is_current && matching.is_some() {
                Some(Visibility::Shown)
            } else {
                (is_current || session.is_lost()).then_some(Visibility::Hidden)
            }
        });
        let time = matching
            .filter(|session| session.state() == State::Closed)
            .map(Session::newest_time);

        let old_visibility = replace_entry(&mut self.always_held, id, visibility);
        let old_time = replace_entry(&mut self.closed_times, id, time);
        if let Some(time) = old_time {
            self.closed_order.remove(&(Reverse(time), id.clone()));
        }
        if let Some(time) = time {
            self.closed_order.insert((Reverse(time), id.clone()));
        }
        (visibility, time) != (old_visibility, old_time)
    }

    /// Selects the sessions that the client should hold, and returns how that selection differs
    /// from the previous one. Held sessions that are in `changed` are sent again.
    fn reselect<'a>(&mut self, board: &'a Board, changed: &BTreeSet<SessionId>) -> ViewChanges<'a> {
        let selection = self.selection(board);
        let before = mem::replace(&mut self.held, selection);
        let to_send = self
            .held
            .keys()
            .filter(|id| changed.contains(id) || !before.contains_key(id));
        ViewChanges {
            sessions: to_send.filter_map(|id| board.sessions.get(id)).collect(),
            removed: before
                .into_keys()
                .filter(|id| !self.held.contains_key(id))
                .collect(),
        }
    }

    fn selection(&self, board: &Board) -> BTreeMap<SessionId, Visibility> {
        let mut selection = self.always_held.clone();
        for id in &self.paging.include {
            if listed(board, id).is_some() {
                selection.entry(id.clone()).or_insert(Visibility::Hidden);
            }
        }
        for (_, id) in self.closed_order.iter().take(self.paging.closed_limit) {
            selection.insert(id.clone(), Visibility::Shown);
        }
        selection
    }
}

/// Returns a session if it has a card, which a subagent, for example, has not.
fn listed<'a>(board: &'a Board, id: &SessionId) -> Option<&'a Session> {
    board.sessions.get(id).filter(|session| session.is_listed())
}

/// Sets or removes a session's entry in a map, and returns the previous entry.
fn replace_entry<T>(
    map: &mut BTreeMap<SessionId, T>,
    id: &SessionId,
    value: Option<T>,
) -> Option<T> {
    match value {
        Some(value) => map.insert(id.clone(), value),
        None => map.remove(id),
    }
}
