//! Passes each line of the plugin to the part of the codec that owns the state concerned.

use std::mem;

use serde::Deserialize;
use smoor_core::agent::AgentEvent;
use smoor_core::notices::Notice;
use smoor_core::tasks::TaskStatus;
use smoor_core::{Refusal, SessionId};

use super::turn::{self, Turns};
use super::usage_limit::WAIT_COMMAND;
use super::wire::{Command, Outcome, Report, Row, SessionState, Status, StatusPurpose};
use super::{EXPLANATION_TIMEOUT, Link, TerminalCodec, choices, ping};
use crate::CodecOutput;

impl TerminalCodec {
    pub(super) fn handle_report(&mut self, report: Report, out: &mut CodecOutput) {
        match report {
            Report::Connected { pid } => self.pid = pid.unwrap_or(self.pid),
            Report::Hello { id, mode } => self.handle_hello(id.into(), mode, out),
            Report::Done(outcome) => self.handle_outcome(&outcome, out),
            Report::State(state) => self.set_state(state, out),
            Report::SessionOpened { session_id, source } => {
                self.open_conversation(session_id.into(), source == "clear", out);
            }
            Report::HistoryReplaced {} => {
                out.events.push(AgentEvent::PrefixChanged);
                out.events.push(AgentEvent::TranscriptOnly);
            }
            Report::Row(row) => self.handle_row(&row, out),
            Report::Measured(measurement) => {
                let size = measurement.context["window"].as_u64();
                out.events.extend(size.map(AgentEvent::ContextSize));
                self.usage_limit
                    .report_windows(measurement.rate_limits, out);
            }

            Report::TurnStarted(turn) => {
                if turn.agent_id.is_none() {
                    self.usage_limit.set_waiting(false);
                    // A budget must hear of a turn that follows another without a pause.
                    self.report_busy(out);
                }
                self.turns.start(turn, out);
            }
            Report::Requesting { model, effort } => {
                let id = self.id.clone();
                out.events.push(AgentEvent::TurnInfo { id, model });
                self.effort.note_request(&effort, out);
                self.turns.note_request(out);
            }
            Report::Text { text } => self.turns.note_text(text, out),
            Report::Responded { stop_reason, usage } => {
                self.turns
                    .note_response(stop_reason.as_deref(), &usage, out);
            }
            Report::StepAdded { tool_response } => turn::report_added_step(&tool_response, out),
            Report::Compacting { agent_id: None } if self.state.is_busy() => {
                self.report_busy(out);
                self.turns.begin_compaction(out);
            }
            Report::Stopped {
                background_tasks,
                session_crons,
            } => {
                self.background
                    .replace(background_tasks, &session_crons, out);
            }
            Report::Failed(failure) if failure.agent_id.is_none() => {
                self.usage_limit.report_failure(failure, out);
            }
            Report::Interrupted { source } if source == "user" => {
                self.messages.return_waiting(out);
                out.events.push(AgentEvent::TurnInterrupted);
            }
            Report::TurnEnded(turn) => self.turns.end(&turn, out),
            Report::Compacting { .. } | Report::Failed(_) | Report::Interrupted { .. } => {}

            Report::CallNeedsApproval(call) => self.prompts.note_call(call),
            Report::PermissionRequested(request) => {
                self.prompts
                    .add_request(*request, self.permissions.mode(), out);
            }
            Report::Notified { notification_type } => {
                self.usage_limit.note_notification(&notification_type);
            }

            Report::ModeChanged { value } => self.permissions.note_reported_mode(value, out),
            Report::ModelSwitched {
                to_model,
                requested_model,
                source,
            } => {
                choices::report_model(requested_model.unwrap_or(to_model), &source, out);
            }
            Report::CommandRan(run) => {
                self.effort.note_command(&run, out);
                if run.command == WAIT_COMMAND {
                    self.usage_limit.set_waiting(true);
                }
            }

            Report::InputChanged { text, origin } => {
                self.input_box
                    .note_change(text, origin.kind == "clear", out);
            }
            Report::InputEdited { text } => self.input_box.set_text(text, out),
            Report::ShellMode {} => self.input_box.note_shell_mode(),
            Report::StashKey {} => self.input_box.note_stash_key(),
            Report::EscapeKey {} => self.usage_limit.note_escape_key(),
        }
    }

