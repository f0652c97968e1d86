//! Whether a process is in a turn, and the messages and callers that belong to that turn.

use std::collections::VecDeque;
use std::mem;

use crate::Message;
use crate::board::session::PendingMessage;
use crate::board::{Caller, Context};

/// The work that a process is doing.
///
/// A turn counts as running from the moment a message is written to the process, so that the
/// session never looks idle between the write and the agent's first report.
#[derive(Debug, Default)]
pub(crate) struct Turn {
    is_busy: bool,
    background_count: u32,
    /// The messages that were written to the process and are not accepted yet, oldest first.
    unaccepted: VecDeque<PendingMessage>,
    /// The messages that the agent has accepted and not read yet.
    held: Vec<Message>,
    /// The callers that wait for the turn to end or to need the user.
    waiters: Vec<Caller>,
    reply_marker: Vec<String>,
}

impl Turn {
    pub(crate) fn is_running(&self) -> bool {
        self.is_busy || !self.unaccepted.is_empty()
    }

    /// The number of commands and timers that outlive the turn.
    pub(crate) fn background_count(&self) -> u32 {
        self.background_count
    }

    pub(super) fn note_written(&mut self, pending: PendingMessage) {
        self.unaccepted.push_back(pending);
    }

    /// Notes that the agent has accepted the oldest of the user's messages that it had not
    /// acknowledged, and returns that message.
    pub(crate) fn note_accepted(&mut self) -> Option<PendingMessage> {
        self.is_busy = true;
        self.unaccepted.pop_front()
    }

    /// Notes that the agent has rejected the oldest of the user's messages that it had not
    /// acknowledged, and returns that message.
    pub(crate) fn note_rejected(&mut self) -> Option<PendingMessage> {
        self.unaccepted.pop_front()
    }

    pub(crate) fn note_busy(&mut self) {
        self.is_busy = true;
    }

    /// Notes that the agent is idle, and returns whether a turn has thereby ended.
    pub(crate) fn note_idle(&mut self, background_count: u32) -> bool {
        self.background_count = background_count;
        let was_busy = mem::take(&mut self.is_busy);
        was_busy && !self.is_running()
    }

    /// Returns the formerly queued messages that were written to the agent, and that the agent has
    /// not accepted yet. Those messages must stay in the store until it has.
    pub(crate) fn queued_messages(&self) -> impl Iterator<Item = &Message> {
        self.unaccepted
            .iter()
            .filter(|pending| pending.is_queued())
            .map(PendingMessage::message)
    }

    pub(crate) fn held_messages(&self) -> &[Message] {
        &self.held
    }

    pub(crate) fn set_held_messages(&mut self, messages: Vec<Message>) {
        self.held = messages;
    }

    /// The texts by which a proof recognizes the agent's latest reply in the transcript.
    pub(crate) fn reply_marker(&self) -> &[String] {
        &self.reply_marker
    }

    pub(crate) fn set_reply_marker(&mut self, texts: Vec<String>) {
        self.reply_marker = texts;
    }

    pub(crate) fn add_waiter(&mut self, caller: Caller) {
        self.waiters.push(caller);
    }

    /// Answers the callers that wait for the turn to end or to need the user.
    pub(crate) fn release_waiters(&mut self, cx: &mut Context) {
        for caller in self.waiters.drain(..) {
            cx.reply(caller);
        }
    }

    pub(super) fn callers(&self) -> impl Iterator<Item = Caller> {
        let senders = self.unaccepted.iter().filter_map(PendingMessage::caller);
        senders.chain(self.waiters.iter().copied())
    }

    /// Returns what is left of the turn after its process has exited: the messages that the agent
    /// never accepted, those that it accepted but never read, and the callers that wait for the
    /// turn to end.
    pub(super) fn into_parts(self) -> (VecDeque<PendingMessage>, Vec<Message>, Vec<Caller>) {
        (self.unaccepted, self.held, self.waiters)
    }
}
