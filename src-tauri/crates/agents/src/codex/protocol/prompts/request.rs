//! Translates Codex's requests for approval or input into prompts, and the user's answers into
//! replies.

use std::path::Path;

use serde_json::{Map, Value, json};
use smoor_core::agent::{Answer, Prompt, Question};

use super::access;
use super::patch::PatchPreview;
use crate::common::elicitation::Elicitation;
use crate::common::json::{array_or_empty, str_or_empty, string_or_empty};

const SANDBOX_WARNING: &str = "If you allow it, this command can run outside the sandbox, with \
    all your access to files and the network.";
const SECRET_WARNING: &str =
    "Codex sends your answer to the model and saves it in the session's transcript.";

/// A request from Codex that waits for the user.
pub(super) struct PromptRequest {
    id: Value,
    kind: RequestKind,
    params: Value,
}

/// What a request asks for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RequestKind {
    Command,
    Patch,
    /// Codex asks for access beyond the sandbox, for all later commands.
    Access,
    Questions,
    /// Codex asks for approval of an MCP tool, or passes on an MCP server's own form or link.
    Elicitation,
}

/// What Smoor needs, besides Codex's request, to build the prompt that the user sees.
pub(super) struct PromptContext<'a> {
    pub folder: &'a Path,
    pub is_sandboxed: bool,
    /// The changes of the patch that the request is about, which the request itself does not
    /// include.
    pub changes: &'a [Value],
}

impl RequestKind {
    /// Returns the kind of a request with this method, or `None` if the method is not supported.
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

impl PromptRequest {
    /// Whether the request asks for access beyond the sandbox for all later commands.
    pub(super) fn is_for_access(&self) -> bool {
        self.kind == RequestKind::Access
    }
    /// Parses a request from Codex that needs the user's answer. For an unsupported request, the
    /// error describes what Codex asked for.
    pub(super) fn new(id: Value, method: &str, params: Value) -> Result<Self, String> {
        let kind = RequestKind::of(method).ok_or(method)?;
        let mode = str_or_empty(&params["mode"]);
        if kind == RequestKind::Elicitation
            && mode != "url"
            && !params["requestedSchema"].is_object()
        {
            return Err(format!(
                "{mode}, for the MCP server \"{}\"",
                str_or_empty(&params["serverName"])
            ));
        }
        Ok(Self { id, kind, params })
    }

    /// Returns the id of the command, patch or tool call that Codex's request is about.
    pub(super) fn item(&self) -> &str {
        str_or_empty(&self.params["itemId"])
    }

    /// The parameters of `turn/steer` that send `text` to the turn that made this request.
    pub(super) fn steering_params(&self, text: &str) -> Value {
        json!({
            "threadId": str_or_empty(&self.params["threadId"]),
            "expectedTurnId": str_or_empty(&self.params["turnId"]),
            "input": [{"type": "text", "text": text}],
        })
    }

    pub(super) fn prompt(&self, id: String, context: &PromptContext) -> Prompt {
        match self.kind {
            RequestKind::Command => self.command_prompt(id, context),
            RequestKind::Patch => self.patch_prompt(id, context),
            RequestKind::Access => self.access_prompt(id),
            RequestKind::Questions => self.questions_prompt(id),
            RequestKind::Elicitation if self.is_tool_approval() => self.tool_prompt(id),
            RequestKind::Elicitation => self.elicitation().prompt(id),
        }
    }

    /// Returns the JSON-RPC reply that gives Codex this answer.
    pub(super) fn reply(&self, answer: &Answer) -> Value {
        json!({"id": self.id, "result": self.result(answer)})
    }

    fn result(&self, answer: &Answer) -> Value {
        let answer = match answer {
            Answer::Always if !self.offers_always() => &Answer::Allow,
            answer => answer,
        };
        match (self.kind, answer) {
            (RequestKind::Elicitation, Answer::Always) => {
                json!({"action": "accept", "content": {}, "_meta": {"persist": "session"}})
            }
            (RequestKind::Elicitation, answer) => self.elicitation().result(answer),
            (_, Answer::Replies(replies)) => {
                let ids = array_or_empty(&self.params["questions"])
                    .iter()
                    .map(|question| str_or_empty(&question["id"]).to_owned());
                let answers: Map<_, _> = ids
                    .zip(replies.iter().map(|reply| json!({"answers": [reply]})))
                    .collect();
                json!({"answers": answers})
            }
            (RequestKind::Questions, _) => json!({"answers": {}}),
            (RequestKind::Access, Answer::Allow) => {
                json!({"permissions": self.params["permissions"], "scope": "turn"})
            }
            (RequestKind::Access, Answer::Always) => {
                json!({"permissions": self.params["permissions"], "scope": "session"})
            }
            (RequestKind::Access, Answer::Deny | Answer::DenyBecause(_)) => {
                json!({"permissions": {}, "scope": "turn"})
            }
            (RequestKind::Command | RequestKind::Patch, Answer::Allow) => {
                json!({"decision": "accept"})
            }
            (RequestKind::Command | RequestKind::Patch, Answer::Always) => {
                json!({"decision": "acceptForSession"})
            }
            (RequestKind::Command | RequestKind::Patch, Answer::Deny | Answer::DenyBecause(_)) => {
                json!({"decision": "decline"})
            }
        }
    }

