//! Which sessions a bulk action takes, and what the action does to each of them.

use std::cmp::Reverse;

use super::{Action, Board, BulkAction, RestoreOptions, Session};
use crate::SessionId;
use crate::session::{CloseCause, InactiveState, State};

/// Lists the sessions that a bulk action applies to, in order, each with the action to perform on
/// it.
pub(super) fn plan(board: &Board, action: BulkAction) -> Vec<(SessionId, Action)> {
    match action {
        BulkAction::ParkIdle => board
            .sessions()
            .filter(|session| session.state() == State::Idle)
            .filter(|session| !session.is_external() && !session.is_pinned())
            .map(|session| (session.id().clone(), Action::Park))
            .collect(),
        BulkAction::RestoreLost => {
            let mut lost: Vec<_> = board
                .sessions()
                .filter(|session| is_lost(session))
                .collect();
            lost.sort_by_key(|session| Reverse(session.last_activity()));
            let pool = board.pool_usage();
            let free_slots = pool.cap.saturating_sub(pool.used);
            let restore = |(index, session): (usize, &Session)| {
                let options = RestoreOptions {
                    parked: index >= free_slots,
                    ..RestoreOptions::default()
                };
                (session.id().clone(), Action::Restore(options))
            };
            lost.into_iter().enumerate().map(restore).collect()
        }
    }
}

fn is_lost(session: &Session) -> bool {
    let cause = session
        .inactive_state()
        .and_then(InactiveState::close_cause);
    session.is_listed() && cause == Some(CloseCause::Lost)
}
