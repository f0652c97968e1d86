//! Tracks the turns of the session's own thread.
//!
//! Codex reports a turn in two ways that can arrive in either order: in its reply to the message
//! that started the turn, and in notifications. A short turn can even end before that reply.

use std::mem;

use serde_json::Value;
use smoor_core::agent::AgentEvent;
use smoor_core::notices::Notice;
use smoor_core::{Message, Refusal};

use super::client::{RequestPurpose, ThreadClient};
use super::message::MessageKind;
use super::notices::{self, HookResult};
use super::rpc::RpcResult;
use crate::CodecOutput;
use crate::common::json::{str_or_empty, string_or_empty};

/// Whether a turn is running or about to start, and what has to be reported when the turn ends.
#[derive(Default)]
pub(super) struct TurnState {
    /// The id of the running turn.
    running: Option<String>,
    /// The id of the latest turn that has ended in this process.
    last_ended: Option<String>,
    /// The number of messages that Codex has neither accepted nor rejected yet.
    unanswered_messages: usize,
    /// Whether a compaction was requested and has not ended. Codex's reply names no turn for it.
    is_compacting: bool,
    /// Whether the user asked for an interrupt before Codex had given the turn an id, so that the
    /// interrupt has yet to be sent.
    has_deferred_interrupt: bool,
    /// The messages that were sent during the running turn, and that the model has not read yet.
    unread_messages: Vec<Message>,
    /// The reason given by a hook that has blocked the running turn, unless the turn has continued.
    hook_block: Option<String>,
}

impl TurnState {
    pub(super) fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Whether no turn is running and none has been requested.
    pub(super) fn is_idle(&self) -> bool {
        !self.is_running() && !self.is_compacting && self.unanswered_messages == 0
    }

    /// Whether `turn` is the id of the running turn, and that turn is not a compaction.
    pub(super) fn is_conversation_turn(&self, turn: Option<&str>) -> bool {
        self.running.as_deref() == turn && !self.is_compacting
    }

    pub(super) fn last_ended(&self) -> Option<&str> {
        self.last_ended.as_deref()
    }

    /// Notes that the thread was rewound, so that another turn is now its latest.
    pub(super) fn forget_last_ended(&mut self) {
        self.last_ended = None;
    }

    /// Forgets the turns of a thread that the session is leaving. Returns the id of the running turn.
    pub(super) fn leave(&mut self) -> Option<String> {
        let next = Self {
            unanswered_messages: self.unanswered_messages,
            ..Self::default()
        };
        mem::replace(self, next).running
    }

    /// Whether an interrupt has to be repeated once Codex has accepted the pending message.
    pub(super) fn has_deferred_interrupt(&self) -> bool {
        self.has_deferred_interrupt
    }

    /// Records that a user's message is being sent to Codex, and returns the tag by which the reply
    /// to that request is recognized.
    pub(super) fn begin_send(&mut self, message: &Message, kind: &MessageKind) -> RequestPurpose {
        let steering = (!self.is_idle()).then(|| message.clone());
        self.unanswered_messages += 1;
        self.is_compacting |= *kind == MessageKind::Compact;
        RequestPurpose::Message { steering }
    }

    /// Handles Codex's reply to a message. `steering` is the message, if a turn was running.
    pub(super) fn on_message_reply(
        &mut self,
        steering: Option<Message>,
        result: &RpcResult,
        out: &mut CodecOutput,
    ) {
        self.unanswered_messages -= 1;
        let reply = match result {
            Ok(reply) => reply,
            Err(cause) => {
                self.is_compacting = false;
                let refusal = Refusal::AgentRefused {
                    cause: cause.clone(),
                };
                out.events.push(AgentEvent::Rejected(refusal));
                return;
            }
        };
        if let Some(turn) = reply["turn"]["id"].as_str()
            && self.last_ended() != Some(turn)
        {
            if self.running.as_deref() == Some(turn) {
                self.unread_messages.extend(steering);
            }
            self.running = Some(turn.to_owned());
        }
        out.events.push(AgentEvent::Accepted);
        self.report_unread(out);
    }

    pub(super) fn interrupt(&mut self, client: &mut ThreadClient, out: &mut CodecOutput) {
        if let Some(turn) = &self.running {
            let thread = client.thread().clone();
            client.interrupt_turn(thread.as_str(), turn, out);
        }
        self.has_deferred_interrupt = self.unanswered_messages > 0;
    }

    pub(super) fn on_started(&mut self, turn: String) {
        self.running = Some(turn);
    }

    /// Reports how the turn ended, and returns to the user any messages that the model never read.
    pub(super) fn on_completed(&mut self, turn: &Value, out: &mut CodecOutput) {
        let id = string_or_empty(&turn["id"]);
        self.running = None;
        self.last_ended = Some(id.clone());
        self.is_compacting = false;
        out.events.extend(
            self.unread_messages
                .drain(..)
                .map(AgentEvent::MessageReturned),
        );
        self.report_unread(out);
        out.events.push(AgentEvent::ReplyAborted);
        match str_or_empty(&turn["status"]) {
            "completed" => {
                // The rollout has the reply once it has this turn's `task_complete` event.
                let marker = vec!["\"task_complete\"".to_owned(), id];
                out.events.push(AgentEvent::ReplyMarker(marker));
                out.events.push(AgentEvent::TurnCompleted);
            }
            "failed" => out.events.push(notices::turn_failure(&turn["error"])),
            _ => {}
        }
        if let Some(reason) = self.hook_block.take() {
            out.events.push(AgentEvent::TurnBlocked(reason));
        }
    }

    /// Handles a `userMessage` item, which shows that the model has read that message.
    pub(super) fn on_message_read(&mut self, item: &Value, out: &mut CodecOutput) {
        // When a message steers a turn, Codex drops the unfinished reply without saying so.
        out.events.push(AgentEvent::ReplyAborted);
        // A message of only images has no text part, even if the user typed some white space.
        let text = str_or_empty(&item["content"][0]["text"]).trim();
        if let Some(index) = self
            .unread_messages
            .iter()
            .position(|unread| unread.text.trim() == text)
        {
            self.unread_messages.remove(index);
            self.report_unread(out);
        }
    }

    /// Handles the start of the model's reply. If a hook had blocked something earlier in the turn,
    /// the reply shows that the hook blocked only a part of the turn, such as a message sent during
    /// it.
    pub(super) fn on_reply_started(&mut self, out: &mut CodecOutput) {
        if let Some(reason) = self.hook_block.take() {
            out.events.push(AgentEvent::Notice(Notice::warning(reason)));
        }
    }

    /// Shows a hook's result. If the hook blocked the session's own turn, its reason is held back
    /// until it is clear whether that turn continues.
    pub(super) fn on_hook_completed(
        &mut self,
        result: HookResult,
        is_own_thread: bool,
        out: &mut CodecOutput,
    ) {
        let notice = match result {
            HookResult::Silent => None,
            HookResult::Message(notice) => Some(notice),
            HookResult::Block(reason) if is_own_thread && !self.is_idle() => {
                let earlier_reason = self.hook_block.replace(reason);
                earlier_reason.map(Notice::warning)
            }
            HookResult::Block(reason) => Some(Notice::warning(reason)),
        };
        out.events.extend(notice.map(AgentEvent::Notice));
    }

    fn report_unread(&self, out: &mut CodecOutput) {
        out.events
            .push(AgentEvent::UnsavedMessages(self.unread_messages.clone()));
    }
}
