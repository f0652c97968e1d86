//! MCP *elicitation*: a server's request that the user fill in a form or open a link. Both agents
//! pass such a request on to their host in the same shape.

use serde_json::{Map, Value, json};
use smoor_core::agent::{Answer, Prompt, Question, ReplyFormat};

use crate::common::json::{array_or_empty, str_or_empty, string_or_empty};

const YES: &str = "Yes";
const NO: &str = "No";
/// The words that mark a name as that of a secret, in lower case and without separators.
const SECRET_WORDS: [&str; 8] = [
    "accesskey",
    "apikey",
    "credential",
    "passphrase",
    "password",
    "privatekey",
    "secret",
    "token",
];

/// Whether a field or a setting with this name is likely to hold a secret.
pub(crate) fn names_a_secret(name: &str) -> bool {
    let letters = name.to_lowercase().replace(['_', '-', ' '], "");
    SECRET_WORDS.iter().any(|word| letters.contains(word))
}

/// An MCP server's request for input. A form without fields is a request for confirmation.
#[derive(Debug)]
pub(crate) struct Elicitation {
    server: String,
    message: String,
    link: Option<String>,
    fields: Vec<FormField>,
}

/// One field of a form, with its JSON schema.
#[derive(Debug)]
struct FormField {
    name: String,
    schema: Value,
    is_required: bool,
}

impl Elicitation {
    /// Creates a form from its JSON `schema`. The fields that `order` names come first, in that
    /// order.
    pub(crate) fn form(server: &str, message: &str, schema: &Value, order: &[Value]) -> Self {
        let required_names = array_or_empty(&schema["required"]);
        let mut fields = Vec::new();
        for (name, field_schema) in schema["properties"].as_object().into_iter().flatten() {
            fields.push(FormField {
                name: name.clone(),
                schema: field_schema.clone(),
                is_required: required_names.iter().any(|required| required == name),
            });
        }
        fields.sort_by_key(|field| {
            let position = order.iter().position(|name| *name == field.name);
            position.unwrap_or(usize::MAX)
        });
        Self {
            server: server.to_owned(),
            message: message.to_owned(),
            link: None,
            fields,
        }
    }

    /// Creates a request that the user open `url`, for example to sign in.
    pub(crate) fn link(server: &str, message: &str, url: &str) -> Self {
        Self {
            link: Some(url.to_owned()),
            ..Self::form(server, message, &Value::Null, &[])
        }
    }

    pub(crate) fn prompt(&self, id: String) -> Prompt {
        let title = |what: &str| format!("The MCP server \"{}\" asks {what}", self.server);
        if let Some(link) = &self.link {
            let text = format!("{}\n{link}", self.message);
            return Prompt {
                link: Some(link.clone()),
                ..Prompt::permission(id, &title("you to open a link"), text)
            };
        }
        if self.fields.is_empty() {
            return Prompt::permission(id, &title("for your confirmation"), self.message.clone());
        }
        let form = Prompt::questions(id, self.fields.iter().map(FormField::question).collect());
        Prompt {
            title: title("for input"),
            reason: Some(self.message.clone()),
            ..form
        }
    }

    /// Converts the user's answer to MCP's own result, which both agents accept. An empty reply
    /// leaves its field out.
    pub(crate) fn result(&self, answer: &Answer) -> Value {
        match answer {
            Answer::Allow | Answer::Always => json!({"action": "accept", "content": {}}),
            Answer::Deny | Answer::DenyBecause(_) => json!({"action": "decline"}),
            Answer::Replies(replies) => {
                let given = self
                    .fields
                    .iter()
                    .zip(replies)
                    .filter(|(_, reply)| !reply.trim().is_empty());
                let content: Map<_, _> = given
                    .map(|(field, reply)| (field.name.clone(), field.value(reply)))
                    .collect();
                json!({"action": "accept", "content": content})
            }
        }
    }
}

