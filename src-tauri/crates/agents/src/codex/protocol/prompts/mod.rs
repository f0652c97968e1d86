//! The approvals, questions and plans that wait for the user.
//!
//! Most prompts are requests from Codex, whose turn waits for the reply. A plan, or a question that
//! is asked outside plan mode, does not hold up the turn, and the next message is its answer.

mod access;
mod patch;
mod request;

use std::collections::HashMap;

use serde_json::{Value, json};
use smoor_core::agent::{AgentEvent, Answer, Prompt, PromptKind, Question};
use smoor_core::notices::Notice;
use smoor_core::session::Interface;

use self::request::{PromptContext, PromptRequest, RequestKind};
use super::client::{RequestPurpose, ThreadClient};
use super::rpc;
use crate::CodecOutput;
use crate::common::json::{array_or_empty, string_or_empty};

/// The JSON-RPC error code for a method that the receiver does not have.
const METHOD_NOT_FOUND: i32 = -32601;

/// The prompts that have been shown and not yet answered or withdrawn.
#[derive(Default)]
pub(super) struct OpenPrompts {
    pid: u32,
    /// Codex's open requests, by the id of their prompt.
    requests: HashMap<String, PromptRequest>,
    /// The id of the prompt that asks the user to approve Codex's latest plan.
    plan: Option<String>,
    /// The ids of the prompts for the questions that Codex has asked in its messages.
    questions: Vec<String>,
    /// The changes of each unfinished patch, by the id of its item. Codex sends a patch's changes
    /// when the item starts, and does not repeat them when it asks for approval.
    patches: HashMap<String, Value>,
}

/// A change to the session's permissions that follows from an answer.
pub(super) enum AnswerEffect {
    /// The user approved the plan, which ends plan mode.
    PlanApproved,
    /// The user granted access beyond the sandbox for the rest of the session.
    AccessGranted,
}

/// Whether a request from Codex with this method can be shown as a prompt.
pub(super) fn is_supported(method: &str) -> bool {
    RequestKind::of(method).is_some()
}

/// Whether this very request can be shown as a prompt, which also depends on its parameters.
pub(super) fn can_show(method: &str, params: &Value) -> bool {
    PromptRequest::new(Value::Null, method, params.clone()).is_ok()
}

impl OpenPrompts {
    pub(super) fn for_process(pid: u32) -> Self {
        Self {
            pid,
            ..Self::default()
        }
    }

    pub(super) fn has_open_request(&self) -> bool {
        !self.requests.is_empty()
    }

    pub(super) fn has_plan(&self) -> bool {
        self.plan.is_some()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.requests.is_empty() && self.plan.is_none() && self.questions.is_empty()
    }

    /// Shows a request from Codex as a prompt. A request that cannot be shown gets an error reply,
    /// because its turn would otherwise wait for ever.
    pub(super) fn on_request(
        &mut self,
        id: Value,
        method: &str,
        params: Value,
        is_sandboxed: bool,
        client: &ThreadClient,
        out: &mut CodecOutput,
    ) {
        let prompt_id = self.prompt_id(&id);
        let is_of_subagent = !client.is_own_thread(&params);
        let request = match PromptRequest::new(id.clone(), method, params) {
            Ok(request) => request,
            Err(subject) => return refuse_unsupported(&id, &subject, out),
        };
        let context = PromptContext {
            folder: client.folder(),
            is_sandboxed,
            changes: self.patches.get(request.item()).map_or(&[], array_or_empty),
        };
        let prompt = Prompt {
            is_of_subagent,
            ..request.prompt(prompt_id.clone(), &context)
        };
        self.requests.insert(prompt_id, request);
        out.events.push(AgentEvent::PromptOpened(prompt));
    }

    /// Shows a plan for approval, in place of any earlier plan.
    pub(super) fn on_plan(
        &mut self,
        id: String,
        text: String,
        interface: Interface,
        out: &mut CodecOutput,
    ) {
        if let Some(prompt) = self.plan.replace(id.clone()) {
            out.events.push(AgentEvent::PromptWithdrawn { prompt });
        }
        let kind = match interface {
            Interface::Chat => PromptKind::Permission,
            // The UI asks in a dialog of its own, which would stay open after an approval in Smoor.
            Interface::Terminal => PromptKind::Terminal,
        };
        let prompt = Prompt {
            kind,
            by_message: true,
            ..Prompt::plan(id, text)
        };
        out.events.push(AgentEvent::PromptOpened(prompt));
    }

