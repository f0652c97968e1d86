//! The requests that are waiting for the board's reply.

use std::collections::HashMap;

use smoor_api::Session;
use smoor_core::board::{self, Board, Caller};
use smoor_core::session::{SessionRecord, WithdrawnMessage};
use smoor_core::{Refusal, SessionId};
use tokio::sync::oneshot;

type ReplySender = oneshot::Sender<Result<Session, Refusal>>;
type BulkReplySender = oneshot::Sender<Vec<Session>>;
type WithdrawalSender = oneshot::Sender<Vec<WithdrawnMessage>>;

/// Maps each [`Caller`] number that the board knows to the channel on which its request waits.
///
/// A reply to a request that has stopped waiting is dropped.
#[derive(Default)]
pub(super) struct Callers {
    last_number: u64,
    single: HashMap<Caller, ReplySender>,
    bulk: HashMap<Caller, BulkReplySender>,
    withdrawals: HashMap<Caller, WithdrawalSender>,
}

impl Callers {
    /// Registers a request about one session, and returns the number by which the board will answer
    /// it.
    pub(super) fn register(&mut self, sender: ReplySender) -> Caller {
        let caller = self.next_caller();
        self.single.insert(caller, sender);
        caller
    }

    /// Registers a request about many sessions.
    pub(super) fn register_bulk(&mut self, sender: BulkReplySender) -> Caller {
        let caller = self.next_caller();
        self.bulk.insert(caller, sender);
        caller
    }

    /// Registers a request to withdraw messages. `messages` gets them before the reply, or is
    /// dropped if the board replies without having withdrawn any.
    pub(super) fn register_withdrawal(
        &mut self,
        sender: ReplySender,
        messages: WithdrawalSender,
    ) -> Caller {
        let caller = self.register(sender);
        self.withdrawals.insert(caller, messages);
        caller
    }

    pub(super) fn hand_back(&mut self, caller: Caller, messages: Vec<WithdrawnMessage>) {
        if let Some(sender) = self.withdrawals.remove(&caller) {
            sender.send(messages).ok();
        }
    }

    /// Replies with the current state of a session, or with a refusal.
    pub(super) fn reply(
        &mut self,
        caller: Caller,
        outcome: Result<SessionId, Refusal>,
        board: &Board,
    ) {
        if let Some(sender) = self.take_single(caller) {
            let session = outcome.and_then(|id| board.get(&id).ok_or(Refusal::NeverBegan));
            sender.send(session.map(Session::from)).ok();
        }
    }

    /// Replies with the last state of a session that the request has removed from the board.
    pub(super) fn reply_removed(&mut self, caller: Caller, record: SessionRecord) {
        if let Some(sender) = self.take_single(caller) {
            let removed = board::Session::from_record(record);
            sender.send(Ok(Session::from(&removed))).ok();
        }
    }

    /// Replies to a bulk action with the sessions that it applied to. A session for which the
    /// action failed has its `refusal` set.
    pub(super) fn reply_bulk(
        &mut self,
        caller: Caller,
        outcomes: Vec<(SessionId, Result<(), Refusal>)>,
        board: &Board,
    ) {
        let Some(sender) = self.bulk.remove(&caller) else {
            return;
        };
        let sessions = outcomes.into_iter().filter_map(|(id, outcome)| {
            let mut session = Session::from(board.get(&id)?);
            if let Err(refusal) = outcome {
                session.refusal = Some(refusal.into());
            }
            Some(session)
        });
        sender.send(sessions.collect()).ok();
    }

    fn take_single(&mut self, caller: Caller) -> Option<ReplySender> {
        self.withdrawals.remove(&caller);
        self.single.remove(&caller)
    }

    fn next_caller(&mut self) -> Caller {
        self.last_number += 1;
        Caller(self.last_number)
    }
}
