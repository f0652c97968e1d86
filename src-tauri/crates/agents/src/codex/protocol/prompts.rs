//! Approvals and questions, and the answers to them.

use std::path::Path;

use serde_json::{Map, Value, json};
use smoor_core::agent::{Answer, Prompt, Question};
use smoor_core::conversation::FileChange;

use crate::changes::written;
use crate::json::{list, string, words};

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
        words(&self.params["itemId"])
    }

    pub(super) fn thread(&self) -> &str {
        words(&self.params["threadId"])
    }

    pub(super) fn turn(&self) -> &str {
        words(&self.params["turnId"])
    }

    /// A patch is not in its request, but among the `changes` of the item that began before it.
    pub(super) fn prompt(&self, id: String, changes: Option<&Value>, folder: &Path) -> Prompt {
        let (params, changes) = (&self.params, changes.map_or(&[][..], list));
        let (title, what) = match self.kind {
            Kind::Command => ("Wants to run a command", words(&params["command"]).to_owned()),
            Kind::Patch => ("Wants to change files", lines(changes.iter().map(change))),
            Kind::Access => ("Wants more access", format!("{:#}", params["permissions"])),
            Kind::Questions => return Prompt::asking(id, list(&params["questions"]).iter().map(question).collect()),
        };
        let grants = ["networkApprovalContext", "additionalPermissions", "grantRoot"].into_iter();
        let grants = grants.filter(|name| !params[name].is_null()).map(|name| format!("{name}: {}", params[name]));
        let elsewhere = params["cwd"].as_str().filter(|cwd| Path::new(cwd) != folder).map(|cwd| format!("in {cwd}"));
        let grants = Vec::from_iter(elsewhere.into_iter().chain(grants));
        // A client that shows the diffs in place of the text would leave a grant out.
        let changes = changes.iter().filter(|_| grants.is_empty()).map(file_change).collect();
        let reason = params["reason"].as_str().map(str::to_owned);
        Prompt { changes, reason, ..Prompt::permission(id, title, lines([what].into_iter().chain(grants))) }
    }

    pub(super) fn result(&self, answer: Answer) -> Value {
        match (self.kind, answer) {
            (_, Answer::Replies(replies)) => {
                let ids = list(&self.params["questions"]).iter().map(|question| words(&question["id"]).to_owned());
                let answers: Map<_, _> =
                    ids.zip(replies.into_iter().map(|reply| json!({"answers": [reply]}))).collect();
                json!({"answers": answers})
            }
            (Kind::Questions, _) => json!({"answers": {}}),
            (Kind::Access, Answer::Allow) => json!({"permissions": self.params["permissions"], "scope": "turn"}),
            (Kind::Access, Answer::Always) => json!({"permissions": self.params["permissions"], "scope": "session"}),
            (Kind::Access, Answer::Deny | Answer::DenyBecause(_)) => json!({"permissions": {}, "scope": "turn"}),
            (Kind::Command | Kind::Patch, Answer::Allow) => json!({"decision": "accept"}),
            (Kind::Command | Kind::Patch, Answer::Always) => json!({"decision": "acceptForSession"}),
            (Kind::Command | Kind::Patch, Answer::Deny | Answer::DenyBecause(_)) => json!({"decision": "decline"}),
        }
    }
}

/// Outside its plan mode Codex does not wait for an answer, and puts its questions into a message.
pub(super) fn in_message(item: &Value) -> Option<Prompt> {
    let question = |asked: &Value| Question {
        text: words(&asked["title"]).to_owned(),
        options: list(&asked["options"]).iter().map(string).collect(),
        ..Question::default()
    };
    let questions = item["questions"].as_array().filter(|all| !all.is_empty())?.iter().map(question).collect();
    Some(Prompt { by_message: true, ..Prompt::asking(words(&item["id"]).to_owned(), questions) })
}

fn question(asked: &Value) -> Question {
    let of_options = |name: &str| list(&asked["options"]).iter().map(|option| string(&option[name])).collect();
    let (options, descriptions) = (of_options("label"), of_options("description"));
    Question { text: string(&asked["question"]), options, descriptions, ..Question::default() }
}

/// Of a file that is added or deleted, the "diff" is its text.
fn file_change(change: &Value) -> FileChange {
    let (path, diff, kind) = (words(&change["path"]), words(&change["diff"]), &change["kind"]);
    match words(&kind["type"]) {
        "add" => written(path, Some("new"), diff),
        "delete" => {
            FileChange::new(path, Some("deleted".to_owned()), diff.lines().map(|line| format!("-{line}\n")).collect())
        }
        _ => FileChange::new(path, kind["move_path"].as_str().map(|to| format!("moved to {to}")), diff.to_owned()),
    }
}

fn change(change: &Value) -> String {
    let moved = change["kind"]["move_path"].as_str().map(|to| format!(", and move to {to}")).unwrap_or_default();
    format!(
        "{} ({}{moved})\n{}",
        words(&change["path"]),
        words(&change["kind"]["type"]),
        words(&change["diff"]).trim_end()
    )
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}