impl FormField {
    fn question(&self) -> Question {
        let label = self.schema["title"].as_str().unwrap_or(&self.name);
        let options: Vec<String> = self.choices().into_iter().map(|(label, _)| label).collect();
        let format = match str_or_empty(&self.schema["type"]) {
            _ if !options.is_empty() => ReplyFormat::Choice,
            "integer" => ReplyFormat::Integer,
            "number" => ReplyFormat::Number,
            _ => ReplyFormat::Text,
        };
        // MCP has no way to mark a secret, and Claude Code drops JSON Schema's marks, so the
        // field's name counts too.
        let is_marked = self.schema["format"] == "password" || self.schema["writeOnly"] == true;
        let is_secret = is_marked
            || (format == ReplyFormat::Text
                && (names_a_secret(&self.name) || names_a_secret(label)));
        Question {
            text: match self.schema["description"].as_str() {
                Some(description) => format!("{label}: {description}"),
                None => label.to_owned(),
            },
            options,
            format,
            takes_several: self.schema["type"] == "array",
            is_optional: !self.is_required,
            is_secret,
            ..Question::default()
        }
    }

    /// The label and the value of each option, if the field takes only certain values.
    fn choices(&self) -> Vec<(String, Value)> {
        let schema = if self.schema["type"] == "array" {
            &self.schema["items"]
        } else {
            &self.schema
        };
        if schema["type"] == "boolean" {
            return vec![(YES.to_owned(), true.into()), (NO.to_owned(), false.into())];
        }
        let choice = |label: &Value, value: &Value| {
            let label = if label.is_string() { label } else { value };
            (string_or_empty(label), value.clone())
        };
        let mut choices = Vec::new();
        for keyword in ["oneOf", "anyOf"] {
            for option in array_or_empty(&schema[keyword]) {
                choices.push(choice(&option["title"], &option["const"]));
            }
        }
        for (index, value) in array_or_empty(&schema["enum"]).iter().enumerate() {
            choices.push(choice(&schema["enumNames"][index], value));
        }
        choices
    }

    /// Converts the user's reply to the JSON type of its form field. The board has already
    /// validated the reply against the field's question.
    fn value(&self, reply: &str) -> Value {
        let question = self.question();
        let chosen = question.chosen_options(reply).unwrap_or_default();
        let mut values = self
            .choices()
            .into_iter()
            .filter(|(label, _)| chosen.contains(&label.as_str()));
        match question.format {
            ReplyFormat::Choice if question.takes_several => {
                values.map(|(_, value)| value).collect()
            }
            ReplyFormat::Choice => values.next().map(|(_, value)| value).unwrap_or_default(),
            ReplyFormat::Integer => json!(reply.trim().parse::<i64>().ok()),
            ReplyFormat::Number => json!(reply.trim().parse::<f64>().ok()),
            ReplyFormat::Text => reply.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_form_asks_in_the_servers_order_and_answers_with_its_types() {
        let schema = json!({
            "required": ["count", "token"],
            "properties": {
                "count": {"type": "integer"},
                "loud": {"type": "boolean", "title": "Be loud"},
                "note": {"type": "string"},
                "size": {"type": "string", "oneOf": [{"const": "s", "title": "Small, or so"}]},
                "tags": {
                    "type": "array",
                    "items": {"enum": ["a", "b", "c"], "enumNames": ["A, really", "B", "C"]},
                },
                "token": {"type": "string", "format": "password"},
            },
        });
        let form = Elicitation::form("notes", "Fill this in", &schema, &[json!("token")]);

        let questions = form.prompt("1".into()).questions;
        let texts: Vec<&String> = questions.iter().map(|question| &question.text).collect();
        assert_eq!(texts, ["token", "count", "Be loud", "note", "size", "tags"]);
        assert!(questions[0].is_secret && !questions[1].is_optional && questions[2].is_optional);

        let replies = [" s3cret", " 3", "no", "", "Small, or so", "A, really, C"]
            .map(str::to_owned)
            .into();
        let content =
            json!({"token": " s3cret", "count": 3, "loud": false, "size": "s", "tags": ["a", "c"]});
        assert_eq!(
            form.result(&Answer::Replies(replies)),
            json!({"action": "accept", "content": content})
        );
    }
}
