//! What Claude Code asks its host: permissions, questions, MCP forms and links, and consent to extra usage.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use smoor_core::agent::{AgentEvent, Answer, Prompt, Question};

use super::frames::{Request, ToolRequest};
use super::grants::{self, Grant};
use super::notices::warn;
use super::{Protocol, respond};
use crate::CodecOutput;
use crate::claude::tools;
use crate::common::ansi::strip_ansi;
use crate::common::elicitation::Elicitation;
use crate::common::json::str_or_empty;

/// Unless the host declares this dialog, Claude Code bills extra usage without asking.
pub(super) const OVERAGE_DIALOG: &str = "fable_overage_consent_prompt";
/// Claude Code's reason when it has none in particular.
const USUAL_REASON: &str = "This command requires approval";

/// A request that waits for the user's answer.
pub(super) enum OpenPrompt {
    Tool(Box<ToolRequest>, Vec<Grant>),
    Elicitation(Elicitation),
    Overage,
}

#[derive(Deserialize)]
struct Asked {
    question: String,
    #[serde(default)]
    options: Vec<Choice>,
    #[serde(default, rename = "multiSelect")]
    takes_several: bool,
}

#[derive(Deserialize)]
struct Choice {
    label: String,
    #[serde(default)]
    description: String,
}

impl Protocol {
    pub(super) fn serve_request(&mut self, id: String, request: &Value, out: &mut CodecOutput) {
        let (prompt, open) = match Request::deserialize(request) {
            Ok(Request::CanUseTool(tool)) => {
                let grants = tool.grants(self.mode(), &self.setup.folder);
                (
                    tool.prompt(id.clone(), &grants, &self.setup.folder),
                    OpenPrompt::Tool(tool, grants),
                )
            }
            Ok(Request::Elicitation {
                mcp_server_name,
                message,
                url,
                requested_schema,
                property_order,
            }) => {
                let elicitation = match url {
                    Some(url) => Elicitation::link(&mcp_server_name, &message, &url),
                    None => Elicitation::form(
                        &mcp_server_name,
                        &message,
                        &requested_schema,
                        &property_order,
                    ),
                };
                (
                    elicitation.prompt(id.clone()),
                    OpenPrompt::Elicitation(elicitation),
                )
            }
            Ok(Request::UserDialog {
                dialog_kind,
                payload,
            }) if dialog_kind == OVERAGE_DIALOG => {
                (overage_prompt(id.clone(), &payload), OpenPrompt::Overage)
            }
            // Any answer would count as the user's. Claude Code cancels the dialog at its own deadline.
            Ok(Request::UserDialog { dialog_kind, .. }) => {
                let text = format!(
                    "Claude Code opened a dialog that Smoor cannot show ({dialog_kind}). If the turn does not go on, \
                     interrupt it and continue in a terminal."
                );
                return warn(&text, out);
            }
            // Left unanswered, the turn would wait for ever.
            Ok(Request::Other) | Err(_) => {
                respond(
                    json!({"subtype": "error", "request_id": id, "error": "Smoor cannot do this"}),
                    out,
                );
                let text = format!(
                    "Claude Code asked for something that Smoor cannot do ({}), and got an error. To do it, continue \
                     in a terminal.",
                    str_or_empty(&request["subtype"])
                );
                return warn(&text, out);
            }
        };
        self.prompts.insert(id, open);
        out.events.push(AgentEvent::PromptOpened(prompt));
    }
}

impl OpenPrompt {
    pub(super) fn response(self, answer: Answer) -> Value {
        match (self, answer) {
            (Self::Tool(request, grants), answer) => request.decision(answer, grants),
            (Self::Elicitation(elicitation), answer) => elicitation.result(&answer),
            (Self::Overage, Answer::Allow | Answer::Always) => {
                json!({"behavior": "completed", "result": "consent"})
            }
            // The dialog's own "no" could also rewrite the default model in the user's settings.
            (Self::Overage, _) => json!({"behavior": "cancelled"}),
        }
    }
}

fn overage_prompt(id: String, payload: &Value) -> Prompt {
    let model = payload["modelName"].as_str().unwrap_or("This model");
    let mut text = format!(
        "{model} now needs usage credits, which are billed on top of your subscription.\nAllow to keep using it and \
         pay for that. Deny to switch this session to a model that your plan includes."
    );
    if let Some(cents) = payload["balanceCents"].as_f64() {
        text += &format!(
            "\nYour balance is {:.2} {}",
            cents / 100.0,
            str_or_empty(&payload["currency"])
        );
    }
    let mut warnings = vec![
        "This costs money beyond your subscription, and is not asked again for each request."
            .to_owned(),
    ];
    if payload["overagesEnabled"] == false {
        warnings
            .push("Usage credits are turned off for your account, and allowing this does not turn them on.".to_owned());
    }
    Prompt {
        warnings,
        defaults_to_no: true,
        is_consent: true,
        ..Prompt::permission(id, "Wants to use paid extra usage", text)
    }
}

