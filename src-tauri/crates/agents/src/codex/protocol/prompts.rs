//! Approvals and questions, and the answers to them.

use std::path::Path;

use serde_json::{Map, Value, json};
use smoor_core::agent::{Answer, Prompt, Question};

use super::access;
use super::patch::Patch;
use crate::common::elicitation::Elicitation;
use crate::common::json::{array_or_empty, str_or_empty, string_or_empty};

const LEAVES_SANDBOX: &str = "If you allow it, this command can run outside the sandbox, with all your access to files and the network.";
const SECRET_IS_KEPT: &str =
    "Codex gives your answer to the model and writes it into the session's transcript.";

/// A request of Codex's that waits for the user.
pub(super) struct Asked {
    pub id: Value,
    kind: Kind,
    params: Value,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Command,
    Patch,
    Access,
    Questions,
    /// The approval of an MCP tool, or an MCP server's own form or link.
    Elicitation,
}

/// What a prompt depends on besides its request.
pub(super) struct Context<'a> {
    pub folder: &'a Path,
    pub is_sandboxed: bool,
    /// A patch is not in its request, but among the `changes` of the item that began before it.
    pub changes: &'a [Value],
}

impl Kind {
    /// `None` for a request that the codec cannot serve.
    pub(super) fn of(method: &str) -> Option<Self> {
        Some(match method {
            "item/commandExecution/requestApproval" => Self::Command,
            "item/fileChange/requestApproval" => Self::Patch,
            "item/permissions/requestApproval" => Self::Access,
            "item/tool/requestUserInput" => Self::Questions,
            "mcpServer/elicitation/request" => Self::Elicitation,
            _ => return None,
        })
    }
}

impl Asked {
    /// Whether it asks for access beyond the sandbox for all later commands.
    pub(super) fn is_for_access(&self) -> bool {
        self.kind == Kind::Access
    }
    /// The error names what Codex asked for, if the codec cannot serve it.
    pub(super) fn new(id: Value, method: &str, params: Value) -> Result<Self, String> {
        let kind = Kind::of(method).ok_or(method)?;
        let mode = str_or_empty(&params["mode"]);
        if kind == Kind::Elicitation && mode != "url" && !params["requestedSchema"].is_object() {
            return Err(format!(
                "{mode}, for the MCP server \"{}\"",
                str_or_empty(&params["serverName"])
            ));
        }
        Ok(Self { id, kind, params })
    }

    pub(super) fn item(&self) -> &str {
        str_or_empty(&self.params["itemId"])
    }

    pub(super) fn thread(&self) -> &str {
        str_or_empty(&self.params["threadId"])
    }

    pub(super) fn turn(&self) -> &str {
        str_or_empty(&self.params["turnId"])
    }

    pub(super) fn prompt(&self, id: String, context: &Context) -> Prompt {
        match self.kind {
            Kind::Command => self.command_prompt(id, context),
            Kind::Patch => self.patch_prompt(id, context),
            Kind::Access => self.access_prompt(id),
            Kind::Questions => self.questions_prompt(id),
            Kind::Elicitation if self.is_tool_approval() => self.tool_prompt(id),
            Kind::Elicitation => self.elicitation().prompt(id),
        }
    }

    pub(super) fn result(&self, answer: Answer) -> Value {
        let answer = if answer == Answer::Always && !self.offers_always() {
            Answer::Allow
        } else {
            answer
        };
        match (self.kind, answer) {
            (Kind::Elicitation, Answer::Always) => {
                json!({"action": "accept", "content": {}, "_meta": {"persist": "session"}})
            }
            (Kind::Elicitation, answer) => self.elicitation().result(&answer),
            (_, Answer::Replies(replies)) => {
                let ids = array_or_empty(&self.params["questions"])
                    .iter()
                    .map(|question| str_or_empty(&question["id"]).to_owned());
                let answers: Map<_, _> = ids
                    .zip(replies.into_iter().map(|reply| json!({"answers": [reply]})))
                    .collect();
                json!({"answers": answers})
            }
            (Kind::Questions, _) => json!({"answers": {}}),
            (Kind::Access, Answer::Allow) => {
                json!({"permissions": self.params["permissions"], "scope": "turn"})
            }
            (Kind::Access, Answer::Always) => {
                json!({"permissions": self.params["permissions"], "scope": "session"})
            }
            (Kind::Access, Answer::Deny | Answer::DenyBecause(_)) => {
                json!({"permissions": {}, "scope": "turn"})
            }
            (Kind::Command | Kind::Patch, Answer::Allow) => json!({"decision": "accept"}),
            (Kind::Command | Kind::Patch, Answer::Always) => {
                json!({"decision": "acceptForSession"})
            }
            (Kind::Command | Kind::Patch, Answer::Deny | Answer::DenyBecause(_)) => {
                json!({"decision": "decline"})
            }
        }
    }

