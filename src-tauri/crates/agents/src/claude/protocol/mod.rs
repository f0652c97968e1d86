//! The `stream-json` protocol of a hosted Claude Code.

mod caching;
#[cfg(test)]
mod coverage;
mod frames;
mod grants;
mod notices;
mod offers;
mod prompts;
mod settings;
mod startup;
mod tasks;

use std::collections::HashMap;
use std::mem;

use serde_json::{Value, json};
use smoor_core::agent::{AgentCommand, AgentEvent, Choice, Permissions};
use smoor_core::conversation::{Entry, Role};
use smoor_core::notices::Notice;
use smoor_core::tasks::TaskEvent;
use smoor_core::usage::UsageRecord;
use smoor_core::{Message, Refusal};
use uuid::Uuid;

pub(super) use self::startup::Setup;

use self::frames::{Frame, Response, Status, System, TurnResult};
use self::prompts::OpenPrompt;
use self::startup::Phase;
use self::tasks::Tasks;
use super::NAME;
use super::transcript::{Record, SYNTHETIC_MODEL, entries, entry_id};
use crate::common::json;
use crate::{Codec, CodecOutput};

const TOO_MANY_REQUESTS: u16 = 429;

#[derive(Default)]
pub(super) struct Protocol {
    setup: Setup,
    phase: Phase,
    /// What was last reported to be in force.
    permissions: Option<Permissions>,
    /// The settings turn the sandbox on.
    wants_sandbox: bool,
    has_sandbox: bool,
    /// The models and commands have been reported, and have not changed since.
    has_offered: bool,
    /// The reason of the hook that has asked for the running turn to end.
    hook_stop_reason: Option<String>,
    /// The model's latest response ended its turn, although Claude Code has yet to report that.
    has_final_reply: bool,
    /// Those that it has not finished with, oldest first.
    messages: Vec<Sent>,
    /// Smoor's own, by their ids.
    requests: HashMap<String, Purpose>,
    tasks: Tasks,
    prompts: HashMap<String, OpenPrompt>,
    /// After a `/clear`, the new conversation's id comes with the next `init`.
    cleared: bool,
    /// Of the running turn.
    model: String,
    /// The conversation's latest, with its model.
    request: Option<(String, UsageRecord)>,
    ping: Option<caching::Flight>,
}

#[derive(PartialEq)]
enum Purpose {
    Status,
    Probe,
    Settings,
    Servers,
    Choose(Choice),
    /// The outcome of a `/model`, and of an `/effort`.
    Model,
    Effort,
    Output(String),
    Interrupt,
    StopTask(String),
    Ping(u64, caching::Step),
}

struct Sent {
    uuid: String,
    text: String,
    /// As Claude Code last reported it.
    state: Option<String>,
    /// Until then it would end with the process.
    is_recorded: bool,
}

impl Sent {
    fn record(&mut self, out: &mut CodecOutput) {
        if !mem::replace(&mut self.is_recorded, true) {
            out.events.push(AgentEvent::Entry(Entry::new(
                entry_id(&self.uuid, 0),
                Role::User,
                self.text.clone(),
            )));
        }
    }
}

impl Codec for Protocol {
    fn open(&mut self, _: u32, out: &mut CodecOutput) {
        self.ask(Purpose::Settings, out);
        self.ask(Purpose::Status, out);
    }

    fn encode(&mut self, command: AgentCommand, out: &mut CodecOutput) {
        match command {
            AgentCommand::Send(message) => {
                let uuid = Uuid::new_v4().to_string();
                let (text, message) = (
                    message.display_text(),
                    json!({"role": "user", "content": content(&message)}),
                );
                write(
                    json!({"type": "user", "uuid": uuid, "parent_tool_use_id": null, "message": message}),
                    out,
                );
                self.messages.push(Sent {
                    uuid,
                    text,
                    state: None,
                    is_recorded: false,
                });
            }
            AgentCommand::Choose(choice) => self.ask(Purpose::Choose(choice), out),
            AgentCommand::Interrupt => self.ask(Purpose::Interrupt, out),
            AgentCommand::StopTask(task) => self.ask(Purpose::StopTask(task), out),
            AgentCommand::Ping(number) => self.ping(number, out),
            AgentCommand::CancelPing(number) => self.cancel_ping(number, out),
            AgentCommand::Probe => {
                let outputs: Vec<Purpose> =
                    self.tasks.running().cloned().map(Purpose::Output).collect();
                outputs
                    .into_iter()
                    .chain([Purpose::Probe])
                    .for_each(|purpose| self.ask(purpose, out));
            }
            AgentCommand::Answer { prompt, answer } => {
                if let Some(open) = self.prompts.remove(&prompt) {
                    respond(
                        json!({"subtype": "success", "request_id": prompt, "response": open.response(answer)}),
                        out,
                    );
                }
            }
        }
    }

