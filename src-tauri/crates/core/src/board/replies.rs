//! The callers that are waiting for a reply.

use std::collections::{BTreeMap, BTreeSet};

use super::{Caller, Effect};
use crate::session::SessionRecord;
use crate::{Refusal, SessionId};

/// The requests that have not been answered yet.
///
/// Each session of a bulk action serves its part as an ordinary request of the same caller. This
/// type gathers those outcomes, so that the caller still gets only one reply.
#[derive(Debug, Default)]
pub(super) struct PendingReplies {
    single: BTreeSet<Caller>,
    bulk: BTreeMap<Caller, Vec<BulkPart>>,
}

/// One of the sessions that a bulk action applies to, with the action's outcome for that session
/// once it is known.
#[derive(Debug)]
struct BulkPart {
    session: SessionId,
    outcome: Option<Result<(), Refusal>>,
}

impl PendingReplies {
    /// Records that a caller is waiting for the reply to a request about one session.
    pub(super) fn expect(&mut self, caller: Caller) {
        self.single.insert(caller);
    }

    /// Records that a caller is waiting for a bulk action. If the action applies to no session, the
    /// reply is returned at once.
    pub(super) fn expect_bulk(
        &mut self,
        caller: Caller,
        sessions: impl Iterator<Item = SessionId>,
    ) -> Option<Effect> {
        let parts = sessions.map(|session| BulkPart {
            session,
            outcome: None,
        });
        self.bulk.insert(caller, parts.collect());
        self.take_if_complete(caller)
    }

    /// Records a session's outcome, and returns the caller's reply unless other sessions of the
    /// same bulk action have yet to finish.
    pub(super) fn finish(
        &mut self,
        caller: Caller,
        session: &SessionId,
        outcome: Result<(), Refusal>,
    ) -> Option<Effect> {
        let Some(parts) = self.bulk.get_mut(&caller) else {
            self.single.remove(&caller);
            let outcome = outcome.map(|()| session.clone());
            return Some(Effect::Reply { caller, outcome });
        };
        let part = parts.iter_mut().find(|part| part.session == *session)?;
        part.outcome = Some(outcome);
        self.take_if_complete(caller)
    }

    /// Returns the reply to a request that has removed its session.
    pub(super) fn finish_removed(&mut self, caller: Caller, record: SessionRecord) -> Effect {
        self.single.remove(&caller);
        Effect::RemovedReply { caller, record }
    }

    /// Refuses the requests that no session will answer any more because the board panicked while
    /// handling them. `held` lists the callers that some session still intends to answer, each with
    /// that session.
    pub(super) fn refuse_dropped(&mut self, held: &[(Caller, &SessionId)]) -> Vec<Effect> {
        let is_held = |caller: &Caller| held.iter().any(|(other, _)| other == caller);
        let mut replies: Vec<Effect> = self
            .single
            .extract_if(.., |caller| !is_held(caller))
            .map(|caller| Effect::Reply {
                caller,
                outcome: Err(Refusal::Internal),
            })
            .collect();

        let mut dropped_parts = Vec::new();
        for (caller, parts) in &self.bulk {
            for part in parts {
                if part.outcome.is_none() && !held.contains(&(*caller, &part.session)) {
                    dropped_parts.push((*caller, part.session.clone()));
                }
            }
        }
        for (caller, session) in dropped_parts {
            replies.extend(self.finish(caller, &session, Err(Refusal::Internal)));
        }
        replies
    }

    /// Removes a bulk action whose sessions have all finished, and returns its reply.
    fn take_if_complete(&mut self, caller: Caller) -> Option<Effect> {
        let parts = self.bulk.get(&caller)?;
        if parts.iter().any(|part| part.outcome.is_none()) {
            return None;
        }
        let parts = self.bulk.remove(&caller)?;
        let outcomes = parts
            .into_iter()
            .filter_map(|part| Some((part.session, part.outcome?)))
            .collect();
        Some(Effect::BulkReply { caller, outcomes })
    }
}
