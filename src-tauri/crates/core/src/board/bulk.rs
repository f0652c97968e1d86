//! Actions on many sessions at once: which sessions they take, and how their outcomes are gathered.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Action, Board, BulkAction, Caller, Effect, RestoreOptions, Session};
use crate::session::{CloseCause, InactiveState, State};
use crate::{Refusal, SessionId};

/// The sessions that a bulk action takes, in order, each with the action that it gets.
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

/// The bulk actions that have not been answered yet.
///
/// Each session of a bulk action serves its part as an ordinary request of the same caller. This
/// type collects those replies, so that the caller gets only one.
#[derive(Debug, Default)]
pub(super) struct PendingBulkActions {
    parts: BTreeMap<Caller, Vec<Part>>,
}

/// One session's share of a bulk action.
#[derive(Debug)]
struct Part {
    id: SessionId,
    outcome: Option<Result<(), Refusal>>,
}

impl PendingBulkActions {
    pub(super) fn begin(&mut self, caller: Caller, ids: impl Iterator<Item = SessionId>) {
        let parts = ids.map(|id| Part { id, outcome: None }).collect();
        self.parts.insert(caller, parts);
    }

    /// Keeps `effect` if it is the reply of the session `id` to a bulk action, and says whether it
    /// was.
    pub(super) fn collect(&mut self, id: &SessionId, effect: &Effect) -> bool {
        let Effect::Reply { caller, outcome } = effect else {
            return false;
        };
        let Some(parts) = self.parts.get_mut(caller) else {
            return false;
        };
        if let Some(part) = parts.iter_mut().find(|part| part.id == *id) {
            part.outcome = Some(outcome.clone().map(|_| ()));
        }
        true
    }

    /// Fails the parts that a panic has dropped, so that their bulk actions still finish.
    pub(super) fn fail_dropped(&mut self, is_still_held: impl Fn(Caller, &SessionId) -> bool) {
        for (caller, parts) in &mut self.parts {
            for part in parts {
                if part.outcome.is_none() && !is_still_held(*caller, &part.id) {
                    part.outcome = Some(Err(Refusal::Internal));
                }
            }
        }
    }

    /// Removes the bulk actions whose sessions have all answered, and returns their replies.
    pub(super) fn take_finished(&mut self) -> impl Iterator<Item = Effect> {
        self.parts
            .extract_if(.., |_, parts| {
                parts.iter().all(|part| part.outcome.is_some())
            })
            .map(|(caller, parts)| Effect::BulkReply {
                caller,
                outcomes: parts
                    .into_iter()
                    .filter_map(|part| Some((part.id, part.outcome?)))
                    .collect(),
            })
    }
}
