//! The `stream-json` protocol of a hosted Claude Code.

mod frames;
mod prompts;

use std::collections::HashMap;
use std::mem;

use serde_json::{Value, json};
use smoor_core::Refusal;
use smoor_core::agent::{AgentCommand, AgentEvent, Opening};
use smoor_core::conversation::{Entry, Role};
use uuid::Uuid;

use self::frames::{Frame, Request, Response, Status, System, ToolRequest, TurnResult};
use super::NAME;
use super::transcript::{Record, entries, entry_id};
use crate::{Codec, Translation, json};

#[derive(Default)]
pub(super) struct Protocol {
    ready: bool,
    /// The user has not agreed to any timers that come back with the conversation.
    refuses_timers: bool,
    /// Those that it has not finished with, oldest first.
    messages: Vec<Message>,
    /// The request by which the outcome of a `/model` is being asked for.
    model_request: Option<String>,
    prompts: HashMap<String, ToolRequest>,
    /// After a `/clear`, the new conversation's id comes with the next `init`.
    cleared: bool,
}

struct Message {
    uuid: String,
    text: String,
    /// As Claude Code last reported it.
    state: Option<String>,
}

impl Codec for Protocol {
    fn open(&mut self, _: u32, out: &mut Translation) {
        ask_for_status(out);
    }

    fn encode(&mut self, command: AgentCommand, out: &mut Translation) {
        match command {
            AgentCommand::Send(text) => {
                let uuid = Uuid::new_v4().to_string();
                let message = json!({"role": "user", "content": text});
                write(json!({"type": "user", "uuid": uuid, "parent_tool_use_id": null, "message": message}), out);
                self.messages.push(Message { uuid, text, state: None });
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
            Frame::ControlResponse { response } if self.model_request == Some(response.request_id.clone()) => {
                self.model_request = None;
                let model = response.response.as_ref().and_then(|usage| usage["model"].as_str());
                out.events.extend(model.map(|model| AgentEvent::ModelChosen(model.to_owned())));
                ask_for_status(out);
            }
            Frame::ControlResponse { response } => out.events.extend(self.status(response)),
            Frame::StreamEvent { .. } | Frame::Assistant { .. } | Frame::User { .. } | Frame::Other => {}
        }
    }
}

impl Protocol {
    pub(super) fn new(opening: Opening) -> Self {
        Self { refuses_timers: opening == Opening::Resume { may_start_work: false }, ..Self::default() }
    }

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
                out.events.push(AgentEvent::Said(Entry { id: entry_id(&uuid, 0), role: Role::Notice, text, at: None }));
            }
            System::Other => {}
        }
    }

    fn message_moved(&mut self, uuid: &str, state: &str, out: &mut Translation) {
        let Some(index) = self.messages.iter().position(|message| message.uuid == uuid) else { return };
        let message = &mut self.messages[index];
        if message.state.replace(state.to_owned()).is_none() {
            let entry = Entry { id: entry_id(uuid, 0), role: Role::User, text: message.text.clone(), at: None };
            out.events.extend([AgentEvent::Accepted, AgentEvent::Said(entry)]);
        }
        if !matches!(state, "queued" | "started") {
            if self.messages.remove(index).text.trim_start().starts_with("/model") {
                // Nothing else names the model, and with this detail it costs nothing.
                self.model_request = Some(ask(json!({"subtype": "get_context_usage", "detail": "summary"}), out));
            }
            ask_for_status(out);
        }
        let queued = self.messages.iter().filter(|message| message.state.as_deref() == Some("queued"));
        out.events.push(AgentEvent::Holding(queued.map(|message| message.text.clone()).collect()));
    }

    fn turn_ended(&self, TurnResult { is_error, result, errors }: TurnResult, out: &mut Translation) {
        // A failed start writes a result too, but then the process exits and says why on stderr.
        if is_error && self.ready {
            let words = result.into_iter().chain(errors).collect::<Vec<_>>().join(" ");
            out.events.push(AgentEvent::TurnFailed(format!("The turn failed. {words}").trim_end().to_owned()));
        }
    }

    fn status(&mut self, Response { response, error, .. }: Response) -> Vec<AgentEvent> {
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
            if self.refuses_timers && status.work_in_flight.session_crons > 0 {
                let work = vec!["a scheduled prompt".to_owned()];
                return vec![AgentEvent::Unusable(Refusal::WouldStartWork { work })];
            }
            events.push(AgentEvent::Ready { pid: status.pid });
        }
        if status.session_state == "idle" && self.messages.is_empty() && self.model_request.is_none() {
            let work = status.work_in_flight;
            events.push(AgentEvent::Quiet { background: work.background_tasks.saturating_add(work.session_crons) });
        }
        events
    }
}

/// `initialize` can be repeated, and costs nothing.
fn ask_for_status(out: &mut Translation) {
    ask(json!({"subtype": "initialize"}), out);
}

/// Returns the id that the answer will carry.
fn ask(request: Value, out: &mut Translation) -> String {
    let request_id = Uuid::new_v4().to_string();
    write(json!({"type": "control_request", "request_id": request_id, "request": request}), out);
    request_id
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
