//! Approvals and questions, and the answers to them.

use serde_json::{Map, Value, json};
use smoor_core::agent::{Answer, Prompt, Question};

/// A request of Codex's that waits for the user.
pub(super) struct Asked {
    pub id: Value,
    kind: Kind,
    params: Value,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Command,
    Patch,
    Access,
    Questions,
}

impl Asked {
    pub(super) fn of(id: Value, method: &str, params: Value) -> Option<Self> {
        let kind = match method {
            "item/commandExecution/requestApproval" => Kind::Command,
            "item/fileChange/requestApproval" => Kind::Patch,
            "item/permissions/requestApproval" => Kind::Access,
            "item/tool/requestUserInput" => Kind::Questions,
            _ => return None,
        };
        Some(Self { id, kind, params })
    }

    pub(super) fn item(&self) -> &str {
        text(&self.params["itemId"])
    }

    /// A patch is not in its request, but among the `changes` of the item that began before it.
    pub(super) fn prompt(&self, changes: Option<&Value>) -> Prompt {
        let (id, params) = (self.id.to_string(), &self.params);
        let (title, what) = match self.kind {
            Kind::Command => ("Wants to run a command", text(&params["command"]).to_owned()),
            Kind::Patch => ("Wants to change files", lines(changes.map_or(&[][..], list).iter().map(change))),
            Kind::Access => ("Wants more access", format!("{:#}", params["permissions"])),
            Kind::Questions => return Prompt::asking(id, list(&params["questions"]).iter().map(question).collect()),
        };
        let grants = ["networkApprovalContext", "additionalPermissions", "grantRoot"].into_iter();
        let grants = grants.filter(|name| !params[name].is_null()).map(|name| format!("{name}: {}", params[name]));
        Prompt::permission(id, title, lines([what].into_iter().chain(grants)))
    }

    pub(super) fn result(&self, answer: Answer) -> Value {
        match (self.kind, answer) {
            (_, Answer::Replies(replies)) => {
                let ids = list(&self.params["questions"]).iter().map(|question| text(&question["id"]).to_owned());
                let answers: Map<_, _> =
                    ids.zip(replies.into_iter().map(|reply| json!({"answers": [reply]}))).collect();
                json!({"answers": answers})
            }
            (Kind::Questions, _) => json!({"answers": {}}),
            (Kind::Access, Answer::Allow) => json!({"permissions": self.params["permissions"], "scope": "turn"}),
            (Kind::Access, Answer::Always) => json!({"permissions": self.params["permissions"], "scope": "session"}),
            (Kind::Access, Answer::Deny) => json!({"permissions": {}, "scope": "turn"}),
            (Kind::Command | Kind::Patch, Answer::Allow) => json!({"decision": "accept"}),
            (Kind::Command | Kind::Patch, Answer::Always) => json!({"decision": "acceptForSession"}),
            (Kind::Command | Kind::Patch, Answer::Deny) => json!({"decision": "decline"}),
        }
    }
}

/// Outside its plan mode Codex does not wait for an answer, and puts its questions into a message.
pub(super) fn in_message(item: &Value) -> Option<Prompt> {
    let question = |asked: &Value| Question {
        text: text(&asked["title"]).to_owned(),
        options: list(&asked["options"]).iter().map(|option| text(option).to_owned()).collect(),
    };
    let questions = item["questions"].as_array().filter(|all| !all.is_empty())?.iter().map(question).collect();
    Some(Prompt { by_message: true, ..Prompt::asking(text(&item["id"]).to_owned(), questions) })
}

fn question(asked: &Value) -> Question {
    let options = list(&asked["options"]).iter().map(|option| text(&option["label"]).to_owned());
    Question { text: text(&asked["question"]).to_owned(), options: options.collect() }
}

fn change(change: &Value) -> String {
    let moved = change["kind"]["move_path"].as_str().map(|to| format!(", and move to {to}")).unwrap_or_default();
    format!(
        "{} ({}{moved})\n{}",
        text(&change["path"]),
        text(&change["kind"]["type"]),
        text(&change["diff"]).trim_end()
    )
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
