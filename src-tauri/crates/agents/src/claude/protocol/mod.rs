//! The `stream-json` protocol of a hosted Claude Code process.
//!
//! Each line in either direction is one JSON *frame*. Besides the conversation itself, the two
//! sides exchange *control requests*: Smoor asks for the process's status or changes its model, and
//! Claude Code asks for permission to run a tool.
//!
//! [`ClaudeCodec`] only routes frames and commands. Each of its parts owns one piece of state and
//! the rules for that state. Together they keep three invariants:
//!
//! - A process is reported ready only after its settings, sign-in and payer have been checked.
//! - Nothing that Claude Code sends makes the codec cause a model request. Only a user's message
//!   and a keep-warm ping do that.
//! - No prompt is answered on the user's behalf.

mod catalog;
mod checkpoints;
mod control;
#[cfg(test)]
mod coverage;
mod frames;
mod limits;
mod messages;
mod notices;
mod permissions;
mod ping;
mod prompts;
mod settings;
mod startup;
mod tasks;
mod turn;
mod usage;

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use smoor_core::Refusal;
use smoor_core::activity::{ActivityEvent, ActivityKind, AgentAction};
use smoor_core::agent::{AgentCommand, AgentEvent, Choice};
use smoor_core::catalog::Payer;
use smoor_core::conversation::{Entry, Role};
use smoor_core::notices::Notice;
use smoor_core::tasks::TaskEvent;

pub(super) use self::frames::{CronJob, ToolRequest};
pub(super) use self::limits::limit_label;
pub(super) use self::messages::may_invalidate_cache;
pub(super) use self::permissions::PermissionTracker;
pub(super) use self::prompts::ToolPrompt;
pub(super) use self::tasks::{ScheduledPrompts, task_status};
pub(super) use self::usage::complete_usage;

use self::checkpoints::Checkpoints;
use self::control::{ControlRequest, ControlRequests};
use self::frames::{
    ControlResponse, Frame, Informational, ProcessStatus, StreamEvent, SystemFrame, SystemReport,
};
use self::messages::SentMessages;
use self::ping::Pinger;
use self::prompts::OpenPrompts;
use self::startup::{Startup, StartupProgress};
use self::tasks::TaskTracker;
use self::turn::TurnTracker;
use self::usage::UsageTracker;
use super::NAME;
use super::activity::message_events;
use super::transcript::{Record, SYNTHETIC_MODEL, entries, entry_id};
use crate::common::ansi::strip_ansi;
use crate::common::json;
use crate::{Codec, CodecOutput};

/// The id of the action that tells the board that the model is writing a reply. Other actions have
/// the id of their tool call.
pub(super) const REPLY_ACTION: &str = "reply";
/// The id of the action that tells the board that Claude Code is compacting the conversation.
pub(super) const COMPACTION_ACTION: &str = "compaction";

/// What a codec needs to know about how its process was launched.
#[derive(Clone, Default)]
pub(super) struct CodecOptions {
    /// Claude Code's home.
    pub home: PathBuf,
    /// The session's working folder.
    pub folder: PathBuf,
    /// Whether to refuse the start if the resumed conversation has scheduled prompts, because the
    /// user has not agreed to run them.
    pub refuses_scheduled_prompts: bool,
    /// Whether to start even if Claude Code ignores an invalid settings file.
    pub ignores_invalid_settings: bool,
    /// Whether the user has trusted the folder in Smoor. In an untrusted folder, Claude Code drops
    /// the project's allow rules.
    pub trusts_folder: bool,
    /// Whether the user chose in Smoor to bypass the permission checks.
    pub was_bypass_chosen: bool,
    /// Which credential should be billed, by the user's choice, when there is both an API key and a
    /// subscription.
    pub pay_with: Option<Payer>,
    /// The permission mode in which Claude Code's terminal UI left the session, if the process was
    /// started in that mode for this reason.
    pub restored_mode: Option<String>,
}