    /// Lines of a kind that Smoor does not know are passed over: each version adds some.
    fn decode(&mut self, line: &[u8], out: &mut CodecOutput) {
        let line = json::sanitize(line);
        let Ok(frame) = serde_json::from_str(&line) else {
            return;
        };
        out.is_control_reply = matches!(
            frame,
            Frame::ControlResponse { .. } | Frame::System(System::BackgroundTasksChanged { .. })
        );
        if let Some(ping) = &mut self.ping {
            ping.is_shared |= matches!(frame, Frame::StreamEvent { .. } | Frame::Assistant { .. });
        }
        match frame {
            Frame::System(system) => self.system(system, &line, out),
            Frame::CommandLifecycle {
                command_uuid,
                state,
            } => self.message_moved(&command_uuid, &state, out),
            Frame::StreamEvent {
                parent_tool_use_id: None,
                event,
            } => {
                self.note_usage(&event, out);
                match event
                    .delta
                    .as_ref()
                    .and_then(|delta| delta.stop_reason.as_deref())
                {
                    Some(reason) => self.has_final_reply = reason == "end_turn",
                    None => self.has_final_reply &= !event.message.is_object(),
                }
                out.events.extend(
                    event
                        .delta
                        .and_then(|delta| delta.text)
                        .map(AgentEvent::TextDelta),
                );
            }
            Frame::Assistant {
                parent_tool_use_id,
                uuid,
                aborted,
                message,
            } => {
                self.tasks.note_calls(&message);
                if parent_tool_use_id.is_none() {
                    say(&line, out);
                    // What Claude Code says in the model's name need not go into the transcript.
                    let uuid = uuid.filter(|_| !aborted && message["model"] != SYNTHETIC_MODEL);
                    out.events.extend(
                        uuid.map(|uuid| {
                            AgentEvent::ReplyMarker(vec![format!("\"uuid\":\"{uuid}\"")])
                        }),
                    );
                }
            }
            Frame::User {
                parent_tool_use_id: None,
            } => say(&line, out),
            Frame::Result(result) => self.turn_ended(result, out),
            Frame::RateLimitEvent { rate_limit_info } => {
                out.events
                    .extend(offers::usage_window(&rate_limit_info).map(AgentEvent::UsageWindow));
                out.events
                    .extend(offers::is_in_overage(&rate_limit_info).map(AgentEvent::Overage));
            }
            Frame::ConversationReset => self.cleared = true,
            Frame::AuthStatus {
                error: Some(error), ..
            } => notices::warn(&format!("Signing in failed. {error}"), out),
            Frame::AuthStatus { output, .. } => notices::inform(&output.join("\n"), out),
            Frame::ActiveGoal { value } => {
                if let Some(condition) = value["condition"].as_str() {
                    notices::inform(&format!("Working towards the goal: {condition}"), out);
                }
            }
            Frame::ControlRequest {
                request_id,
                request,
            } => self.serve_request(request_id, &request, out),
            Frame::ControlCancelRequest { request_id } => {
                self.prompts.remove(&request_id);
                out.events
                    .push(AgentEvent::PromptWithdrawn { prompt: request_id });
            }
            Frame::ControlResponse { response } => self.answered(response, out),
            Frame::StreamEvent { .. } | Frame::User { .. } | Frame::Other => {}
        }
    }
}

impl Protocol {
    pub(super) fn new(setup: Setup) -> Self {
        Self {
            setup,
            ..Self::default()
        }
    }

