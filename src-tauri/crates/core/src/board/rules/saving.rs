//! Keeps a session's stored record in step with it. A step that cannot be undone waits for its write.

use std::time::Duration;

use super::change::{Awaiting, Change, Goal};
use super::time::RETRY_WRITE_AFTER;
use super::{Caller, Context, Effect, Session, Ticket};
use crate::Refusal;
use crate::session::{Attention, InactiveState, SessionRecord, UnseenResult};

/// The stored record is out of date, because a write failed. This is kept apart from the record,
/// since a change of the record would cause another write at once.
#[derive(Debug)]
pub(super) struct WriteFailure {
    notice: Option<UnseenResult>,
    /// `None` while a retry is under way.
    retry_at: Option<Duration>,
}

impl WriteFailure {
    pub(super) fn notice(&self) -> Option<&UnseenResult> {
        self.notice.as_ref()
    }

    pub(super) fn retry_at(&self) -> Option<Duration> {
        self.retry_at
    }

    pub(super) fn dismiss(&mut self) {
        self.notice = None;
    }
}

impl Session {
    /// A session that Smoor has only found has no record, until Smoor decides something about it.
    pub(super) fn write_changes(&mut self, cx: &mut Context) {
        if self.never_began() {
            cx.effects.extend(
                self.written
                    .take()
                    .map(|record| Effect::DeleteRecord(record.id)),
            );
        } else if self
            .written
            .as_ref()
            .is_some_and(|written| *written != self.to_store())
        {
            self.write(cx);
        }
    }

    pub(super) fn retry_write(&mut self, cx: &mut Context) {
        if let Some(failure) = &mut self.write_failure {
            failure.retry_at = None;
        }
        if self.written.is_some() {
            self.write(cx);
        } else {
            self.write_failure = None;
        }
    }

    /// The user is told of the first failure in a row, and not again of each retry.
    fn write_failed(&mut self, refusal: &Refusal, cx: &Context) {
        let notice = Some(UnseenResult::new(
            Attention::Error,
            Some(refusal.to_string()),
            cx.now.wall,
        ));
        let failure = self.write_failure.get_or_insert(WriteFailure {
            notice,
            retry_at: None,
        });
        failure.retry_at = Some(cx.now.awake + RETRY_WRITE_AFTER);
    }

    pub(super) fn write(&mut self, cx: &mut Context) -> Ticket {
        let ticket = cx.ticket();
        self.write_as(ticket, cx);
        ticket
    }

    pub(super) fn write_as(&mut self, ticket: Ticket, cx: &mut Context) {
        let record = self.to_store();
        cx.emit(Effect::SaveRecord {
            ticket,
            record: record.clone(),
        });
        self.written = Some(record);
        self.last_write = Some(ticket);
    }

    /// The caller hears back when it is stored.
    pub(super) fn write_for(&mut self, caller: Caller, cx: &mut Context) -> Ticket {
        let ticket = self.write(cx);
        self.writing_for.push((ticket, caller));
        ticket
    }

    pub(super) fn record_for(
        &mut self,
        caller: Option<Caller>,
        goal: Goal,
        rest: InactiveState,
        cx: &mut Context,
    ) {
        let ticket = cx.ticket();
        self.change = Some(Change {
            caller,
            goal,
            awaiting: Awaiting::Record {
                ticket,
                rest,
                is_retry: false,
            },
        });
        self.write_as(ticket, cx);
    }

    /// Removes a session that no agent has had.
    pub(super) fn discard(&mut self, caller: Caller, cx: &mut Context) {
        self.unborn = true;
        if self.never_began() {
            let record = SessionRecord {
                inactive_state: InactiveState::closed(
                    cx.now.wall,
                    crate::session::CloseCause::User,
                ),
                queued: Vec::new(),
                ..self.record.clone()
            };
            cx.emit(Effect::RemovedReply { caller, record });
        } else {
            cx.done(caller, self.id());
        }
    }

