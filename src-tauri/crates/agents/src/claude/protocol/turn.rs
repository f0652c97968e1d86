//! The start and the end of each turn.

use std::mem;

use smoor_core::SessionId;
use smoor_core::agent::{AgentEvent, Choice};
use smoor_core::session::TurnFailure;

use super::frames::{HookResponse, StreamEvent, TurnResult};
use crate::CodecOutput;
use crate::claude::transcript::turn_ended_by_hook;
use crate::common::ansi::strip_ansi;

const TOO_MANY_REQUESTS: u16 = 429;

/// Collects what happens during a turn that decides how the turn's end is reported.
#[derive(Default)]
pub(super) struct TurnTracker {
    /// The model of the current turn.
    model: String,
    /// The message to report if the turn ends because a hook asked for that.
    hook_stop_message: Option<String>,
    /// Whether the model's latest response ended the turn, although Claude Code has yet to say so.
    has_final_reply: bool,
    /// Whether the user has run `/clear`. The new conversation's id comes with the next turn.
    was_cleared: bool,
}

impl TurnTracker {
    pub(super) fn begin(&mut self, id: SessionId, model: String, out: &mut CodecOutput) {
        self.hook_stop_message = None;
        if mem::take(&mut self.was_cleared) {
            out.events.push(AgentEvent::Cleared(id.clone()));
        }
        self.model.clone_from(&model);
        out.events.push(AgentEvent::TurnInfo { id, model });
    }

    pub(super) fn note_conversation_cleared(&mut self) {
        self.was_cleared = true;
    }

    pub(super) fn note_stream_event(&mut self, event: &StreamEvent) {
        let delta = event.delta.as_ref();
        if let Some(reason) = delta.and_then(|delta| delta.stop_reason.as_deref()) {
            self.has_final_reply = reason == "end_turn";
        } else if event.starts_response() {
            self.has_final_reply = false;
        }
    }

    /// Remembers the reason of a hook that asks for the turn to end. The turn's result omits it.
    pub(super) fn note_hook_response(&mut self, hook: &HookResponse) {
        let output = hook.json_output();
        if output["continue"] == false {
            self.hook_stop_message = output["stopReason"]
                .as_str()
                .map(|reason| turn_ended_by_hook(&hook.hook_name, &strip_ansi(reason)));
        }
    }

    /// Reports that Claude Code has fallen back to another model for the rest of the session.
    pub(super) fn switch_model(&mut self, model: String, out: &mut CodecOutput) {
        self.model.clone_from(&model);
        out.events
            .push(AgentEvent::ChoiceApplied(Choice::Model(model)));
    }

    /// Reports that a hook blocked the turn, in Claude Code's own words.
    pub(super) fn block(&mut self, message: String, out: &mut CodecOutput) {
        self.hook_stop_message = None;
        out.events.push(AgentEvent::TurnBlocked(message));
    }

    /// Reports how the turn ended. A process that fails to start also writes a failed result, but
    /// then exits and gives the cause on stderr, so a failure counts only if the process
    /// `is_ready`.
    pub(super) fn end(&mut self, result: TurnResult, is_ready: bool, out: &mut CodecOutput) {
        if let Some(size) = result.model_usage[&self.model]["contextWindow"].as_u64() {
            out.events.push(AgentEvent::ContextSize(size));
        }
        let reason = result.terminal_reason.as_deref().unwrap_or_default();
        if matches!(reason, "hook_stopped" | "stop_hook_prevented") {
            let message = self.hook_stop_message.take();
            let message =
                message.unwrap_or_else(|| "A hook ended the turn without a reason.".to_owned());
            out.events.push(AgentEvent::TurnBlocked(message));
        }
        // After an interrupt just behind the final reply, Claude Code calls the turn aborted even
        // though nothing is missing.
        if mem::take(&mut self.has_final_reply) {
            out.events.push(AgentEvent::TurnCompleted);
        }
        let was_interrupted = reason.starts_with("aborted");
        if result.is_error && is_ready && !was_interrupted {
            out.events.push(failure(result));
        }
    }
}

fn failure(result: TurnResult) -> AgentEvent {
    let causes: Vec<String> = result.result.into_iter().chain(result.errors).collect();
    let message = TurnFailure::describe(&causes.join(" "));
    if result.api_error_status == Some(TOO_MANY_REQUESTS) {
        AgentEvent::LimitReached(message)
    } else {
        AgentEvent::TurnFailed(message)
    }
}