    /// Whether Codex would remember an approval for the session.
    fn offers_always(&self) -> bool {
        let params = &self.params;
        match self.kind {
            // Codex remembers the approval of a command even where it does not list that decision.
            Kind::Command => {
                array_or_empty(&params["availableDecisions"]).contains(&json!("acceptForSession"))
                    || (params["command"].is_string()
                        && params["kind"].as_str().is_none_or(|kind| kind == "command"))
            }
            Kind::Patch | Kind::Access => true,
            Kind::Questions => false,
            Kind::Elicitation => {
                let persist = &params["_meta"]["persist"];
                self.is_tool_approval()
                    && (persist == "session" || array_or_empty(persist).contains(&json!("session")))
            }
        }
    }

    /// Codex's reason for asking, as the first warning.
    fn warnings(&self) -> Vec<String> {
        let reason = self.params["reason"]
            .as_str()
            .filter(|reason| !reason.trim().is_empty());
        Vec::from_iter(reason.map(|reason| format!("Reason: {reason}")))
    }

    /// The request does not say whether the command will leave the sandbox. Any approval can have that effect,
    /// unless it names the access that it adds.
    fn command_prompt(&self, id: String, context: &Context) -> Prompt {
        let (params, mut warnings) = (&self.params, self.warnings());
        let added_access = access::phrases(&params["additionalPermissions"]).join(", ");
        let mut title = "Wants to run a command";
        let mut grant = "Run this exact command again in the same folder without asking".to_owned();
        if let Some(host) = params["networkApprovalContext"]["host"].as_str() {
            let protocol = str_or_empty(&params["networkApprovalContext"]["protocol"]);
            title = "Wants to use the network";
            warnings.push(format!(
                "This connects to {host} over {protocol}, which the sandbox does not allow."
            ));
            grant = format!("Let any command connect to {host} over {protocol} without asking");
        } else if params["kind"] == "writeStdin" {
            title = "Wants to send input to a running command";
            grant = "Send this input again without asking".to_owned();
        } else if added_access.is_empty() && context.is_sandboxed {
            warnings.push(LEAVES_SANDBOX.to_owned());
            grant.push_str(", also outside the sandbox");
        }
        if !added_access.is_empty() {
            warnings.push(format!(
                "Beyond its sandbox, this command will be able to {added_access}."
            ));
            grant.push_str(", with the same added access");
        }
        let subject = params["command"]
            .as_str()
            .or(params["networkApprovalContext"]["host"].as_str());
        let mut text = subject.unwrap_or_default().to_owned();
        if let Some(cwd) = params["cwd"]
            .as_str()
            .filter(|cwd| Path::new(cwd) != context.folder)
        {
            text = format!("{text}\nin {cwd}");
        }
        let always_grants = if self.offers_always() {
            vec![grant]
        } else {
            Vec::new()
        };
        Prompt {
            warnings,
            always_grants,
            ..Prompt::permission(id, title, text)
        }
    }

    fn patch_prompt(&self, id: String, context: &Context) -> Prompt {
        let patch = Patch::new(context.changes, context.folder);
        let prompt = Prompt::permission(id, "Wants to change files", patch.text());
        let mut warnings = [self.warnings(), patch.warnings].concat();
        let grant =
            |path: &String| format!("Change, overwrite or delete {path} again without asking");
        let mut always_grants = Vec::from_iter(patch.paths.iter().map(grant));
        if let Some(root) = self.params["grantRoot"].as_str() {
            warnings.push(format!(
                "Codex also asks to write anywhere in {root} for the rest of the session."
            ));
            always_grants.push(format!("Write anywhere in {root}"));
        }
        Prompt {
            changes: patch.changes,
            warnings,
            always_grants,
            ..prompt
        }
    }