/// The [`Codec`] for one Claude Code process.
pub(super) struct ClaudeCodec {
    requests: ControlRequests,
    startup: Startup,
    permissions: PermissionTracker,
    checkpoints: Checkpoints,
    messages: SentMessages,
    turn: TurnTracker,
    usage: UsageTracker,
    prompts: OpenPrompts,
    tasks: TaskTracker,
    pinger: Pinger,
    /// Whether the models and commands have been reported, and have not changed since.
    is_catalog_current: bool,
}

impl Codec for ClaudeCodec {
    fn open(&mut self, _pid: u32, out: &mut CodecOutput) {
        self.requests.send(ControlRequest::Settings, out);
        self.requests.send(ControlRequest::Status, out);
    }

    fn encode(&mut self, command: AgentCommand, out: &mut CodecOutput) {
        let requests = &mut self.requests;
        match command {
            AgentCommand::Send(message) => self.messages.send(&message, out),
            AgentCommand::Answer { prompt, answer } => self.prompts.answer(&prompt, answer, out),
            AgentCommand::Choose(choice) => requests.send(ControlRequest::Choose(choice), out),
            AgentCommand::Interrupt => requests.send(ControlRequest::Interrupt, out),
            AgentCommand::StopTask(task) => requests.send(ControlRequest::StopTask(task), out),
            AgentCommand::Ping(number) => self.pinger.start(number, requests, out),
            AgentCommand::CancelPing(number) => self.pinger.cancel(number, out),
            AgentCommand::Probe => {
                for task in self.tasks.running() {
                    requests.send(ControlRequest::TaskOutput(task.clone()), out);
                }
                requests.send(ControlRequest::Probe, out);
            }
        }
    }

    /// Decodes one line of Claude Code's output. A line of an unknown type is ignored, because each
    /// version of Claude Code adds new types.
    fn decode(&mut self, line: &[u8], out: &mut CodecOutput) {
        let line = json::sanitize(line);
        let Ok(frame) = serde_json::from_str(&line) else {
            return;
        };
        // Claude Code repeats the list of background tasks with each reply to a status request.
        out.is_control_reply = matches!(
            frame,
            Frame::ControlResponse { .. }
                | Frame::System(SystemFrame::BackgroundTasksChanged { .. })
        );
        if matches!(frame, Frame::StreamEvent { .. } | Frame::Assistant { .. }) {
            self.pinger.note_other_usage();
        }
        self.handle_frame(frame, &line, out);
    }
}

impl ClaudeCodec {
    pub(super) fn new(options: CodecOptions) -> Self {
        let trusted_folder = options.trusts_folder.then(|| options.folder.clone());
        Self {
            requests: ControlRequests::new(trusted_folder),
            permissions: PermissionTracker::new(
                options.was_bypass_chosen,
                options.restored_mode.clone(),
            ),
            prompts: OpenPrompts::new(options.folder.clone()),
            startup: Startup::new(options),
            checkpoints: Checkpoints::default(),
            messages: SentMessages::default(),
            turn: TurnTracker::default(),
            usage: UsageTracker::default(),
            tasks: TaskTracker::default(),
            pinger: Pinger::default(),
            is_catalog_current: false,
        }
    }