impl ToolRequest {
    fn prompt(&self, id: String, grants: &[Grant], folder: &Path) -> Prompt {
        let questions = self.questions();
        let mut prompt = if questions.is_empty() {
            tools::request(id, &self.tool_name, &self.input, folder)
        } else {
            Prompt::questions(id, questions)
        };
        prompt.warnings.extend(
            self.warnings(folder)
                .iter()
                .map(|warning| strip_ansi(warning)),
        );
        Prompt {
            is_of_subagent: self.agent_id.is_some(),
            always_grants: grants.iter().map(|grant| grant.sentence.clone()).collect(),
            defaults_to_no: self.default_to_no,
            ..prompt
        }
    }

    /// Why Claude Code stops to ask.
    fn warnings(&self, folder: &Path) -> Vec<String> {
        let mut warnings = Vec::new();
        let reason = self
            .decision_reason
            .as_deref()
            .filter(|reason| !reason.is_empty() && *reason != USUAL_REASON);
        match (self.decision_reason_type.as_deref(), reason) {
            (Some("hook"), Some(reason)) => {
                warnings.push(format!("A hook asks for your approval: {reason}"))
            }
            (Some("hook"), None) => warnings.push("A hook asks for your approval.".to_owned()),
            (Some("safetyCheck"), Some(reason)) => {
                warnings.push(format!("A safety check stopped this: {reason}"))
            }
            (_, reason) => warnings.extend(reason.map(str::to_owned)),
        }
        if let Some(rule) = &self.matched_ask_rule {
            let scope = rule["rule_content"]
                .as_str()
                .map(|scope| format!("({scope})"))
                .unwrap_or_default();
            warnings.push(format!(
                "The ask rule {}{scope} in your settings covers this.",
                str_or_empty(&rule["tool_name"])
            ));
        } else if self.decision_reason_type.as_deref() == Some("rule") {
            warnings.push("An ask rule in your settings covers this.".to_owned());
        }
        if let Some(path) = self
            .blocked_path
            .as_ref()
            .filter(|path| !Path::new(path).starts_with(folder))
        {
            warnings.push(format!(
                "This reaches {path}, which is outside the session's folder."
            ));
        }
        if self.auto_mode_unchecked {
            warnings.push("Auto mode's safety check did not run for this call.".to_owned());
        }
        warnings
    }

    fn grants(&self, mode: Option<&str>, folder: &Path) -> Vec<Grant> {
        // An ask rule or a hook outranks any rule that allows, so Claude Code would ask again.
        let asks_anyway = self.matched_ask_rule.is_some()
            || matches!(self.decision_reason_type.as_deref(), Some("rule" | "hook"));
        if self.suppress_always_allow_rule || self.auto_mode_unchecked {
            Vec::new()
        } else if self.tool_name == "ExitPlanMode" {
            vec![grants::accept_edits()]
        } else if asks_anyway {
            Vec::new()
        } else {
            grants::suggested(
                self.permission_suggestions.as_deref().unwrap_or_default(),
                mode,
                folder,
            )
        }
    }

    fn decision(mut self, answer: Answer, grants: Vec<Grant>) -> Value {
        match answer {
            Answer::Always if !grants.is_empty() => {
                let updates = Vec::from_iter(grants.into_iter().map(|grant| grant.update));
                json!({"behavior": "allow", "updatedPermissions": updates})
            }
            Answer::Allow | Answer::Always => json!({"behavior": "allow"}),
            Answer::Deny => json!({"behavior": "deny", "message": "The user denied this."}),
            Answer::DenyBecause(reason) => {
                json!({"behavior": "deny", "message": format!("The user denied this: {reason}")})
            }
            Answer::Replies(replies) => {
                let questions = self.questions().into_iter().map(|question| question.text);
                let answers: Map<_, _> = questions
                    .zip(replies.into_iter().map(Value::from))
                    .collect();
                if let Some(input) = self.input.as_object_mut() {
                    input.insert("answers".to_owned(), answers.into());
                }
                json!({"behavior": "allow", "updatedInput": self.input})
            }
        }
    }

    fn questions(&self) -> Vec<Question> {
        let asked = Vec::<Asked>::deserialize(&self.input["questions"]).ok();
        let question = |asked: Asked| Question {
            text: asked.question,
            takes_several: asked.takes_several,
            descriptions: asked
                .options
                .iter()
                .map(|choice| choice.description.clone())
                .collect(),
            options: asked
                .options
                .into_iter()
                .map(|choice| choice.label)
                .collect(),
            ..Question::default()
        };
        asked
            .filter(|_| self.tool_name == "AskUserQuestion")
            .into_iter()
            .flatten()
            .map(question)
            .collect()
    }
}
