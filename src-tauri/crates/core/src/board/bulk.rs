//! Which sessions a bulk action takes, and what the action does to each of them.

use std::cmp::Reverse;

use super::{Action, Board, BulkAction, RestoreOptions, Session, pool};
use crate::SessionId;
use crate::session::State;

/// Lists the sessions that a bulk action applies to, in order, each with the action to perform on
/// it.
pub(super) fn plan(board: &Board, action: BulkAction) -> Vec<(SessionId, Action)> {
    let cap = board.shared.limits.max_processes;
    let free_slots = pool::free_slots(&board.sessions, &board.shared.pool, cap);
    match action {
        BulkAction::ParkIdle => board
            .sessions()
            .filter(|session| session.state() == State::Idle)
            .filter(|session| !session.is_external() && !session.is_pinned())
            .filter(|session| !session.may_hide_work())
            .map(|session| (session.id().clone(), Action::Park))
            .collect(),
        BulkAction::Restore { ids, parked } => {
            let sessions = ids.iter().filter_map(|id| board.get(id));
            plan_restores(sessions, if parked { 0 } else { free_slots })
        }
        BulkAction::RestoreLost => {
            let lost = board.sessions().filter(|session| session.is_lost());
            plan_restores(lost, free_slots)
        }
    }
}

/// Chooses how to restore each session of a bulk restore. The most recently used sessions get the
/// pool's free slots, and the others are restored as parked.
fn plan_restores<'a>(
    sessions: impl Iterator<Item = &'a Session>,
    mut free_slots: usize,
) -> Vec<(SessionId, Action)> {
    let mut sessions: Vec<_> = sessions.collect();
    sessions.sort_by_key(|session| Reverse(session.last_activity()));
    let mut plan = Vec::new();
    for session in sessions {
        let options = RestoreOptions {
            parked: free_slots == 0,
            ..RestoreOptions::default()
        };
        if session.inactive_state().is_some() && !session.transitions().is_starting() {
            free_slots = free_slots.saturating_sub(1);
        }
        plan.push((session.id().clone(), Action::Restore(options)));
    }
    plan
}