    fn system(&mut self, system: System, line: &str, out: &mut CodecOutput) {
        match system {
            System::Init {
                session_id,
                model,
                mcp_servers,
                plugin_errors,
            } => {
                self.hook_stop_reason = None;
                notices::plugin_errors(&plugin_errors, out);
                // Claude Code says nothing when a settings file breaks while it runs, nor why a server failed.
                self.ask(Purpose::Settings, out);
                if json::array_or_empty(&mcp_servers)
                    .iter()
                    .any(|server| server["status"] != "connected")
                {
                    self.ask(Purpose::Servers, out);
                }
                if mem::take(&mut self.cleared) {
                    out.events.push(AgentEvent::Cleared(session_id.clone()));
                }
                self.model.clone_from(&model);
                out.events.push(AgentEvent::TurnInfo {
                    id: session_id,
                    model,
                });
            }
            System::ControlRequestProgress {
                request_id,
                status,
                error_status,
            } if status == "api_retry" => {
                self.ping_is_retried(&request_id, error_status, out);
            }
            System::Status {
                permission_mode,
                status,
                compact_error,
            } => {
                if status.as_deref() == Some("requesting") {
                    self.note_recorded(out);
                    out.events.push(AgentEvent::Requesting);
                }
                if let Some(error) = compact_error {
                    notices::warn(
                        &format!("The conversation could not be compacted. {error}"),
                        out,
                    );
                }
                // The mode that the process starts in is no choice, but any change of it is.
                if let Some(mode) =
                    permission_mode.filter(|mode| self.mode().is_some_and(|former| former != mode))
                {
                    self.change_mode(mode, out);
                }
            }
            // "Idle" says nothing of background commands and timers, but the status does.
            System::SessionStateChanged { state } if state == "idle" => {
                for purpose in [Purpose::Settings, Purpose::Servers, Purpose::Status] {
                    self.ask(purpose, out);
                }
            }
            System::SessionStateChanged { .. } => out.events.push(AgentEvent::Busy),
            System::BackgroundTasksChanged { tasks } => {
                if let Some(events) = self.tasks.list(tasks) {
                    out.events.extend(events);
                    self.ask(Purpose::Status, out);
                }
            }
            System::TaskStarted {
                task_id,
                tool_use_id,
            } => out.events.extend(self.tasks.start(task_id, tool_use_id)),
            System::TaskNotification { task_id, status } => {
                self.ask(Purpose::Output(task_id.clone()), out);
                out.events.push(self.tasks.end(task_id, &status));
            }
            System::CompactBoundary => {
                out.events.push(AgentEvent::Compacted);
                say(line, out);
            }
            System::CommandsChanged => {
                self.has_offered = false;
                self.ask(Purpose::Status, out);
            }
            System::ApiRetry {
                attempt,
                max_retries,
                error,
            } => {
                let text =
                    format!("The request failed ({error}). Retry {attempt} of {max_retries}.");
                out.events.extend([
                    AgentEvent::ReplyAborted,
                    AgentEvent::Notice(Notice::retry(text)),
                ]);
            }
            System::ControlRequestProgress { .. } => {}
            System::Other => {
                if let Ok(report) = serde_json::from_str(line) {
                    self.report(report, out);
                }
            }
        }
    }

    fn message_moved(&mut self, uuid: &str, state: &str, out: &mut CodecOutput) {
        let Some(index) = self
            .messages
            .iter()
            .position(|message| message.uuid == uuid)
        else {
            return;
        };
        let message = &mut self.messages[index];
        let before = message.state.replace(state.to_owned());
        out.events
            .extend(before.is_none().then_some(AgentEvent::Accepted));
        if before.as_deref() != Some("started") && !matches!(state, "queued" | "cancelled") {
            out.events.extend(
                caching::may_change_prefix(&message.text).then_some(AgentEvent::PrefixChanged),
            );
        }
        let is_over = !matches!(state, "queued" | "started");
        let was_begun =
            state != "queued" && (state != "cancelled" || before.as_deref() == Some("started"));
        // A command may make no request.
        if was_begun && (is_over || message.text.trim_start().starts_with('/')) {
            message.record(out);
        }
        if is_over {
            let Sent { text, .. } = self.messages.remove(index);
            if !was_begun {
                out.events.push(AgentEvent::MessageReturned(text));
            } else if text.trim_start().starts_with("/model") {
                self.ask(Purpose::Model, out);
            } else if text.trim_start().starts_with("/effort") {
                self.ask(Purpose::Effort, out);
            }
            self.ask(Purpose::Status, out);
        }
        out.events.push(self.holding());
    }