    /// Handles one frame of Claude Code's output. A frame that has a `parent_tool_use_id` comes
    /// from a subagent, and is not shown.
    fn handle_frame(&mut self, frame: Frame, line: &str, out: &mut CodecOutput) {
        if frame.shows_work() {
            self.messages.report_started_commands(out);
        }
        match frame {
            Frame::System(system) => self.handle_system_frame(system, line, out),
            Frame::CommandLifecycle {
                command_uuid,
                state,
            } => self
                .messages
                .update(&command_uuid, state, &mut self.requests, out),
            Frame::StreamEvent {
                parent_tool_use_id: None,
                event,
            } => self.handle_stream_event(event, out),
            Frame::Assistant {
                parent_tool_use_id,
                uuid,
                aborted,
                message,
            } => {
                self.tasks.note_tool_calls(&message);
                if parent_tool_use_id.is_none() {
                    report_end(REPLY_ACTION, out);
                    report_entries(line, out);
                    // An aborted or synthetic reply is not always written to the transcript.
                    let will_be_saved = !aborted && message["model"] != SYNTHETIC_MODEL;
                    if will_be_saved && let Some(uuid) = uuid {
                        out.events.push(reply_marker(&uuid));
                    }
                }
            }
            Frame::User {
                parent_tool_use_id: None,
            } => report_entries(line, out),
            Frame::Result(result) => self.turn.end(result, self.startup.is_ready(), out),
            Frame::RateLimitEvent { rate_limit_info } => limits::report(&rate_limit_info, out),
            Frame::ConversationReset => self.turn.note_conversation_cleared(),
            Frame::AuthStatus { output, error } => match error {
                Some(error) => notices::warn(&format!("Sign-in failed. {error}"), out),
                None => notices::inform(&output.join("\n"), out),
            },
            Frame::ActiveGoal { value } => {
                if let Some(condition) = value["condition"].as_str() {
                    notices::inform(&format!("Working towards the goal: {condition}"), out);
                }
            }
            Frame::ControlRequest {
                request_id,
                request,
            } => self
                .prompts
                .open(request_id, &request, self.permissions.mode(), out),
            Frame::ControlCancelRequest { request_id } => self.prompts.withdraw(request_id, out),
            Frame::ControlResponse { response } => self.handle_control_response(response, out),
            Frame::StreamEvent { .. } | Frame::User { .. } | Frame::Other => {}
        }
    }

    fn handle_stream_event(&mut self, event: StreamEvent, out: &mut CodecOutput) {
        self.usage.update(&event, out);
        self.turn.note_stream_event(&event);
        if event.content_block["type"] == "text" {
            report_start(REPLY_ACTION, ActivityKind::Writing, out);
        }
        if let Some(text) = event.delta.and_then(|delta| delta.text) {
            out.events.push(AgentEvent::TextDelta(text));
        }
    }

    fn handle_system_frame(&mut self, frame: SystemFrame, line: &str, out: &mut CodecOutput) {
        let requests = &mut self.requests;
        match frame {
            SystemFrame::Init {
                session_id,
                model,
                mcp_servers,
                plugin_errors,
            } => {
                notices::report_plugin_errors(&plugin_errors, out);
                // Claude Code does not report a settings file that breaks while it runs, nor why an
                // MCP server failed, so Smoor asks.
                requests.send(ControlRequest::Settings, out);
                let servers = json::array_or_empty(&mcp_servers);
                if servers.iter().any(|server| server["status"] != "connected") {
                    requests.send(ControlRequest::McpStatus, out);
                }
                self.turn.begin(session_id, model, out);
            }
            SystemFrame::Status {
                permission_mode,
                status,
                compact_error,
            } => {
                if status.as_deref() == Some("requesting") {
                    self.messages.report_started(out);
                    out.events.push(AgentEvent::Requesting);
                } else if status.as_deref() == Some("compacting") {
                    report_start(COMPACTION_ACTION, ActivityKind::Compacting, out);
                }
                if let Some(error) = compact_error {
                    report_end(COMPACTION_ACTION, out);
                    let text = format!("The conversation could not be compacted. {error}");
                    notices::warn(&text, out);
                }
                if let Some(mode) = permission_mode {
                    self.permissions.note_reported_mode(mode, out);
                }
            }
            SystemFrame::ControlRequestProgress {
                request_id,
                status,
                error_status,
            } => {
                if status == "api_retry" {
                    self.pinger.note_retry(&request_id, error_status, out);
                }
            }
            // "Idle" leaves out background commands and scheduled prompts. The status has them.
            SystemFrame::SessionStateChanged { state } if state == "idle" => {
                requests.send(ControlRequest::Settings, out);
                requests.send(ControlRequest::McpStatus, out);
                requests.send(ControlRequest::Status, out);
            }
            SystemFrame::SessionStateChanged { .. } => out.events.push(AgentEvent::Busy),
            SystemFrame::BackgroundTasksChanged { tasks } => {
                let has_changed = self.tasks.update_running(tasks, out);
                if has_changed {
                    requests.send(ControlRequest::Status, out);
                }
            }
            SystemFrame::TaskStarted {
                task_id,
                tool_use_id,
            } => self.tasks.start(task_id, tool_use_id.as_deref(), out),
            SystemFrame::TaskNotification { task_id, status } => {
                requests.send(ControlRequest::TaskOutput(task_id.clone()), out);
                self.tasks.end(task_id, &status, out);
            }
            SystemFrame::CompactBoundary => {
                report_end(COMPACTION_ACTION, out);
                out.events.push(AgentEvent::Compacted);
                report_entries(line, out);
            }
            SystemFrame::CommandsChanged => {
                self.is_catalog_current = false;
                requests.send(ControlRequest::Status, out);
            }
            SystemFrame::ApiRetry {
                attempt,
                max_retries,
                error,
            } => {
                let text =
                    format!("The request failed ({error}). Retry {attempt} of {max_retries}.");
                out.events.push(AgentEvent::ReplyAborted);
                out.events.push(AgentEvent::Notice(Notice::retry(text)));
            }
            SystemFrame::Other => {
                if let Ok(report) = serde_json::from_str(line) {
                    self.handle_report(report, out);
                }
            }
        }
    }