    /// Handles the first line of the plugin. The plugin is loaded again when Claude Code restarts
    /// itself, and then knows nothing of the commands that it was carrying out.
    fn handle_hello(&mut self, id: SessionId, mode: Option<String>, out: &mut CodecOutput) {
        match mem::replace(&mut self.link, Link::Plugin) {
            Link::Starting | Link::AwaitingPlugin if id != self.id => {
                out.events
                    .push(AgentEvent::Unusable(Refusal::opened_another(&id)));
                return;
            }
            Link::Starting | Link::AwaitingPlugin => {
                out.events.push(AgentEvent::Ready { pid: self.pid });
            }
            Link::StatusOnly => out.events.push(AgentEvent::FeaturesOff(Vec::new())),
            Link::Plugin => {
                self.turns = Turns::default();
                self.state = SessionState::default();
                self.is_confirming_idle = false;
                self.input_box.abandon_restoring();
                self.messages.return_submitted(out);
                self.prompts.close_all_requests(out);
            }
        }
        self.open_conversation(id, false, out);
        if let Some(mode) = mode {
            self.permissions.set_mode(mode, out);
        }
        self.input_box.restore(out);
    }

    fn open_conversation(&mut self, id: SessionId, is_new: bool, out: &mut CodecOutput) {
        if id == self.id {
            return;
        }
        self.id = id.clone();
        self.usage_limit.set_waiting(false);
        self.reported.forget_background();
        if is_new {
            out.events.push(AgentEvent::Cleared(id));
        } else {
            self.background.forget_schedule();
            out.events.push(AgentEvent::Switched(id));
        }
    }

    fn set_state(&mut self, state: SessionState, out: &mut CodecOutput) {
        if self.state.shows_request() && !state.shows_request() {
            self.prompts.close_shown_requests(out);
            self.await_request(out);
        }
        if !state.is_busy() {
            self.runs_users_command = false;
            self.turns.end_compaction(out);
        } else if !self.state.is_busy() {
            out.timeout = Some(EXPLANATION_TIMEOUT);
        }
        if !state.is_waiting() {
            self.input_box.restore(out);
        }
        self.state = state;
    }

    fn handle_row(&mut self, row: &Row, out: &mut CodecOutput) {
        for call_id in row.block_fields("tool_use_id") {
            self.prompts.finish_call(call_id, out);
        }
        if row.agent_id.is_some() {
            return;
        }
        match (row.door.as_str(), row.origin.kind.as_str()) {
            ("prompt", "composer") => self.input_box.note_submission(),
            ("queue", _) => self.background.note_notification(row.text(), out),
            ("notice", _) => self.usage_limit.note_notice(),
            _ => {}
        }
        for tool in row.block_fields("name") {
            self.background.note_tool_call(tool);
        }
        self.turns.report_row(row, out);
    }

    fn handle_outcome(&mut self, outcome: &Outcome, out: &mut CodecOutput) {
        out.is_control_reply = true;
        match &outcome.command {
            Command::Status { purpose } => self.handle_status(*purpose, outcome, out),
            Command::Submit { .. } | Command::RunSlash { .. } => {
                self.messages.finish_submission(outcome, out);
            }
            Command::Fill { .. } => self.input_box.finish_restoring(&outcome.result, out),
            Command::Ping { number, .. } => ping::report(*number, outcome, out),
            Command::ListCrons => self.background.set_schedule(&outcome.result, out),
            Command::StopTask { task } => {
                let result = &outcome.result;
                if outcome.error.is_none() && result["isError"] != true && result["deny"].is_null()
                {
                    self.background.finish_task(task, TaskStatus::Stopped, out);
                } else {
                    let text = "Claude Code did not stop the task. Run /tasks in its terminal.";
                    out.events.push(AgentEvent::Notice(Notice::warning(text)));
                }
            }
            // An abort fails only if its turn has ended already.
            Command::Abort { .. } | Command::Answer { .. } | Command::CancelPing { .. } => {}
        }
    }

    /// Handles the reply to a status request. The plugin's lines arrive in order, so every event
    /// from before the reply has been handled.
    fn handle_status(&mut self, purpose: StatusPurpose, reply: &Outcome, out: &mut CodecOutput) {
        let status = Status::deserialize(&reply.result).ok();
        let is_known = status.is_some();
        if let Some(status) = status {
            // The folder is reported only after a turn, because a session that has had none starts
            // over in its original folder when it is woken.
            if self.reported.is_busy()
                && let Some(folder) = status.folder.filter(|folder| *folder != self.folder)
            {
                self.folder.clone_from(&folder);
                out.events.push(AgentEvent::FolderChanged(folder));
            }
            self.input_box.set_text(status.draft, out);
            self.set_state(status.state, out);
        }
        match purpose {
            StatusPurpose::ConfirmIdle => {
                self.is_confirming_idle = false;
                if !self.is_working() && !self.state.is_busy() {
                    self.report_idle(out);
                }
            }
            StatusPurpose::Probe => {
                self.note_users_command();
                self.report_changes(out);
                self.answer_probes(!is_known || self.has_work(), out);
            }
            StatusPurpose::Stop => out.may_stop = true,
        }
    }
}