    /// A message that has started is in the transcript only by the time of the next request.
    fn note_recorded(&mut self, out: &mut CodecOutput) {
        let is_pending = |message: &&mut Sent| {
            message.state.as_deref() == Some("started") && !message.is_recorded
        };
        let pending = Vec::from_iter(self.messages.iter_mut().filter(is_pending));
        if !pending.is_empty() {
            pending.into_iter().for_each(|message| message.record(out));
            out.events.push(self.holding());
        }
    }

    fn holding(&self) -> AgentEvent {
        let held = self
            .messages
            .iter()
            .filter(|message| message.state.is_some() && !message.is_recorded);
        AgentEvent::UnsavedMessages(held.map(|message| message.text.clone()).collect())
    }

    fn turn_ended(&mut self, turn: TurnResult, out: &mut CodecOutput) {
        out.events.extend(
            turn.by_model[&self.model]["contextWindow"]
                .as_u64()
                .map(AgentEvent::ContextSize),
        );
        if matches!(
            turn.terminal_reason.as_deref(),
            Some("hook_stopped" | "stop_hook_prevented")
        ) {
            let reason = self
                .hook_stop_reason
                .take()
                .unwrap_or_else(|| "It gave no reason.".to_owned());
            out.events.push(AgentEvent::TurnBlocked(format!(
                "A hook ended the turn: {reason}"
            )));
        }
        // An interrupt just after the final reply makes Claude Code call the turn aborted, though nothing is missing.
        if mem::take(&mut self.has_final_reply) {
            out.events.push(AgentEvent::TurnCompleted);
        }
        let was_interrupted = turn
            .terminal_reason
            .is_some_and(|reason| reason.starts_with("aborted"));
        // A failed start writes a result too, but then the process exits and says why on stderr.
        if turn.is_error && self.phase == Phase::Ready && !was_interrupted {
            let words = turn
                .result
                .into_iter()
                .chain(turn.errors)
                .collect::<Vec<_>>()
                .join(" ");
            let words = format!("The turn failed. {words}").trim_end().to_owned();
            let is_limit = turn.api_error_status == Some(TOO_MANY_REQUESTS);
            out.events.push(if is_limit {
                AgentEvent::LimitReached(words)
            } else {
                AgentEvent::TurnFailed(words)
            });
        }
    }

    fn answered(&mut self, reply: Response, out: &mut CodecOutput) {
        let purpose = self.requests.remove(&reply.request_id);
        if let Some(Purpose::Ping(number, step)) = purpose {
            return self.ping_moved(number, step, reply, out);
        }
        let Response {
            response, error, ..
        } = reply;
        let text = |name: &str| Some(response.as_ref()?[name].as_str()?.to_owned());
        match purpose {
            Some(Purpose::Choose(choice)) => match error {
                Some(cause) => out.events.push(AgentEvent::ChoiceRejected(choice, cause)),
                None => {
                    if let Choice::Mode(mode) = &choice {
                        self.note_permissions(text("mode").unwrap_or_else(|| mode.clone()), out);
                    }
                    out.events.push(AgentEvent::ChoiceApplied(choice));
                }
            },
            Some(Purpose::Settings) => self.check_settings(response.as_ref(), out),
            Some(Purpose::Servers) => notices::servers(&response.unwrap_or_default(), out),
            Some(purpose @ (Purpose::Model | Purpose::Effort)) => {
                let effort = response
                    .as_ref()
                    .and_then(|it| it["applied"]["effort"].as_str().map(str::to_owned));
                let choice = if purpose == Purpose::Model {
                    text("model").map(Choice::Model)
                } else {
                    effort.map(Choice::Effort)
                };
                out.events.extend(choice.map(AgentEvent::ChoiceApplied));
                self.ask(Purpose::Status, out);
            }
            Some(Purpose::Output(id)) => {
                out.events
                    .extend(text("output").map(|output| AgentEvent::Task {
                        id,
                        event: TaskEvent::Output(output),
                    }));
            }
            Some(purpose @ (Purpose::Status | Purpose::Probe)) => {
                let catalog = response
                    .as_ref()
                    .filter(|_| !self.has_offered)
                    .map(offers::catalog);
                match response.map(serde_json::from_value::<Status>) {
                    Some(Ok(status)) => {
                        if self.finish_start(&status, out) {
                            self.note_status(&status, out);
                            out.events
                                .extend(self.status(&status, purpose == Purpose::Probe));
                            out.events.extend(catalog.map(AgentEvent::Catalog));
                            self.has_offered = true;
                        }
                    }
                    Some(Err(_)) | None => {
                        let cause = error.unwrap_or_else(|| {
                            format!("this {NAME} is too old for Smoor (run `claude update`)")
                        });
                        self.refuse(Refusal::AgentRefused { cause }, out);
                    }
                }
            }
            Some(Purpose::Interrupt | Purpose::StopTask(_) | Purpose::Ping(..)) | None => {}
        }
    }