    fn handle_report(&mut self, report: SystemReport, out: &mut CodecOutput) {
        notices::show(&report, out);
        match report {
            SystemReport::Informational(notice) if notice.prevent_continuation => {
                self.handle_hook_block(notice, out);
            }
            SystemReport::HookResponse(hook) => self.turn.note_hook_response(&hook),
            // Unless the fallback is only for one request, the session's next process must not go
            // back to the model that was given up.
            SystemReport::ModelRefusalFallback {
                fallback_model,
                scope,
                ..
            } if scope.as_deref() != Some("local") => self.turn.switch_model(fallback_model, out),
            _ => {}
        }
    }

    /// Handles Claude Code's notice that a hook blocked a message or ended the turn.
    ///
    /// The transcript records a blocked message only as this notice, which quotes the message. So
    /// the codec reports the notice under its id in the transcript, and does not report the
    /// message.
    fn handle_hook_block(&mut self, notice: Informational, out: &mut CodecOutput) {
        let text = strip_ansi(&notice.content);
        if let Some(is_kept) = notice.is_blocked_prompt_kept() {
            if is_kept {
                self.messages.report_started(out);
            } else {
                self.messages.discard_blocked(&notice.content, out);
            }
            if let Some(uuid) = notice.uuid {
                let entry = Entry::new(entry_id(&uuid, 0), Role::Notice, text.clone());
                out.events.push(AgentEvent::Entry(entry));
            }
        }
        self.turn.block(text, out);
    }

    fn handle_control_response(&mut self, reply: ControlResponse, out: &mut CodecOutput) {
        let Some(request) = self.requests.take(&reply.request_id) else {
            return;
        };
        match request {
            ControlRequest::Status => self.handle_status(reply, false, out),
            ControlRequest::Probe => self.handle_status(reply, true, out),
            ControlRequest::Settings => {
                let settings = reply.response.as_ref();
                if let Some(settings) = settings {
                    self.checkpoints.follow(settings, &mut self.requests, out);
                }
                self.startup
                    .check_settings(settings, &mut self.requests, out);
            }
            ControlRequest::McpStatus => notices::report_mcp_servers(reply.body(), out),
            ControlRequest::Choose(choice) => self.handle_choice_reply(choice, reply, out),
            ControlRequest::CurrentModel => {
                self.report_typed_choice(reply.text("/model").map(Choice::Model), out);
            }
            ControlRequest::CurrentEffort => {
                self.report_typed_choice(reply.text("/applied/effort").map(Choice::Effort), out);
            }
            ControlRequest::TaskOutput(id) => {
                if let Some(output) = reply.text("/output") {
                    let event = TaskEvent::Output(output);
                    out.events.push(AgentEvent::Task { id, event });
                }
            }
            ControlRequest::SetCheckpoints(_) => checkpoints::report_failure(&reply, out),
            ControlRequest::Ping(number, stage) => {
                self.pinger
                    .advance(number, stage, &reply, &mut self.requests, out);
            }
            ControlRequest::Interrupt | ControlRequest::StopTask(_) => {}
        }
    }

