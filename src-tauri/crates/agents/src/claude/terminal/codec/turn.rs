//! The turns of the main conversation and of its subagents, and what each turn adds to the
//! conversation.

use std::collections::BTreeSet;
use std::mem;

use serde_json::{Value, json};
use smoor_core::activity::ActivityKind;
use smoor_core::agent::AgentEvent;
use smoor_core::notices::Notice;

use super::wire::{Command, Row, TurnEvent};
use crate::CodecOutput;
use crate::claude::protocol::{
    COMPACTION_ACTION, REPLY_ACTION, complete_usage, reply_marker, report_end, report_entries,
    report_start,
};
use crate::claude::transcript::SYNTHETIC_MODEL;
use crate::common::json::string_or_empty;

/// Follows the turns that are running, and interrupts them on request.
#[derive(Default)]
pub(super) struct Turns {
    /// The id of the main conversation's running turn.
    main: Option<String>,
    /// The ids of the subagents that are in a turn. Each is also the id of a background task.
    subagents: BTreeSet<String>,
    is_compacting: bool,
    /// Whether an interrupt is waiting for the turn of a message that has just been submitted.
    is_interrupt_due: bool,
    /// Whether Smoor has aborted the main conversation's turn, and the session has since neither
    /// become idle nor begun another turn.
    is_aborting: bool,
    /// Whether the current response has begun to stream its text.
    is_writing: bool,
    /// Whether the latest model request has had its whole response.
    has_response: bool,
    /// Whether the model's latest response ended the turn.
    has_final_reply: bool,
    /// The uuid of the latest row of a response that is not complete yet.
    unconfirmed_reply: Option<String>,
}

impl Turns {
    pub(super) fn is_main_running(&self) -> bool {
        self.main.is_some()
    }

    /// Whether the model is at work for the session.
    pub(super) fn is_any_running(&self) -> bool {
        self.main.is_some() || !self.subagents.is_empty() || self.is_compacting
    }

    pub(super) fn is_aborting(&self) -> bool {
        self.is_aborting
    }

    /// Notes that the session is idle, so that no interrupt is under way.
    pub(super) fn note_idle(&mut self) {
        self.is_interrupt_due = false;
        self.is_aborting = false;
    }

    pub(super) fn start(&mut self, turn: TurnEvent, out: &mut CodecOutput) {
        if let Some(subagent) = turn.agent_id {
            self.subagents.insert(subagent);
            return;
        }
        self.main = Some(turn.turn_id);
        self.is_aborting = false;
        if mem::take(&mut self.is_interrupt_due) {
            self.interrupt(out);
        }
    }

    pub(super) fn end(&mut self, turn: &TurnEvent, out: &mut CodecOutput) {
        if let Some(subagent) = &turn.agent_id {
            self.subagents.remove(subagent);
        } else if self.main.take_if(|id| *id == turn.turn_id).is_some() {
            self.abandon_reply(out);
            if mem::take(&mut self.has_final_reply) {
                out.events.push(AgentEvent::TurnCompleted);
            }
        }
    }

    /// Ends the main conversation's turn. Without such a turn, the work is that of subagents in the
    /// background, and they are stopped.
    pub(super) fn interrupt(&mut self, out: &mut CodecOutput) {
        match self.main.clone() {
            Some(turn) => {
                self.is_aborting = true;
                Command::Abort { turn }.send(out);
            }
            None => {
                for task in self.subagents.iter().cloned() {
                    Command::StopTask { task }.send(out);
                }
            }
        }
    }

    /// Sets whether to interrupt the main conversation's next turn as soon as it starts.
    pub(super) fn set_interrupt_due(&mut self, is_due: bool) {
        self.is_interrupt_due = is_due;
    }

    pub(super) fn note_request(&mut self, out: &mut CodecOutput) {
        self.end_compaction(out);
        self.has_response = false;
        self.has_final_reply = false;
        out.events.push(AgentEvent::Requesting);
    }

    pub(super) fn note_text(&mut self, text: String, out: &mut CodecOutput) {
        if !mem::replace(&mut self.is_writing, true) {
            report_start(REPLY_ACTION, ActivityKind::Writing, out);
        }
        out.events.push(AgentEvent::TextDelta(text));
    }

    /// Handles the end of a model response, which is the first time that its usage is known.
    pub(super) fn note_response(
        &mut self,
        stop_reason: Option<&str>,
        usage: &Value,
        out: &mut CodecOutput,
    ) {
        self.has_response = stop_reason.is_some();
        self.has_final_reply = stop_reason == Some("end_turn");
        if usage.is_object() {
            let (model, request) = (string_or_empty(&usage["model"]), complete_usage(usage));
            out.events.push(AgentEvent::Usage { model, request });
        }
        self.confirm_reply(out);
    }

    pub(super) fn begin_compaction(&mut self, out: &mut CodecOutput) {
        self.is_compacting = true;
        report_start(COMPACTION_ACTION, ActivityKind::Compacting, out);
    }

    pub(super) fn end_compaction(&mut self, out: &mut CodecOutput) {
        if mem::take(&mut self.is_compacting) {
            report_end(COMPACTION_ACTION, out);
        }
    }

    /// Reports a row of the main conversation.
    pub(super) fn report_row(&mut self, row: &Row, out: &mut CodecOutput) {
        match (row.door.as_str(), row.message["name"].as_str()) {
            ("response", _) => {
                self.is_writing = false;
                report_end(REPLY_ACTION, out);
                report_message(row, out);
                if row.origin.model.as_deref() != Some(SYNTHETIC_MODEL) {
                    self.unconfirmed_reply = Some(row.uuid.clone());
                    self.confirm_reply(out);
                }
            }
            ("prompt" | "tool-result", None) => report_message(row, out),
            ("notice", Some("api_error")) => {
                self.abandon_reply(out);
                let notice = Notice::retry("The request failed, and is being tried again.");
                out.events.push(AgentEvent::Notice(notice));
            }
            ("compaction", Some("compact_boundary")) => {
                self.end_compaction(out);
                out.events.push(AgentEvent::Compacted);
                out.events.push(AgentEvent::TranscriptOnly);
            }
            ("command" | "note" | "delivery", _)
            | (_, Some("queued_command" | "informational")) => {
                out.events.push(AgentEvent::TranscriptOnly);
            }
            _ => {}
        }
    }

    /// Gives the proof the latest reply once its response is complete. A reply that was cut short
    /// is not always written to the transcript.
    fn confirm_reply(&mut self, out: &mut CodecOutput) {
        if let Some(uuid) = self.unconfirmed_reply.take_if(|_| self.has_response) {
            out.events.push(reply_marker(&uuid));
        }
    }

    fn abandon_reply(&mut self, out: &mut CodecOutput) {
        self.unconfirmed_reply = None;
        if mem::take(&mut self.is_writing) {
            report_end(REPLY_ACTION, out);
            out.events.push(AgentEvent::ReplyAborted);
        }
    }
}

/// Reports a step that the model has added to its to-do list, from the result of its tool call.
pub(super) fn report_added_step(result: &Value, out: &mut CodecOutput) {
    let record = json!({"type": "user", "toolUseResult": result});
    report_entries(&record.to_string(), out);
}

/// Reports the entries and the activity of a message, as its record in the transcript will have
/// them.
fn report_message(row: &Row, out: &mut CodecOutput) {
    let record = json!({
        "type": row.message["type"],
        "uuid": row.uuid,
        "isMeta": row.message["isMeta"],
        "message": {"model": row.origin.model, "content": row.message["content"]},
    });
    report_entries(&record.to_string(), out);
}
