//! The control requests that Smoor sends to Claude Code, and the record of which still await a
//! reply.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::{Value, json};
use smoor_core::agent::Choice;
use uuid::Uuid;

use super::ping::PingRequestStep;
use super::prompts::EXTRA_USAGE_DIALOG;
use super::write_frame;
use crate::CodecOutput;
use crate::claude::CHECKPOINTS_VARIABLE;

/// A control request from Smoor to Claude Code. None of these costs tokens, except the question
/// that a keep-warm ping asks.
pub(super) enum ControlRequest {
    /// Asks for the process's status. The first such request also initializes the session.
    Status,
    /// Asks for the process's status, because the board wants to know that the process still
    /// responds.
    Probe,
    /// Asks which settings are in effect, and which files have errors.
    Settings,
    /// Asks for the state of each MCP server.
    McpStatus,
    /// Changes the model, the effort or the permission mode.
    Choose(Choice),
    /// Asks which model is in use, after the user typed `/model`.
    CurrentModel,
    /// Asks which effort level is in use, after the user typed `/effort`.
    CurrentEffort,
    /// Asks what the background task with this id has printed.
    TaskOutput(String),
    /// Ends the turn, and cancels the messages that are queued behind it.
    Interrupt,
    StopTask(String),
    /// Turns file checkpoints on or off.
    SetCheckpoints(bool),
    /// Performs one stage of the keep-warm ping with this number.
    Ping(u64, PingRequestStep),
}

/// Sends control requests, and matches each reply to its request.
pub(super) struct ControlRequests {
    /// The requests that await a reply, by request id.
    pending: HashMap<String, ControlRequest>,
    /// The folder that Smoor tells Claude Code the user has trusted. It is named in each status
    /// request until the process is ready.
    trusted_folder: Option<PathBuf>,
}

impl ControlRequests {
    pub(super) fn new(trusted_folder: Option<PathBuf>) -> Self {
        Self {
            pending: HashMap::new(),
            trusted_folder,
        }
    }

    pub(super) fn send(&mut self, request: ControlRequest, out: &mut CodecOutput) {
        self.send_cancellable(request, out);
    }

    /// Sends a request, and returns the id with which to [`cancel`] it.
    pub(super) fn send_cancellable(
        &mut self,
        request: ControlRequest,
        out: &mut CodecOutput,
    ) -> String {
        let id = Uuid::new_v4().to_string();
        let body = self.body(&request);
        let frame = json!({"type": "control_request", "request_id": id, "request": body});
        write_frame(&frame, out);
        self.pending.insert(id.clone(), request);
        id
    }

    /// Removes and returns the request that a reply with this id answers.
    pub(super) fn take(&mut self, request_id: &str) -> Option<ControlRequest> {
        self.pending.remove(request_id)
    }

    /// Whether Smoor has yet to learn the result of a `/model` or `/effort` command.
    pub(super) fn awaits_typed_choice(&self) -> bool {
        self.pending.values().any(|request| {
            matches!(
                request,
                ControlRequest::CurrentModel | ControlRequest::CurrentEffort
            )
        })
    }

    /// Stops naming the working folder as trusted in status requests, once Claude Code has recorded
    /// that the user trusts it.
    pub(super) fn stop_declaring_trust(&mut self) {
        self.trusted_folder = None;
    }

    fn body(&self, request: &ControlRequest) -> Value {
        match request {
            ControlRequest::Status | ControlRequest::Probe => self.initialize_body(),
            ControlRequest::Settings | ControlRequest::CurrentEffort => {
                json!({"subtype": "get_settings"})
            }
            ControlRequest::McpStatus => json!({"subtype": "mcp_status"}),
            // No other reply names the model. Without "summary", Claude Code would call the API to
            // count tokens.
            ControlRequest::CurrentModel => {
                json!({"subtype": "get_context_usage", "detail": "summary"})
            }
            ControlRequest::Choose(Choice::Model(model)) => {
                json!({"subtype": "set_model", "model": model})
            }
            ControlRequest::Choose(Choice::Effort(effort)) => {
                apply_settings(&json!({"effortLevel": effort}))
            }
            ControlRequest::Choose(Choice::DefaultEffort) => {
                apply_settings(&json!({"effortLevel": null}))
            }
            ControlRequest::Choose(Choice::Mode(mode)) => {
                json!({"subtype": "set_permission_mode", "mode": mode})
            }
            ControlRequest::TaskOutput(task) => {
                json!({"subtype": "get_task_output", "task_id": task})
            }
            ControlRequest::Interrupt => json!({"subtype": "interrupt", "cancel_queued": true}),
            ControlRequest::StopTask(task) => json!({"subtype": "stop_task", "task_id": task}),
            // Claude Code merges `env` with the variables that were set at launch.
            ControlRequest::SetCheckpoints(is_enabled) => {
                let value = if *is_enabled { "1" } else { "0" };
                apply_settings(&json!({"env": {CHECKPOINTS_VARIABLE: value}}))
            }
            ControlRequest::Ping(_, stage) => stage.request_body(),
        }
    }

    /// Builds the body of the `initialize` request, which opens the session. The request can be
    /// repeated, and its reply is the process's status.
    fn initialize_body(&self) -> Value {
        let mut body =
            json!({"subtype": "initialize", "supportedDialogKinds": [EXTRA_USAGE_DIALOG]});
        if let Some(folder) = &self.trusted_folder {
            body["workspaceTrust"] =
                json!({"accepted": true, "directory": folder.to_string_lossy()});
        }
        body
    }
}

/// Tells Claude Code to abandon a request that it has not answered yet.
pub(super) fn cancel(request_id: &str, out: &mut CodecOutput) {
    let frame = json!({"type": "control_cancel_request", "request_id": request_id});
    write_frame(&frame, out);
}

/// The request that changes settings for this process only. It writes no settings file.
fn apply_settings(settings: &Value) -> Value {
    json!({"subtype": "apply_flag_settings", "settings": settings})
}
