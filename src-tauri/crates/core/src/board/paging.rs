//! Selects the part of the board that a client holds, so that a long history costs it nothing.
//!
//! A client always holds the sessions that are open, need the user or were lost, and those that it
//! asks for by id. Of the other closed sessions, it holds only the newest that match its filter.
//! The selection is defined by a count rather than by a position, so a change of order can cause
//! neither a gap nor a duplicate.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;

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
    held: BTreeMap<SessionId, Placement>,
    closed_count: usize,
    /// Sessions that have changed and had no card at the last selection. They are neither held nor
    /// counted, so their further changes do not matter until they get a card.
    unlisted: BTreeSet<SessionId>,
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

/// How a client lists a session that it has been sent: whether among the closed sessions, and
/// whether hidden.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Placement {
    is_closed: bool,
    is_hidden: bool,
}

impl PagedView {
    /// Creates the record of which sessions a client has been sent. The record is empty until the
    /// first [`snapshot`](Self::snapshot).
    pub fn new(paging: Paging) -> Self {
        Self {
            paging,
            held: BTreeMap::new(),
            closed_count: 0,
            unlisted: BTreeSet::new(),
        }
    }

    /// Returns every session that the client should have, for a client that starts with an empty
    /// copy of the board.
    pub fn snapshot<'a>(&mut self, board: &'a Board) -> ViewChanges<'a> {
        self.held.clear();
        self.reselect(board, &BTreeSet::new())
    }

    /// Changes which closed sessions the client asks for, and returns the sessions that it must add
    /// or drop. A `paging` with an older revision than the current one is ignored.
    pub fn set_paging<'a>(&mut self, board: &'a Board, paging: Paging) -> ViewChanges<'a> {
        if paging.revision < self.paging.revision {
            return ViewChanges::default();
        }
        self.paging = paging;
        self.reselect(board, &BTreeSet::new())
    }

    /// Returns the sessions that the client must add, replace or drop, now that the sessions in
    /// `changed` have changed on the board.
    pub fn update<'a>(
        &mut self,
        board: &'a Board,
        changed: &BTreeSet<SessionId>,
    ) -> ViewChanges<'a> {
        // Most changes are those of open sessions that stay open, which need no walk of the history.
        let in_place = changed
            .iter()
            .filter(|id| !(self.unlisted.contains(*id) && is_unlisted(board, id)))
            .map(|id| self.open_in_place(board, id));
        match in_place.collect() {
            Some(sessions) => ViewChanges {
                sessions,
                removed: Vec::new(),
            },
            None => self.reselect(board, changed),
        }
    }

    pub fn revision(&self) -> u32 {
        self.paging.revision
    }

    /// The number of closed sessions that match the client's filter, whether or not they were sent
    /// to the client.
    pub fn closed_count(&self) -> usize {
        self.closed_count
    }

    /// The sessions that the client has been sent but must leave out of its filtered list: those
    /// that do not match the filter, and closed sessions that are too old for the client's limit.
    pub fn hidden(&self) -> impl Iterator<Item = &SessionId> {
        self.held
            .iter()
            .filter(|(_, placement)| placement.is_hidden)
            .map(|(id, _)| id)
    }

    /// Returns a session if it is not closed, and the client already lists it in the right place. A
    /// change of such a session cannot affect which other sessions the client needs.
    fn open_in_place<'a>(&self, board: &'a Board, id: &SessionId) -> Option<&'a Session> {
        let session = board.sessions.get(id)?;
        let placement = self.placement_of(session);
        let is_in_place = session.is_listed() && self.held.get(id) == Some(&placement);
        (is_in_place && !placement.is_closed).then_some(session)
    }

    /// Returns whether the client should list a session as closed and as hidden, without regard to
    /// the client's limit on closed sessions.
    fn placement_of(&self, session: &Session) -> Placement {
        Placement {
            is_closed: session.state() == State::Closed,
            is_hidden: !self.paging.filter.matches(session),
        }
    }

    fn reselect<'a>(&mut self, board: &'a Board, changed: &BTreeSet<SessionId>) -> ViewChanges<'a> {
        let before = mem::take(&mut self.held);
        self.select(board);
        self.unlisted.extend(changed.iter().cloned());
        self.unlisted.retain(|id| is_unlisted(board, id));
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

    fn select(&mut self, board: &Board) {
        let mut matching_closed = Vec::new();
        for session in board.sessions().filter(|session| session.is_listed()) {
            let placement = self.placement_of(session);
            if placement.is_closed && !placement.is_hidden {
                matching_closed.push((Reverse(session.newest_time()), session.id(), placement));
            }
            if !placement.is_closed || session.attention().is_some() {
                self.held.insert(session.id().clone(), placement);
            } else if session.is_lost() || self.paging.include.contains(session.id()) {
                let hidden = Placement {
                    is_hidden: true,
                    ..placement
                };
                self.held.insert(session.id().clone(), hidden);
            }
        }

        self.closed_count = matching_closed.len();
        let limit = self.paging.closed_limit;
        if limit < matching_closed.len() {
            matching_closed.select_nth_unstable_by_key(limit, |&(time, id, _)| (time, id));
        }
        for (_, id, placement) in matching_closed.into_iter().take(limit) {
            self.held.insert(id.clone(), placement);
        }
    }
}

/// Whether a session is on the board without a card, as a subagent is.
fn is_unlisted(board: &Board, id: &SessionId) -> bool {
    board
        .sessions
        .get(id)
        .is_some_and(|session| !session.is_listed())
}