    /// Whether the prompt can offer "Allow for this session", because Codex would remember such an
    /// approval.
    fn offers_always(&self) -> bool {
        let params = &self.params;
        match self.kind {
            // Codex remembers the approval of a command even where it does not list that decision.
            RequestKind::Command => {
                array_or_empty(&params["availableDecisions"]).contains(&json!("acceptForSession"))
                    || (params["command"].is_string()
                        && params["kind"].as_str().is_none_or(|kind| kind == "command"))
            }
            RequestKind::Patch | RequestKind::Access => true,
            RequestKind::Questions => false,
            RequestKind::Elicitation => {
                let persist = &params["_meta"]["persist"];
                self.is_tool_approval()
                    && (persist == "session" || array_or_empty(persist).contains(&json!("session")))
            }
        }
    }

    /// Returns the warnings that a prompt starts with: Codex's reason for asking, if it gave one.
    fn warnings(&self) -> Vec<String> {
        match str_or_empty(&self.params["reason"]) {
            reason if reason.trim().is_empty() => Vec::new(),
            reason => vec![format!("Reason: {reason}")],
        }
    }

    /// Builds the prompt for a command. The request does not say whether the command will leave the
    /// sandbox, and any approval can allow that unless the request lists the access that it adds.
    fn command_prompt(&self, id: String, context: &PromptContext) -> Prompt {
        let params = &self.params;
        let mut warnings = self.warnings();
        let added_access = access::phrases(&params["additionalPermissions"]).join(", ");
        let mut title = None;
        let mut grant = "Run this exact command again in the same folder without asking".to_owned();
        if let Some(host) = params["networkApprovalContext"]["host"].as_str() {
            let protocol = str_or_empty(&params["networkApprovalContext"]["protocol"]);
            title = Some("Wants to use the network");
            warnings.push(format!(
                "This connects to {host} over {protocol}, which the sandbox does not allow."
            ));
            grant = format!("Let any command connect to {host} over {protocol} without asking");
        } else if params["kind"] == "writeStdin" {
            title = Some("Wants to send input to a running command");
            grant = "Send this input again without asking".to_owned();
        } else if added_access.is_empty() && context.is_sandboxed {
            warnings.push(SANDBOX_WARNING.to_owned());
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
            is_plain_command: title.is_none(),
            ..Prompt::permission(id, title.unwrap_or("Wants to run a command"), text)
        }
    }

    fn patch_prompt(&self, id: String, context: &PromptContext) -> Prompt {
        let patch = PatchPreview::new(context.changes, context.folder);
        let prompt = Prompt::permission(id, "Wants to change files", patch.text());
        let mut warnings = [self.warnings(), patch.warnings].concat();
        let grant =
            |path: &String| format!("Change, overwrite or delete {path} again without asking");
        let mut always_grants: Vec<String> = patch.paths.iter().map(grant).collect();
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
        let questions = array_or_empty(&self.params["questions"])
            .iter()
            .map(parse_question);
        let mut prompt = Prompt::questions(id, questions.collect());
        if prompt.questions.iter().any(|question| question.is_secret) {
            prompt.warnings.push(SECRET_WARNING.to_owned());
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

    /// Returns an MCP server's form or link. Codex sorts a form's fields by name, so only the list
    /// of `required` fields still has the server's order.
    fn elicitation(&self) -> Elicitation {
        let params = &self.params;
        let server = str_or_empty(&params["serverName"]);
        let message = str_or_empty(&params["message"]);
        let schema = &params["requestedSchema"];
        if params["mode"] == "url" {
            Elicitation::link(server, message, str_or_empty(&params["url"]))
        } else {
            Elicitation::form(server, message, schema, array_or_empty(&schema["required"]))
        }
    }
}

fn parse_question(question: &Value) -> Question {
    let options = array_or_empty(&question["options"]);
    let field_of_each = |name: &str| {
        options
            .iter()
            .map(|option| string_or_empty(&option[name]))
            .collect()
    };
    Question {
        text: string_or_empty(&question["question"]),
        options: field_of_each("label"),
        descriptions: field_of_each("description"),
        is_secret: question["isSecret"] == true,
        ..Question::default()
    }
}
