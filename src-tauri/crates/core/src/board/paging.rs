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

/// Which closed sessions a client wants to hold.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Paging {
    /// How many of the newest closed sessions that match the filter to hold.
    pub closed_limit: usize,
    pub filter: SessionFilter,
    /// The full ids of sessions to hold whatever their age and the filter.
    pub include: Vec<SessionId>,
    /// A number that the client increases with each change. An older revision is ignored.
    pub revision: u32,
}

/// The sessions that one client holds, kept in step with the board.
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
    /// The sessions to add or replace.
    pub sessions: Vec<&'a Session>,
    /// The sessions to drop, because they are gone or are no longer selected.
    pub removed: Vec<SessionId>,
}

/// Where a client shows a session that it holds.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Placement {
    is_closed: bool,
    is_hidden: bool,
}

impl PagedView {
    /// Creates a view that holds nothing until its first [`snapshot`](Self::snapshot).
    pub fn new(paging: Paging) -> Self {
        Self {
            paging,
            held: BTreeMap::new(),
            closed_count: 0,
            unlisted: BTreeSet::new(),
        }
    }

    /// Returns every selected session, for a client that starts afresh.
    pub fn snapshot<'a>(&mut self, board: &'a Board) -> ViewChanges<'a> {
        self.held.clear();
        self.reselect(board, &BTreeSet::new())
    }

    /// Replaces the paging, unless its revision is older than the current one.
    pub fn set_paging<'a>(&mut self, board: &'a Board, paging: Paging) -> ViewChanges<'a> {
        if paging.revision < self.paging.revision {
            return ViewChanges::default();
        }
        self.paging = paging;
        self.reselect(board, &BTreeSet::new())
    }

    /// Follows a change of the sessions in `changed`.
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

    /// The number of closed sessions that match the filter, whether or not they are held.
    pub fn closed_count(&self) -> usize {
        self.closed_count
    }

    /// The held sessions that a filtered list leaves out: those that do not match the filter, and
    /// the closed ones that would appear after a gap.
    pub fn hidden(&self) -> impl Iterator<Item = &SessionId> {
        self.held
            .iter()
            .filter(|(_, placement)| placement.is_hidden)
            .map(|(id, _)| id)
    }

    /// Returns a session if it is open, and is already held with the right placement.
    fn open_in_place<'a>(&self, board: &'a Board, id: &SessionId) -> Option<&'a Session> {
        let session = board.sessions.get(id)?;
        let placement = self.placement_of(session);
        let is_in_place = session.is_listed() && self.held.get(id) == Some(&placement);
        (is_in_place && !placement.is_closed).then_some(session)
    }

    /// Returns the placement that a session has if it is within the limit.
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