    pub(super) fn recorded(
        &mut self,
        ticket: Ticket,
        outcome: Result<(), Refusal>,
        cx: &mut Context,
    ) {
        if outcome.is_ok() && self.last_write == Some(ticket) {
            self.write_failure = None;
        } else if let Some(failure) = &mut self.write_failure {
            failure
                .retry_at
                .get_or_insert(cx.now.awake + RETRY_WRITE_AFTER);
        }
        self.queue_written(ticket, &outcome, cx);
        self.preference_written(ticket, outcome.is_ok());
        self.estimate_stored(ticket, outcome.is_ok(), cx);
        for (_, caller) in self.writing_for.extract_if(.., |(own, _)| *own == ticket) {
            cx.emit(Effect::Reply {
                caller,
                outcome: outcome.clone().map(|()| self.record.id.clone()),
            });
        }
        let is_awaited = |it: &mut Change| matches!(it.awaiting, Awaiting::Record { ticket: own, .. } if own == ticket);
        let Some(Change {
            caller,
            goal,
            awaiting: awaiting @ Awaiting::Record { rest, is_retry, .. },
        }) = self.change.take_if(is_awaited)
        else {
            return outcome.unwrap_or_else(|refusal| self.write_failed(&refusal, cx));
        };
        match (goal, outcome) {
            (goal @ Goal::Run(_), Err(refusal)) => {
                self.give_up_on_process(refusal, cx);
                self.change = Some(Change {
                    caller,
                    goal,
                    awaiting: Awaiting::Exit,
                });
            }
            // Its exit will fail the start.
            (goal @ Goal::Run(_), Ok(())) if self.is_stopping() => {
                self.change = Some(Change {
                    caller,
                    goal,
                    awaiting,
                })
            }
            (goal @ Goal::Close { .. }, Err(_)) if !is_retry => {
                let ticket = cx.ticket();
                self.change = Some(Change {
                    caller,
                    goal,
                    awaiting: Awaiting::Record {
                        ticket,
                        rest,
                        is_retry: true,
                    },
                });
                self.write_as(ticket, cx);
            }
            (goal, Err(refusal)) => self.fail(caller, &goal, refusal, cx),
            // The agent can start a turn by itself, and may have done so since the check.
            (Goal::Park { .. }, Ok(())) if self.hosting().is_some_and(|it| it.is_live()) => {
                cx.refuse(caller, Refusal::Live)
            }
            (goal, Ok(())) => {
                self.record.inactive_state = rest;
                self.record.folder = goal.folder().or(self.record.folder.as_ref()).cloned();
                if matches!(goal, Goal::Run(_)) {
                    self.started(caller, cx)
                } else {
                    self.come_to_rest(caller, goal, cx)
                }
            }
        }
    }

    /// What a restart should find if Smoor died now. A change that is being written counts as made.
    fn to_store(&self) -> SessionRecord {
        let mut record = self.record.clone();
        if let Some(Change {
            goal,
            awaiting: Awaiting::Record { rest, .. },
            ..
        }) = &self.change
        {
            (record.inactive_state, record.folder) =
                (*rest, goal.folder().cloned().or(record.folder));
            if record.is_new && matches!(goal, Goal::Run(_)) {
                (record.is_new, record.first_message) =
                    (false, self.outbox.front().map(|it| it.message.clone()));
            }
        }
        if matches!(record.inactive_state, InactiveState::Parked(_)) {
            record.unseen = self.interruption().or(record.unseen);
        }
        let on_their_way = self
            .process
            .iter()
            .flat_map(|process| &process.unaccepted)
            .chain(&self.outbox);
        record.queued.extend(
            on_their_way
                .filter(|letter| letter.is_in_queue())
                .map(|letter| letter.message.clone()),
        );
        record
            .unsent
            .extend(self.process.iter().flat_map(|process| process.held.clone()));
        record
    }
}
