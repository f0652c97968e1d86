//! The messages that wait for a process.

use std::collections::VecDeque;
use std::mem;

use crate::board::{Caller, Context, Ticket};
use crate::{Message, Refusal};

/// A message that the agent has not accepted yet.
///
/// At any moment either the sender or the store is responsible for the text: the sender is not
/// answered until the agent has accepted the message or the queue has been saved.
#[derive(Debug)]
pub(crate) struct PendingMessage {
    message: Message,
    /// The caller that sent the message and waits for a reply. This is `None` once that caller has
    /// been told that the message is stored.
    sender: Option<Sender>,
    storage: Storage,
}

/// The caller that sent a message or an answer.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sender {
    pub caller: Caller,
    /// Whether the sender is answered only when the turn ends or needs the user.
    pub wait: bool,
}

/// Whether a message that waits for a process has been saved in the store, so that it would survive
/// a restart.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Storage {
    InMemory,
    Saving(Ticket),
    Saved,
}

impl PendingMessage {
    pub(crate) fn message(&self) -> &Message {
        &self.message
    }

    pub(crate) fn into_message(self) -> Message {
        self.message
    }

    pub(crate) fn sender(&self) -> Option<Sender> {
        self.sender
    }

    pub(crate) fn caller(&self) -> Option<Caller> {
        self.sender.map(|sender| sender.caller)
    }

    /// Whether the message is saved in the store as a queued message, or is being saved.
    pub(crate) fn is_queued(&self) -> bool {
        self.storage != Storage::InMemory
    }
}

/// A session's messages that have not been written to a process yet, oldest first.
#[derive(Debug, Default)]
pub(crate) struct Outbox {
    messages: VecDeque<PendingMessage>,
}

impl Outbox {
    pub(crate) fn push(&mut self, message: Message, sender: Sender) {
        self.messages.push_back(PendingMessage {
            message,
            sender: Some(sender),
            storage: Storage::InMemory,
        });
    }

    /// Puts the stored messages that the user has confirmed for sending in front of the session's
    /// other waiting messages.
    pub(crate) fn prepend_confirmed(&mut self, messages: Vec<Message>) {
        for message in messages.into_iter().rev() {
            self.messages.push_front(PendingMessage {
                message,
                sender: None,
                storage: Storage::Saved,
            });
        }
    }

    /// Empties the outbox. Each message must then be sent or returned to its sender.
    pub(crate) fn take_all(&mut self) -> VecDeque<PendingMessage> {
        mem::take(&mut self.messages)
    }

    /// Notes that all of the session's waiting messages are being written to the store, by the save
    /// that `ticket` identifies.
    pub(crate) fn begin_saving(&mut self, ticket: Ticket) {
        for pending in &mut self.messages {
            if !pending.is_queued() {
                pending.storage = Storage::Saving(ticket);
            }
        }
    }

    /// Whether any waiting message is being written to the store by the save that `ticket`
    /// identifies.
    pub(crate) fn is_saving(&self, ticket: Ticket) -> bool {
        self.messages
            .iter()
            .any(|pending| pending.storage == Storage::Saving(ticket))
    }

    /// Marks the waiting messages that have just been written to the store as queued, and answers
    /// their senders, except those that wait for the turn to end.
    pub(crate) fn confirm_saved(&mut self, ticket: Ticket, cx: &mut Context) {
        for pending in &mut self.messages {
            if pending.storage != Storage::Saving(ticket) {
                continue;
            }
            pending.storage = Storage::Saved;
            if let Some(sender) = pending.sender.take_if(|sender| !sender.wait) {
                cx.reply(sender.caller);
            }
        }
    }

    /// Drops the waiting messages that could not be written to the store, and sends their senders a
    /// refusal.
    pub(crate) fn refuse_unsaved(&mut self, ticket: Ticket, refusal: &Refusal, cx: &mut Context) {
        for pending in self.take_all() {
            if pending.storage == Storage::Saving(ticket) {
                cx.refuse(pending.caller(), refusal.clone());
            } else {
                self.messages.push_back(pending);
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.messages.len()
    }

    pub(crate) fn oldest(&self) -> Option<&Message> {
        self.messages.front().map(PendingMessage::message)
    }

    /// The session's waiting messages that are saved in the store.
    pub(crate) fn queued(&self) -> impl Iterator<Item = &Message> {
        self.messages
            .iter()
            .filter(|pending| pending.is_queued())
            .map(PendingMessage::message)
    }

    pub(super) fn is_newest_queued(&self) -> bool {
        self.messages.back().is_some_and(PendingMessage::is_queued)
    }

    pub(crate) fn callers(&self) -> impl Iterator<Item = Caller> {
        self.messages.iter().filter_map(PendingMessage::caller)
    }
}
