//! Permission requests and questions, and the answers to them.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use smoor_core::agent::{Answer, Prompt, Question};

use super::frames::ToolRequest;
use crate::claude::tools;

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

impl ToolRequest {
    pub(super) fn prompt(&self, id: String) -> Prompt {
        let questions = self.questions();
        let prompt = if questions.is_empty() {
            tools::request(id, &self.tool_name, &self.input)
        } else {
            Prompt::asking(id, questions)
        };
        Prompt { is_of_subagent: self.agent_id.is_some(), ..prompt }
    }

    pub(super) fn decision(mut self, answer: Answer) -> Value {
        match answer {
            Answer::Allow => json!({"behavior": "allow"}),
            Answer::Always if self.tool_name == "ExitPlanMode" => {
                let grant = json!({"type": "setMode", "mode": "acceptEdits", "destination": "session"});
                json!({"behavior": "allow", "updatedPermissions": [grant]})
            }
            Answer::Always => json!({"behavior": "allow", "updatedPermissions": self.session_grants()}),
            Answer::Deny => json!({"behavior": "deny", "message": "The user denied this."}),
            Answer::DenyBecause(reason) => {
                json!({"behavior": "deny", "message": format!("The user denied this: {reason}")})
            }
            Answer::Replies(replies) => {
                let questions = self.questions().into_iter().map(|question| question.text);
                let answers: Map<_, _> = questions.zip(replies.into_iter().map(Value::from)).collect();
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
            descriptions: asked.options.iter().map(|choice| choice.description.clone()).collect(),
            options: asked.options.into_iter().map(|choice| choice.label).collect(),
            ..Question::default()
        };
        asked.filter(|_| self.tool_name == "AskUserQuestion").into_iter().flatten().map(question).collect()
    }

    /// For one command Claude Code suggests a rule and also accepting every edit. The rule is
    /// enough. Each grant is moved to the session, as its own destination is a settings file.
    fn session_grants(self) -> Vec<Value> {
        let mut grants = self.permission_suggestions.unwrap_or_default();
        if grants.iter().any(|grant| grant["type"] == "addRules") {
            grants.retain(|grant| grant["type"] != "setMode");
        }
        for grant in grants.iter_mut().filter_map(Value::as_object_mut) {
            grant.insert("destination".to_owned(), "session".into());
        }
        grants
    }
}
