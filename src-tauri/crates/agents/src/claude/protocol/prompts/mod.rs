//! Claude Code's requests that need the user's answer: tool permissions, questions, MCP forms and
//! links, and consent to paid extra usage.

mod extra_usage;
mod grants;
mod tool;
mod tool_input;

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};
use smoor_core::agent::{AgentEvent, Answer};

pub(super) use self::extra_usage::EXTRA_USAGE_DIALOG;
pub(in crate::claude) use self::tool::ToolPrompt;
use super::frames::{ElicitationRequest, IncomingRequest};
use super::notices::warn;
use super::write_frame;
use crate::CodecOutput;
use crate::common::elicitation::Elicitation;
use crate::common::json::str_or_empty;

/// Shows each of Claude Code's requests as a prompt, and replies with the user's answer.
pub(super) struct OpenPrompts {
    /// The session's working folder.
    folder: PathBuf,
    /// The requests that await the user's answer, by request id. That id is also the prompt's id.
    requests: HashMap<String, OpenRequest>,
}

enum OpenRequest {
    Tool(ToolPrompt),
    Elicitation(Elicitation),
    ExtraUsage,
}

impl OpenPrompts {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            requests: HashMap::new(),
        }
    }

    /// Handles a control request from Claude Code. `mode` is the current permission mode.
    pub(super) fn open(
        &mut self,
        id: String,
        request: &Value,
        mode: Option<&str>,
        out: &mut CodecOutput,
    ) {
        let (prompt, open) = match IncomingRequest::deserialize(request) {
            Ok(IncomingRequest::CanUseTool(request)) => {
                let tool = ToolPrompt::new(request, mode, &self.folder);
                let prompt = tool.prompt(id.clone(), &self.folder);
                (prompt, OpenRequest::Tool(tool))
            }
            Ok(IncomingRequest::Elicitation(request)) => {
                let elicitation = elicitation(&request);
                let prompt = elicitation.prompt(id.clone());
                (prompt, OpenRequest::Elicitation(elicitation))
            }
            Ok(IncomingRequest::UserDialog {
                dialog_kind,
                payload,
            }) => {
                if dialog_kind != EXTRA_USAGE_DIALOG {
                    return warn_of_unknown_dialog(&dialog_kind, out);
                }
                let prompt = extra_usage::prompt(id.clone(), &payload);
                (prompt, OpenRequest::ExtraUsage)
            }
            Ok(IncomingRequest::Other) | Err(_) => return reject_unsupported(&id, request, out),
        };
        self.requests.insert(id, open);
        out.events.push(AgentEvent::PromptOpened(prompt));
    }

    /// Sends the user's answer to Claude Code, unless the request has been withdrawn.
    pub(super) fn answer(&mut self, id: &str, answer: Answer, out: &mut CodecOutput) {
        let response = match self.requests.remove(id) {
            Some(OpenRequest::Tool(tool)) => tool.response(answer),
            Some(OpenRequest::Elicitation(elicitation)) => elicitation.result(&answer),
            Some(OpenRequest::ExtraUsage) => extra_usage::response(&answer),
            None => return,
        };
        let reply = json!({"subtype": "success", "request_id": id, "response": response});
        send_reply(&reply, out);
    }

    /// Closes a prompt whose request Claude Code has cancelled.
    pub(super) fn withdraw(&mut self, id: String, out: &mut CodecOutput) {
        self.requests.remove(&id);
        out.events.push(AgentEvent::PromptWithdrawn { prompt: id });
    }
}

fn elicitation(request: &ElicitationRequest) -> Elicitation {
    let (server, message) = (&request.mcp_server_name, &request.message);
    match &request.url {
        Some(url) => Elicitation::link(server, message, url),
        None => Elicitation::form(
            server,
            message,
            &request.requested_schema,
            &request.property_order,
        ),
    }
}

/// Warns the user that Claude Code has opened a dialog that Smoor cannot show. No reply is sent,
/// because any reply would count as the user's; Claude Code cancels the dialog at its own deadline.
fn warn_of_unknown_dialog(kind: &str, out: &mut CodecOutput) {
    let text = format!(
        "Claude Code opened a dialog that Smoor cannot show ({kind}). If the turn does not \
         continue, stop it and open the session in a terminal."
    );
    warn(&text, out);
}

/// Replies to an unsupported request from Claude Code with an error, because the turn would wait
/// forever for a request that is left open.
fn reject_unsupported(id: &str, request: &Value, out: &mut CodecOutput) {
    let error = "Smoor does not support this request";
    let reply = json!({"subtype": "error", "request_id": id, "error": error});
    send_reply(&reply, out);
    let text = format!(
        "Claude Code made a request that Smoor does not support ({}), so the request failed. To \
         use this feature, open the session in a terminal.",
        str_or_empty(&request["subtype"])
    );
    warn(&text, out);
}

fn send_reply(reply: &Value, out: &mut CodecOutput) {
    write_frame(&json!({"type": "control_response", "response": reply}), out);
}
