//! The dialogs with which Claude Code's terminal UI waits for the user.
//!
//! A tool's request for permission and the model's question can be answered both in the terminal
//! and through the plugin, and the first answer counts. Every other dialog is reported as a prompt
//! that can be answered only in the terminal.

use std::collections::BTreeMap;
use std::mem;
use std::path::PathBuf;

use smoor_core::agent::{AgentEvent, Answer, Prompt};

use super::wire::{CallToApprove, Command, PermissionRequest};
use crate::CodecOutput;
use crate::claude::protocol::ToolPrompt;

/// The prompts that a terminal session has open.
pub(super) struct OpenPrompts {
    /// The session's working folder.
    folder: PathBuf,
    /// The tool calls that may still lead to a request for permission, oldest first.
    calls: Vec<CallToApprove>,
    /// The requests that the plugin holds open, by the plugin's number for each.
    requests: BTreeMap<u64, OpenRequest>,
    /// The prompt that stands for a dialog which can be answered only in the terminal.
    dialog: Option<Prompt>,
    /// How many prompts have been given an id.
    count: u64,
}

/// A request for permission that the plugin holds open.
struct OpenRequest {
    call_id: String,
    tool: ToolPrompt,
    /// The id of the request's prompt, once the board has been told of it.
    prompt_id: Option<String>,
}

impl OpenPrompts {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            calls: Vec::new(),
            requests: BTreeMap::new(),
            dialog: None,
            count: 0,
        }
    }

    /// Whether the board has been told of a prompt that can be answered through the plugin.
    pub(super) fn shows_request(&self) -> bool {
        let mut requests = self.requests.values();
        requests.any(|request| request.prompt_id.is_some())
    }

    pub(super) fn note_call(&mut self, call: CallToApprove) {
        self.calls.push(call);
    }

    /// Takes note of a request for permission. A request does not name its tool call, so it is
    /// matched with the calls that need approval. `mode` is the current permission mode.
    pub(super) fn add_request(
        &mut self,
        request: PermissionRequest,
        mode: Option<&str>,
        out: &mut CodecOutput,
    ) {
        let number = request.request;
        let fits = |call: &CallToApprove| {
            call.tool == request.tool_name && call.agent_id == request.agent_id
        };
        let is_same = |call: &CallToApprove| fits(call) && call.input == request.tool_input;
        let same = self.calls.iter().position(is_same);
        let Some(index) = same.or_else(|| self.calls.iter().position(fits)) else {
            return leave_to_terminal(number, out);
        };
        let call = self.calls.remove(index);
        let open = OpenRequest {
            call_id: call.tool_use_id.clone(),
            tool: ToolPrompt::new(request.into_tool_request(call).into(), mode, &self.folder),
            prompt_id: None,
        };
        self.requests.insert(number, open);
    }

    /// Opens a prompt for each request that has none, now that the UI shows a request.
    pub(super) fn show_requests(&mut self, out: &mut CodecOutput) {
        for request in self.requests.values_mut() {
            if request.prompt_id.is_none() {
                self.count += 1;
                let id = format!("request-{}", self.count);
                let prompt = request.tool.prompt(id.clone(), &self.folder);
                out.events.push(AgentEvent::PromptOpened(prompt));
                request.prompt_id = Some(id);
            }
        }
    }

    /// Sends the user's answer to the plugin, unless the request has been answered in the terminal.
    pub(super) fn answer(&mut self, id: &str, answer: Answer, out: &mut CodecOutput) {
        let has_id = |_: &u64, open: &mut OpenRequest| open.prompt_id.as_deref() == Some(id);
        if let Some((request, open)) = self.requests.extract_if(.., has_id).next() {
            let decision = Some(open.tool.hook_decision(answer));
            Command::Answer { request, decision }.send(out);
        }
    }

    /// Forgets a tool call that has its result, and closes the call's prompt.
    pub(super) fn finish_call(&mut self, call_id: &str, out: &mut CodecOutput) {
        self.calls.retain(|call| call.tool_use_id != call_id);
        self.close_requests(|request| request.call_id == call_id, out);
    }

    /// Closes the prompts of the requests that the UI was showing, and has stopped showing.
    pub(super) fn close_shown_requests(&mut self, out: &mut CodecOutput) {
        self.close_requests(|request| request.prompt_id.is_some(), out);
    }

    /// Closes every request, once no turn is running.
    pub(super) fn close_all_requests(&mut self, out: &mut CodecOutput) {
        self.calls.clear();
        self.close_requests(|_| true, out);
    }

    /// Reports the dialog that can be answered only in the terminal, by the text that describes
    /// it, or with `None` that there is no such dialog.
    pub(super) fn set_dialog(&mut self, text: Option<&str>, out: &mut CodecOutput) {
        if self.dialog.as_ref().map(|dialog| dialog.text.as_str()) == text {
            return;
        }
        let opened = text.map(|text| {
            self.count += 1;
            let id = format!("dialog-{}", self.count);
            Prompt::terminal(id, "Is waiting in its terminal", text.to_owned())
        });
        out.events
            .extend(opened.clone().map(AgentEvent::PromptOpened));
        if let Some(closed) = mem::replace(&mut self.dialog, opened) {
            let prompt = closed.id;
            out.events.push(AgentEvent::PromptWithdrawn { prompt });
        }
    }

    fn close_requests(&mut self, applies: impl Fn(&OpenRequest) -> bool, out: &mut CodecOutput) {
        for (number, request) in self.requests.extract_if(.., |_, request| applies(request)) {
            leave_to_terminal(number, out);
            if let Some(prompt) = request.prompt_id {
                out.events.push(AgentEvent::PromptWithdrawn { prompt });
            }
        }
    }
}

/// Tells the plugin to stop holding a request open, without answering it.
fn leave_to_terminal(request: u64, out: &mut CodecOutput) {
    let decision = None;
    Command::Answer { request, decision }.send(out);
}