    fn access_prompt(&self, id: String) -> Prompt {
        let phrases = access::phrases(&self.params["permissions"]);
        let text = format!(
            "Until this turn ends, let every command {}.",
            phrases.join(", ")
        );
        Prompt {
            reason: self.params["reason"].as_str().map(str::to_owned),
            warnings: vec!["This access goes beyond the sandbox.".to_owned()],
            always_grants: phrases
                .iter()
                .map(|phrase| format!("Let every command {phrase} in later turns too"))
                .collect(),
            ..Prompt::permission(id, "Wants more access", text)
        }
    }

    fn questions_prompt(&self, id: String) -> Prompt {
        let mut prompt = Prompt::questions(
            id,
            array_or_empty(&self.params["questions"])
                .iter()
                .map(question)
                .collect(),
        );
        if prompt.questions.iter().any(|question| question.is_secret) {
            prompt.warnings.push(SECRET_IS_KEPT.to_owned());
        }
        prompt
    }

    fn is_tool_approval(&self) -> bool {
        self.params["_meta"]["codex_approval_kind"] == "mcp_tool_call"
    }

    fn tool_prompt(&self, id: String) -> Prompt {
        let (details, server) = (
            &self.params["_meta"],
            str_or_empty(&self.params["serverName"]),
        );
        let mut text = string_or_empty(&self.params["message"]);
        if details["tool_params"]
            .as_object()
            .is_some_and(|arguments| !arguments.is_empty())
        {
            text = format!("{text}\n{:#}", details["tool_params"]);
        }
        let tool = details["tool_name"]
            .as_str()
            .map_or("this tool".to_owned(), |name| format!("the tool {name}"));
        let grant = format!(
            "Run {tool} of the MCP server \"{server}\" again without asking, with any arguments"
        );
        Prompt {
            reason: details["tool_description"].as_str().map(str::to_owned),
            always_grants: if self.offers_always() {
                vec![grant]
            } else {
                Vec::new()
            },
            ..Prompt::permission(id, "Wants to use an MCP tool", text)
        }
    }

    /// Codex sorts a form's fields by name, so only `required` still has the server's order.
    fn elicitation(&self) -> Elicitation {
        let params = &self.params;
        let (server, message, schema) = (
            str_or_empty(&params["serverName"]),
            str_or_empty(&params["message"]),
            &params["requestedSchema"],
        );
        if params["mode"] == "url" {
            Elicitation::link(server, message, str_or_empty(&params["url"]))
        } else {
            Elicitation::form(server, message, schema, array_or_empty(&schema["required"]))
        }
    }
}

/// Outside its plan mode Codex does not wait for an answer, and puts its questions into a message.
pub(super) fn in_message(item: &Value) -> Option<Prompt> {
    let question = |asked: &Value| Question {
        text: str_or_empty(&asked["title"]).to_owned(),
        options: array_or_empty(&asked["options"])
            .iter()
            .map(string_or_empty)
            .collect(),
        ..Question::default()
    };
    let questions = item["questions"]
        .as_array()
        .filter(|all| !all.is_empty())?
        .iter()
        .map(question)
        .collect();
    Some(Prompt {
        by_message: true,
        ..Prompt::questions(str_or_empty(&item["id"]).to_owned(), questions)
    })
}

fn question(asked: &Value) -> Question {
    let of_options = |name: &str| {
        array_or_empty(&asked["options"])
            .iter()
            .map(|option| string_or_empty(&option[name]))
            .collect()
    };
    let (options, descriptions) = (of_options("label"), of_options("description"));
    let is_secret = asked["isSecret"] == true;
    Question {
        text: string_or_empty(&asked["question"]),
        options,
        descriptions,
        is_secret,
        ..Question::default()
    }
}