    /// Shows the questions in an agent message, if it has any.
    pub(super) fn on_agent_message(&mut self, item: &Value, out: &mut CodecOutput) {
        if let Some(prompt) = questions_in_message(item) {
            self.questions.push(prompt.id.clone());
            out.events.push(AgentEvent::PromptOpened(prompt));
        }
    }

    /// Withdraws the plan and the questions, which the user has answered in the terminal UI.
    pub(super) fn withdraw_answered_by_message(&mut self, out: &mut CodecOutput) {
        for prompt in self.questions.drain(..).chain(self.plan.take()) {
            out.events.push(AgentEvent::PromptWithdrawn { prompt });
        }
    }

    pub(super) fn withdraw_plan(&mut self, out: &mut CodecOutput) {
        if let Some(prompt) = self.plan.take() {
            out.events.push(AgentEvent::PromptWithdrawn { prompt });
        }
    }

    pub(super) fn on_patch_started(&mut self, item: String, changes: Value) {
        self.patches.insert(item, changes);
    }

    pub(super) fn on_patch_ended(&mut self, item: &str) {
        self.patches.remove(item);
    }

    /// Withdraws the prompt for a request that Codex no longer waits for.
    pub(super) fn withdraw(&mut self, request_id: &Value, out: &mut CodecOutput) {
        let prompt = self.prompt_id(request_id);
        if self.requests.remove(&prompt).is_some() {
            out.events.push(AgentEvent::PromptWithdrawn { prompt });
        }
    }

    /// Closes a prompt, and replies to its request if it has one.
    pub(super) fn answer(
        &mut self,
        prompt: &str,
        answer: Answer,
        client: &mut ThreadClient,
        out: &mut CodecOutput,
    ) -> Option<AnswerEffect> {
        if self.plan.as_deref() == Some(prompt) {
            self.plan = None;
            let is_approved = matches!(answer, Answer::Allow | Answer::Always);
            return is_approved.then_some(AnswerEffect::PlanApproved);
        }
        self.questions.retain(|question| question != prompt);
        let request = self.requests.remove(prompt)?;
        let reply = request.reply(&answer);
        if let Answer::DenyBecause(reason) = &answer {
            // A denial has no field for a reason, so the reason is sent ahead as a steering
            // message. The model may read that message before it learns of the denial.
            let purpose = RequestPurpose::DenialReason { denial: reply };
            let params = request.steering_params(&format!("Denied: {reason}"));
            client.request(purpose, "turn/steer", params, out);
        } else {
            rpc::write(reply, out);
        }
        let grants_access = answer == Answer::Always && request.is_for_access();
        grants_access.then_some(AnswerEffect::AccessGranted)
    }

    /// Returns the id of a request's prompt. Every process numbers its requests from 0, so the id
    /// includes the pid: an answer that was meant for a dead process must not reach its successor.
    fn prompt_id(&self, request_id: &Value) -> String {
        format!("{}-{request_id}", self.pid)
    }
}

fn refuse_unsupported(id: &Value, subject: &str, out: &mut CodecOutput) {
    let error = json!({"code": METHOD_NOT_FOUND, "message": "Smoor does not support this request"});
    rpc::write(json!({"id": id, "error": error}), out);
    out.events.push(AgentEvent::Notice(Notice::warning(format!(
        "Codex sent a request that Smoor does not support ({subject}), and may treat it as denied. \
         If the session needs this request, continue in a terminal."
    ))));
}

/// Returns the prompt for the questions in an agent message, if it has any. Outside plan mode,
/// Codex asks its questions in a message and does not wait for the answers.
fn questions_in_message(item: &Value) -> Option<Prompt> {
    let questions: Vec<Question> = array_or_empty(&item["questions"])
        .iter()
        .map(|question| Question {
            text: string_or_empty(&question["title"]),
            options: array_or_empty(&question["options"])
                .iter()
                .map(string_or_empty)
                .collect(),
            ..Question::default()
        })
        .collect();
    if questions.is_empty() {
        return None;
    }
    Some(Prompt {
        by_message: true,
        ..Prompt::questions(string_or_empty(&item["id"]), questions)
    })
}
