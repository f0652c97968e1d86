//! Messages on their way to a process. Each is sent once, or goes back to whoever wrote it.

use std::mem;
use std::time::Duration;

use super::change::{Change, Goal, Run};
use super::{Caller, Context, Effect, Session, Ticket};
use crate::agent::AgentCommand;
use crate::session::{InactiveState, ParkCause, Queued, WaitsFor};
use crate::{Message, Refusal};

/// A message, with who waits for it and where it is kept.
#[derive(Debug)]
pub(super) struct Letter {
    pub message: Message,
    /// `None` once the caller has been told that it is stored.
    pub sender: Option<Sender>,
    pub storage: Storage,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Sender {
    pub caller: Caller,
    pub wait: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Storage {
    None,
    Writing(Ticket),
    Stored,
}

impl Session {
    pub fn queued_messages(&self) -> impl Iterator<Item = Queued> {
        let from_before = self
            .record
            .queued
            .iter()
            .map(|message| (message, WaitsFor::Confirmation));
        let of_now = self
            .outbox
            .iter()
            .filter(|it| it.is_in_queue())
            .map(|it| (&it.message, WaitsFor::Slot));
        from_before
            .chain(of_now)
            .map(|(message, waits_for)| Queued {
                text: message.display_text(),
                waits_for,
            })
    }

    /// The messages that Smoor has taken over from their writer, and that no agent has had.
    pub fn stored_messages(&self) -> Vec<Message> {
        let unsent = self.record.unsent.iter().map(Message::from);
        let waiting = self
            .outbox
            .iter()
            .filter(|letter| letter.is_in_queue())
            .map(|letter| letter.message.clone());
        unsent
            .chain(self.record.queued.iter().cloned())
            .chain(waiting)
            .collect()
    }

    /// Messages were waiting when Smoor or the agent last ended.
    pub(super) fn awaits_confirmation(&self) -> bool {
        !self.record.queued.is_empty()
    }

    pub(super) fn is_queued(&self) -> bool {
        self.awaits_slot() && self.outbox.back().is_some_and(Letter::is_in_queue)
    }

    pub(super) fn messages_waiting(&self) -> usize {
        let behind = self
            .backlog
            .iter()
            .filter(|(_, action)| matches!(action, super::Action::Send { .. }));
        self.record.queued.len() + self.outbox.len() + behind.count()
    }

    /// The caller hears back once the agent has accepted the message or the queue has stored it, so
    /// that a client can keep the text until then.
    pub(super) fn post(&mut self, caller: Caller, message: Message, wait: bool, cx: &mut Context) {
        self.outbox.push_back(Letter {
            message,
            sender: Some(Sender { caller, wait }),
            storage: Storage::None,
        });
        self.send_or_wake(cx);
    }

    pub(super) fn confirm(&mut self, caller: Caller, cx: &mut Context) {
        for message in mem::take(&mut self.record.queued).into_iter().rev() {
            self.outbox.push_front(Letter {
                message,
                sender: None,
                storage: Storage::Stored,
            });
        }
        if !self.outbox.is_empty() {
            self.send_or_wake(cx);
        }
        cx.done(caller, self.id());
    }

    pub(super) fn withdraw(&mut self, caller: Caller, cx: &mut Context) {
        (self.record.queued, self.record.unsent) = Default::default();
        self.outbox
            .drain(..)
            .for_each(|message| cx.refuse(message.caller(), Refusal::CalledOff));
        if let Some(change) = self.change.take() {
            cx.refuse(change.caller, Refusal::CalledOff);
        }
        if self.record.is_new {
            self.discard(caller, cx)
        } else {
            _ = self.write_for(caller, cx)
        }
    }

    /// There is no slot, and none is about to be freed. Only a message is worth waiting for.
    pub(super) fn wait_in_queue(&mut self, cx: &mut Context) {
        if self.outbox.is_empty() {
            return self.fail_start(
                Refusal::PoolFull {
                    cap: cx.limits.max_processes,
                },
                cx,
            );
        }
        if self.record.is_new {
            self.record.inactive_state = InactiveState::parked(cx.now.wall, ParkCause::Queued);
        }
        let ticket = cx.ticket();
        self.outbox
            .iter_mut()
            .filter(|it| !it.is_in_queue())
            .for_each(|it| it.storage = Storage::Writing(ticket));
        self.write_as(ticket, cx);
    }

    pub(super) fn queue_written(
        &mut self,
        ticket: Ticket,
        outcome: &Result<(), Refusal>,
        cx: &mut Context,
    ) {
        let is_its = |message: &Letter| message.storage == Storage::Writing(ticket);
        if !self.outbox.iter().any(is_its) {
            return;
        }
        let Err(refusal) = outcome else {
            self.unborn = false;
            for message in self.outbox.iter_mut().filter(|it| is_its(it)) {
                message.storage = Storage::Stored;
                cx.done(
                    message
                        .sender
                        .take_if(|sender| !sender.wait)
                        .map(|it| it.caller),
                    &self.record.id,
                );
            }
            return;
        };
        self.outbox
            .iter()
            .filter(|it| is_its(it))
            .for_each(|it| cx.refuse(it.caller(), refusal.clone()));
        self.outbox.retain(|message| !is_its(message));
        if self.outbox.is_empty() {
            self.call_off_start(cx);
        }
    }

    pub(super) fn deliver(&mut self, cx: &mut Context) {
        // Both can have changed while they waited.
        let is_alone = self
            .external
            .as_ref()
            .map_or(Ok(()), |other| Err(other.refusal()));
        if let Err(refusal) = is_alone.and_then(|()| self.may_spend(cx)) {
            return self.give_back(&refusal, cx);
        }
        let Some(process) = self.process.as_mut().filter(|_| !self.outbox.is_empty()) else {
            return;
        };
        for letter in self.outbox.drain(..) {
            cx.emit(Effect::SendCommand {
                generation: process.generation,
                command: AgentCommand::Send(letter.message.clone()),
            });
            self.record
                .unsent
                .retain(|text| *text != letter.message.text);
            self.record
                .queued
                .retain(|message| *message != letter.message);
            process.unaccepted.push_back(letter);
        }
        (
            self.refusal,
            self.verdict,
            self.try_again_at,
            self.last_delay,
        ) = (None, None, None, Duration::ZERO);
        self.last_turn = None;
        self.mark_seen();
    }

    /// No process will come for them. After a quit, those that are stored wait for the next start.
    pub(super) fn give_back(&mut self, refusal: &Refusal, cx: &mut Context) {
        for message in mem::take(&mut self.outbox) {
            self.give_one_back(message, refusal, cx);
        }
    }

    /// One that was stored is shown on the card, as its writer may be long gone.
    pub(super) fn give_one_back(&mut self, letter: Letter, refusal: &Refusal, cx: &mut Context) {
        cx.refuse(letter.caller(), refusal.clone());
        self.unborn &= !letter.is_in_queue();
        match (letter.is_in_queue(), cx.quitting) {
            (false, _) => {}
            (true, true) => self.record.queued.push(letter.message),
            (true, false) => self.record.unsent.push(letter.message.display_text()),
        }
    }

    fn send_or_wake(&mut self, cx: &mut Context) {
        match self.change {
            Some(Change {
                goal: Goal::Run(_), ..
            }) => {}
            _ if self.hosting().is_some() => self.deliver(cx),
            _ => self.run(None, Run::default(), cx),
        }
    }
}

impl Letter {
    pub(super) fn is_in_queue(&self) -> bool {
        self.storage != Storage::None
    }

    pub(super) fn caller(&self) -> Option<Caller> {
        self.sender.map(|sender| sender.caller)
    }
}