    fn status(&mut self, status: &Status, is_probe: bool) -> Vec<AgentEvent> {
        let work = &status.work_in_flight;
        let mut events = self.tasks.list_crons(&work.session_cron_list);
        let awaits_model = self
            .requests
            .values()
            .any(|purpose| matches!(purpose, Purpose::Model | Purpose::Effort));
        let is_quiet = status.session_state == "idle" && self.messages.is_empty() && !awaits_model;
        let background = work.background_tasks.saturating_add(work.session_crons);
        events.extend(is_quiet.then_some(AgentEvent::Idle { background }));
        events.extend(is_probe.then_some(AgentEvent::Probed {
            has_work: !is_quiet || work.busy || background > 0,
        }));
        events
    }

    fn ask(&mut self, purpose: Purpose, out: &mut CodecOutput) {
        self.ask_under_id(purpose, out);
    }

    /// Only a ping costs anything, and `initialize` can be repeated.
    fn ask_under_id(&mut self, purpose: Purpose, out: &mut CodecOutput) -> String {
        let request = match &purpose {
            Purpose::Status | Purpose::Probe => self.initialize_request(),
            Purpose::Servers => json!({"subtype": "mcp_status"}),
            // Nothing else names the model, and without this detail it would count tokens through the API.
            Purpose::Model => json!({"subtype": "get_context_usage", "detail": "summary"}),
            Purpose::Effort | Purpose::Settings => json!({"subtype": "get_settings"}),
            Purpose::Choose(Choice::Model(model)) => {
                json!({"subtype": "set_model", "model": model})
            }
            Purpose::Choose(Choice::Effort(effort)) => {
                json!({"subtype": "apply_flag_settings", "settings": {"effortLevel": effort}})
            }
            Purpose::Choose(Choice::DefaultEffort) => {
                json!({"subtype": "apply_flag_settings", "settings": {"effortLevel": null}})
            }
            Purpose::Choose(Choice::Mode(mode)) => {
                json!({"subtype": "set_permission_mode", "mode": mode})
            }
            Purpose::Output(task) => json!({"subtype": "get_task_output", "task_id": task}),
            Purpose::Interrupt => json!({"subtype": "interrupt", "cancel_queued": true}),
            Purpose::StopTask(task) => json!({"subtype": "stop_task", "task_id": task}),
            Purpose::Ping(_, step) => step.request(),
        };
        let request_id = Uuid::new_v4().to_string();
        write(
            json!({"type": "control_request", "request_id": request_id, "request": request}),
            out,
        );
        self.requests.insert(request_id.clone(), purpose);
        request_id
    }
}

/// The text comes first, so that its entry has the same id on the wire and on the disk.
fn content(Message { text, images }: &Message) -> Value {
    let image = |url: &str| {
        let (media_type, data) = url.strip_prefix("data:")?.split_once(";base64,")?;
        Some(
            json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}),
        )
    };
    let words = (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}));
    if images.is_empty() {
        json!(text)
    } else {
        words
            .into_iter()
            .chain(images.iter().filter_map(|url| image(url)))
            .collect()
    }
}

fn respond(response: Value, out: &mut CodecOutput) {
    write(
        json!({"type": "control_response", "response": response}),
        out,
    );
}

fn write(frame: Value, out: &mut CodecOutput) {
    out.lines.push(frame.to_string());
}

fn say(line: &str, out: &mut CodecOutput) {
    out.events.extend(
        Record::parse(line)
            .iter()
            .flat_map(entries)
            .map(AgentEvent::Entry),
    );
}
