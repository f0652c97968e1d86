//! The prompt for a tool call that needs permission. The model's questions to the user arrive the
//! same way, as calls of the `AskUserQuestion` tool.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use smoor_core::agent::{Answer, Prompt, Question};

use super::grants::{self, Grant};
use super::tool_input;
use crate::claude::protocol::frames::ToolRequest;
use crate::common::ansi::strip_ansi;
use crate::common::json::str_or_empty;

/// The reason that Claude Code gives for asking permission when it has no particular one. It is not
/// worth showing.
const GENERIC_REASON: &str = "This command requires approval";

/// The tool with which the model asks for its plan to be approved.
const PLAN_TOOL: &str = "ExitPlanMode";

/// A tool call that awaits the user's answer.
pub(in crate::claude) struct ToolPrompt {
    request: Box<ToolRequest>,
    /// What "Allow for this session" grants. The prompt lists exactly these.
    grants: Vec<Grant>,
}

/// One of the questions in an `AskUserQuestion` call.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct QuestionInput {
    question: String,
    #[serde(default)]
    options: Vec<OptionInput>,
    #[serde(default)]
    multi_select: bool,
}

#[derive(Deserialize)]
struct OptionInput {
    label: String,
    #[serde(default)]
    description: String,
}

impl ToolPrompt {
    pub(in crate::claude) fn new(
        request: Box<ToolRequest>,
        mode: Option<&str>,
        folder: &Path,
    ) -> Self {
        let grants = session_grants(&request, mode, folder);
        Self { request, grants }
    }

    pub(in crate::claude) fn prompt(&self, id: String, folder: &Path) -> Prompt {
        let request = &self.request;
        let questions = questions(request);
        let mut prompt = if questions.is_empty() {
            tool_input::permission_prompt(id, &request.tool_name, &request.input, folder)
        } else {
            Prompt::questions(id, questions)
        };
        for warning in warnings(request, folder) {
            prompt.warnings.push(strip_ansi(&warning));
        }
        let descriptions = self.grants.iter().map(|grant| grant.description.clone());
        Prompt {
            is_of_subagent: request.agent_id.is_some(),
            always_grants: descriptions.collect(),
            defaults_to_no: request.default_to_no,
            ..prompt
        }
    }

    /// Converts the user's answer into the decision of a permission hook. Claude Code ignores a
    /// hook's approval of a plan unless the approval repeats the tool's input.
    pub(in crate::claude) fn hook_decision(self, answer: Answer) -> Value {
        let plan = (self.request.tool_name == PLAN_TOOL).then(|| self.request.input.clone());
        let mut decision = self.response(answer);
        if let Some(plan) = plan.filter(|_| decision["behavior"] == "allow") {
            decision["updatedInput"] = plan;
        }
        decision
    }

    /// Converts the user's answer into the reply to Claude Code's request for permission to run a
    /// tool.
    pub(super) fn response(self, answer: Answer) -> Value {
        match answer {
            Answer::Always if !self.grants.is_empty() => {
                let updates: Value = self.grants.into_iter().map(|grant| grant.update).collect();
                json!({"behavior": "allow", "updatedPermissions": updates})
            }
            Answer::Allow | Answer::Always => json!({"behavior": "allow"}),
            Answer::Deny => json!({"behavior": "deny", "message": "The user denied this."}),
            Answer::DenyBecause(reason) => {
                json!({"behavior": "deny", "message": format!("The user denied this: {reason}")})
            }
            Answer::Replies(replies) => {
                let answers: Map<String, Value> = questions(&self.request)
                    .into_iter()
                    .zip(replies)
                    .map(|(question, reply)| (question.text, reply.into()))
                    .collect();
                let mut input = self.request.input;
                if let Some(fields) = input.as_object_mut() {
                    fields.insert("answers".to_owned(), answers.into());
                }
                json!({"behavior": "allow", "updatedInput": input})
            }
        }
    }
}

/// What "Allow for this session" would grant, which is nothing if that answer is not to be offered.
fn session_grants(request: &ToolRequest, mode: Option<&str>, folder: &Path) -> Vec<Grant> {
    if request.suppress_always_allow_rule || request.auto_mode_unchecked {
        return Vec::new();
    }
    if request.tool_name == PLAN_TOOL {
        return vec![grants::accept_edits()];
    }
    // An ask rule or a hook outranks every allow rule, so Claude Code would ask again anyway.
    let reason_type = request.decision_reason_type.as_deref();
    if request.matched_ask_rule.is_some() || matches!(reason_type, Some("rule" | "hook")) {
        return Vec::new();
    }
    let suggestions = request.permission_suggestions.as_deref();
    grants::from_suggestions(suggestions.unwrap_or_default(), mode, folder)
}

/// Returns the warnings that a permission prompt shows, which explain why Claude Code has stopped
/// to ask.
fn warnings(request: &ToolRequest, folder: &Path) -> Vec<String> {
    let reason_type = request.decision_reason_type.as_deref();
    let reason = request
        .decision_reason
        .as_deref()
        .filter(|reason| !reason.is_empty() && *reason != GENERIC_REASON);
    let mut warnings = match (reason_type, reason) {
        (Some("hook"), Some(reason)) => vec![format!("A hook asks for your approval: {reason}")],
        (Some("hook"), None) => vec!["A hook asks for your approval.".to_owned()],
        (Some("safetyCheck"), Some(reason)) => {
            vec![format!("A safety check flagged this action: {reason}")]
        }
        (_, Some(reason)) => vec![reason.to_owned()],
        (_, None) => Vec::new(),
    };
    if let Some(rule) = &request.matched_ask_rule {
        let tool = str_or_empty(&rule["tool_name"]);
        let rule = match rule["rule_content"].as_str() {
            Some(scope) => format!("{tool}({scope})"),
            None => tool.to_owned(),
        };
        warnings.push(format!(
            "This action matches {rule} in the \"ask\" list of Claude Code's settings."
        ));
    } else if reason_type == Some("rule") {
        warnings.push("This action matches the \"ask\" list of Claude Code's settings.".to_owned());
    }
    if let Some(path) = &request.blocked_path
        && !Path::new(path).starts_with(folder)
    {
        warnings.push(format!(
            "This action accesses {path}, which is outside the session's folder."
        ));
    }
    if request.auto_mode_unchecked {
        warnings.push("Auto mode's safety check did not run for this action.".to_owned());
    }
    warnings
}

/// The questions of an `AskUserQuestion` call. A call of any other tool has none.
fn questions(request: &ToolRequest) -> Vec<Question> {
    if request.tool_name != "AskUserQuestion" {
        return Vec::new();
    }
    let inputs = Vec::<QuestionInput>::deserialize(&request.input["questions"]).unwrap_or_default();
    inputs.into_iter().map(Question::from).collect()
}

impl From<QuestionInput> for Question {
    fn from(input: QuestionInput) -> Self {
        let (options, descriptions) = input
            .options
            .into_iter()
            .map(|option| (option.label, option.description))
            .unzip();
        Self {
            text: input.question,
            takes_several: input.multi_select,
            options,
            descriptions,
            ..Self::default()
        }
    }
}
