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
}

#[derive(Deserialize)]
struct Choice {
    label: String,
}

impl ToolRequest {
    pub(super) fn prompt(&self, id: String) -> Prompt {
        let questions = self.questions();
        if questions.is_empty() {
            let (title, text) = tools::request(&self.tool_name, &self.input);
            return Prompt::permission(id, &title, text);
        }
        Prompt::asking(id, questions)
    }

    pub(super) fn decision(mut self, answer: Answer) -> Value {
        match answer {
            Answer::Allow => json!({"behavior": "allow"}),
            Answer::Always => json!({"behavior": "allow", "updatedPermissions": self.session_grants()}),
            Answer::Deny => json!({"behavior": "deny", "message": "The user denied this."}),
            Answer::Replies(replies) => {
                let questions = self.questions().into_iter().map(|question| question.text);
                let answers: Map<_, _> = questions.zip(replies.into_iter().map(Value::from)).collect();
                self.input["answers"] = answers.into();
                json!({"behavior": "allow", "updatedInput": self.input})
            }
        }
    }

    fn questions(&self) -> Vec<Question> {
        let asked = Vec::<Asked>::deserialize(&self.input["questions"]).ok();
        let question = |asked: Asked| Question {
            text: asked.question,
            options: asked.options.into_iter().map(|choice| choice.label).collect(),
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
