//! The `stream-json` protocol of a hosted Claude Code.

mod frames;
mod prompts;

use std::collections::HashMap;
use std::mem;

use serde_json::{Value, json};
use smoor_core::Refusal;
use smoor_core::agent::{AgentCommand, AgentEvent};
use smoor_core::conversation::{Entry, Role};
use uuid::Uuid;

use self::frames::{Frame, Request, Response, Status, System, ToolRequest, TurnResult};
use super::NAME;
use super::transcript::{Record, entries, entry_id};
use crate::{Codec, Translation, json};

#[derive(Default)]
pub(super) struct Protocol {
    ready: bool,
    /// By uuid, the messages that it has not finished with. The text is kept until it accepts one.
    messages: HashMap<String, Option<String>>,
    prompts: HashMap<String, ToolRequest>,
    /// After a `/clear`, the new conversation's id comes with the next `init`.
    cleared: bool,
}

impl Codec for Protocol {
    fn open(&mut self, out: &mut Translation) {
        ask_for_status(out);
    }

    fn encode(&mut self, command: AgentCommand, out: &mut Translation) {
        match command {
            AgentCommand::Send(text) => {
                let uuid = Uuid::new_v4().to_string();
                let message = json!({"role": "user", "content": text});
                write(json!({"type": "user", "uuid": uuid, "parent_tool_use_id": null, "message": message}), out);
                self.messages.insert(uuid, Some(text));
            }
            AgentCommand::Answer { prompt, answer } => {
                if let Some(request) = self.prompts.remove(&prompt) {
                    respond(
                        json!({"subtype": "success", "request_id": prompt, "response": request.decision(answer)}),
                        out,
                    );
                }
            }
        }
    }

    /// Lines of a kind that Smoor does not know are passed over: each version adds some.
    fn decode(&mut self, line: &[u8], out: &mut Translation) {
        let line = json::text(line);
        let Ok(frame) = serde_json::from_str(&line) else { return };
        match frame {
            Frame::System(system) => self.system(system, &line, out),
            Frame::CommandLifecycle { command_uuid, state } => self.message_moved(&command_uuid, &state, out),
            Frame::StreamEvent { parent_tool_use_id: None, event } => {
                out.events.extend(event.delta.and_then(|delta| delta.text).map(AgentEvent::Streamed));
            }
            Frame::Assistant { parent_tool_use_id: None } | Frame::User { parent_tool_use_id: None } => say(&line, out),
            Frame::Result(result) => self.turn_ended(result, out),
            Frame::ConversationReset => self.cleared = true,
            Frame::ControlRequest { request_id, request: Request::CanUseTool(request) } => {
                out.events.push(AgentEvent::Asked(request.prompt(request_id.clone())));
                self.prompts.insert(request_id, request);
            }
            // Left unanswered, the turn would wait for ever.
            Frame::ControlRequest { request_id, request: Request::Other } => {
                respond(json!({"subtype": "error", "request_id": request_id, "error": "Smoor cannot do this"}), out);
            }
            Frame::ControlCancelRequest { request_id } => {
                self.prompts.remove(&request_id);
                out.events.push(AgentEvent::Withdrawn { prompt: request_id });
            }
            Frame::ControlResponse { response } => out.events.extend(self.status(response)),
            Frame::StreamEvent { .. } | Frame::Assistant { .. } | Frame::User { .. } | Frame::Other => {}
        }
    }
}

impl Protocol {
    fn system(&mut self, system: System, line: &str, out: &mut Translation) {
        match system {
            System::Init { session_id, model } => {
                if mem::take(&mut self.cleared) {
                    out.events.push(AgentEvent::Cleared(session_id.clone()));
                }
                out.events.push(AgentEvent::Speaking { id: session_id, model });
            }
            System::Status { permission_mode } => out.events.extend(permission_mode.map(AgentEvent::PermissionMode)),
            // "Idle" says nothing of background commands and timers, but the status does.
            System::SessionStateChanged { state } if state == "idle" => ask_for_status(out),
            System::SessionStateChanged { .. } => out.events.push(AgentEvent::Busy),
            System::BackgroundTasksChanged => ask_for_status(out),
            System::CompactBoundary => say(line, out),
            System::ApiRetry { uuid, attempt, max_retries, error } => {
                let text = format!("The request failed ({error}). Retry {attempt} of {max_retries}.");
                out.events.push(AgentEvent::Said(Entry { id: entry_id(&uuid, 0), role: Role::Notice, text }));
            }
            System::Other => {}
        }
    }

    fn message_moved(&mut self, uuid: &str, state: &str, out: &mut Translation) {
        if let Some(text) = self.messages.get_mut(uuid).and_then(Option::take) {
            out.events.push(AgentEvent::Accepted);
            out.events.push(AgentEvent::Said(Entry { id: entry_id(uuid, 0), role: Role::User, text }));
        }
        if !matches!(state, "queued" | "started") && self.messages.remove(uuid).is_some() {
            ask_for_status(out);
        }
    }

    fn turn_ended(&self, TurnResult { is_error, result, errors }: TurnResult, out: &mut Translation) {
        // A failed start writes a result too, but then the process exits and says why on stderr.
        if is_error && self.ready {
            let words = result.into_iter().chain(errors).collect::<Vec<_>>().join(" ");
            out.events.push(AgentEvent::TurnFailed(format!("The turn failed. {words}").trim_end().to_owned()));
        }
    }

    fn status(&mut self, Response { response, error }: Response) -> Vec<AgentEvent> {
        let status = match response.map(serde_json::from_value::<Status>) {
            Some(Ok(status)) => status,
            Some(Err(_)) | None => {
                let cause = error.unwrap_or_else(|| format!("this {NAME} is too old for Smoor (run `claude update`)"));
                return vec![AgentEvent::Unusable(Refusal::AgentRefused { cause })];
            }
        };
        let mut events = Vec::new();
        if !mem::replace(&mut self.ready, true) {
            if status.account.is_signed_out() {
                let advice = "Run `claude auth login` in a terminal, then try again.".to_owned();
                return vec![AgentEvent::Unusable(Refusal::NotSignedIn { agent: NAME.to_owned(), advice })];
            }
            events.push(AgentEvent::Ready { pid: status.pid });
        }
        if status.session_state == "idle" && self.messages.is_empty() {
            let work = status.work_in_flight;
            events.push(AgentEvent::Quiet { background: work.background_tasks.saturating_add(work.session_crons) });
        }
        events
    }
}

/// `initialize` can be repeated, and costs nothing.
fn ask_for_status(out: &mut Translation) {
    let request_id = Uuid::new_v4().to_string();
    write(json!({"type": "control_request", "request_id": request_id, "request": {"subtype": "initialize"}}), out);
}

fn respond(response: Value, out: &mut Translation) {
    write(json!({"type": "control_response", "response": response}), out);
}

fn write(frame: Value, out: &mut Translation) {
    out.lines.push(frame.to_string());
}

fn say(line: &str, out: &mut Translation) {
    out.events.extend(Record::parse(line).iter().flat_map(entries).map(AgentEvent::Said));
}