    fn handle_choice_reply(
        &mut self,
        choice: Choice,
        reply: ControlResponse,
        out: &mut CodecOutput,
    ) {
        if let Some(cause) = reply.error {
            out.events.push(AgentEvent::ChoiceRejected(choice, cause));
            return;
        }
        if let Choice::Mode(requested) = &choice {
            let applied = reply.text("/mode").unwrap_or_else(|| requested.clone());
            self.permissions.set_mode(applied, out);
        }
        out.events.push(AgentEvent::ChoiceApplied(choice));
    }

    /// Reports the result of a `/model` or `/effort` command that the user typed.
    fn report_typed_choice(&mut self, choice: Option<Choice>, out: &mut CodecOutput) {
        out.events.extend(choice.map(AgentEvent::ChoiceApplied));
        self.requests.send(ControlRequest::Status, out);
    }

    fn handle_status(&mut self, reply: ControlResponse, is_probe: bool, out: &mut CodecOutput) {
        let Ok(status) = ProcessStatus::deserialize(reply.body()) else {
            let cause = reply.error.unwrap_or_else(|| {
                format!(
                    "this version of {NAME} is too old for Smoor (run \"claude update\" in a \
                     terminal)"
                )
            });
            self.startup.refuse(Refusal::AgentRefused { cause }, out);
            return;
        };
        match self.startup.check_status(&status, out) {
            StartupProgress::Incomplete => return,
            StartupProgress::BecameReady => self.report_ready(&status, out),
            StartupProgress::AlreadyReady => self.permissions.note_status(&status, out),
        }
        self.report_activity(&status, is_probe, out);
        if !self.is_catalog_current {
            self.is_catalog_current = true;
            out.events
                .push(AgentEvent::Catalog(catalog::from_status(reply.body())));
        }
    }

    fn report_ready(&mut self, status: &ProcessStatus, out: &mut CodecOutput) {
        self.permissions.note_first_status(status, out);
        self.startup.warn_if_sandbox_is_missing(status, out);
        out.events.push(AgentEvent::Payer(status.account.payer()));
        out.events.push(AgentEvent::Ready { pid: status.pid });
        self.requests.stop_declaring_trust();
        self.requests.send(ControlRequest::McpStatus, out);
    }

    /// Reports what a status reply says about the process: its scheduled prompts, whether it is
    /// idle, and that a health probe was answered.
    fn report_activity(&mut self, status: &ProcessStatus, is_probe: bool, out: &mut CodecOutput) {
        let work = &status.work_in_flight;
        self.tasks.update_scheduled(&work.session_cron_list, out);
        let is_quiet = status.session_state == "idle"
            && self.messages.is_empty()
            && !self.requests.awaits_typed_choice();
        let background = work.background_tasks.saturating_add(work.session_crons);
        if is_quiet {
            out.events.push(AgentEvent::Idle { background });
        }
        if is_probe {
            let has_work = !is_quiet || work.busy || background > 0;
            out.events.push(AgentEvent::Probed { has_work });
        }
    }
}

/// The event that tells the proof to expect the reply whose record has this uuid.
pub(super) fn reply_marker(uuid: &str) -> AgentEvent {
    AgentEvent::ReplyMarker(vec![format!("\"uuid\":\"{uuid}\"")])
}

/// Reports the entries and the activity of a frame that has the shape of a transcript record.
pub(super) fn report_entries(line: &str, out: &mut CodecOutput) {
    if let Some(record) = Record::parse(line) {
        let said = entries(&record).into_iter().map(AgentEvent::Entry);
        out.events.extend(said);
        let activity = message_events(&record).into_iter();
        out.events.extend(activity.map(AgentEvent::Activity));
    }
}

pub(super) fn report_start(id: &str, kind: ActivityKind, out: &mut CodecOutput) {
    let event = ActivityEvent::Started(AgentAction::new(id, kind, ""));
    out.events.push(AgentEvent::Activity(event));
}

pub(super) fn report_end(id: &str, out: &mut CodecOutput) {
    let event = ActivityEvent::Ended(id.to_owned());
    out.events.push(AgentEvent::Activity(event));
}

/// Queues a frame to be written to the process.
fn write_frame(frame: &Value, out: &mut CodecOutput) {
    out.lines.push(frame.to_string());
}
