//! Follows each tool call to its outcome.
//!
//! An output alone does not say how its call ended. A script whose patch was declined can report only
//! that it is still running, and an interrupt reads the same at a prompt as in the middle of a command.
//! The events between a call and its output tell these apart.

use std::collections::VecDeque;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;
use smoor_core::conversation::{CallOutcome, FileChange, Rejection};

use super::scripts;
use crate::common::ansi::strip_ansi;
use crate::common::json::{array_or_empty, str_or_empty, string_or_empty};
use crate::common::sandbox::is_sandbox_error;

/// Events come soon after their call, so only the latest calls are kept.
const CALLS_KEPT: usize = 64;
const MASK: &str = "••••••";
const QUESTION_TOOL: &str = "request_user_input";

/// The latest calls of a conversation.
#[derive(Default)]
pub(super) struct Calls(VecDeque<TrackedCall>);

/// An outcome, and the text to show for it.
pub(super) struct CallResult {
    pub text: String,
    pub outcome: CallOutcome,
}

#[derive(Default)]
struct TrackedCall {
    id: String,
    stage: Stage,
    is_script: bool,
    /// The call takes no time once the user has answered, so an interrupt can only have come at its prompt.
    is_instant: bool,
    /// The ids of the questions whose answers may be shown.
    public_questions: Vec<String>,
    requested: Vec<FileChange>,
    applied: Vec<PathBuf>,
    /// Codex records no event for a command that its sandbox stops at once.
    has_run_command: bool,
    rejection: Option<Rejection>,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Stage {
    #[default]
    Open,
    /// The script has given an output, and is still running.
    Yielded,
    Ended,
}

impl Calls {
    /// Takes in the payload of the next line, and returns the result that the line reports, if any.
    pub(super) fn add(&mut self, payload: &Value) -> Option<CallResult> {
        match str_or_empty(&payload["type"]) {
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                self.push(TrackedCall::new(payload));
                None
            }
            "function_call_output" | "custom_tool_call_output" => Some(self.add_output(payload)),
            "item_completed" => {
                self.add_event(&payload["item"], str_or_empty(&payload["item"]["id"]))
            }
            "patch_apply_end" | "exec_command_end" => {
                self.add_event(payload, str_or_empty(&payload["call_id"]))
            }
            "turn_aborted" => {
                let call = self.0.iter_mut().rfind(|call| call.is_script)?;
                let was_waiting =
                    call.stage == Stage::Yielded && call.is_instant && call.applied.is_empty();
                (was_waiting && call.rejection.is_none())
                    .then(|| call.reject_late(Rejection::Denied))
            }
            _ => None,
        }
    }

    fn push(&mut self, call: TrackedCall) {
        if self.0.len() == CALLS_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(call);
    }

    fn add_event(&mut self, event: &Value, id: &str) -> Option<CallResult> {
        // What a script does has an id of its own, which does not name the script.
        let own = self.0.iter().rposition(|call| call.id == id);
        let index = own.or_else(|| self.0.iter().rposition(|call| call.is_script))?;
        let call = &mut self.0[index];
        let rejection = match (str_or_empty(&event["type"]), str_or_empty(&event["status"])) {
            (
                "FileChange" | "patch_apply_end" | "CommandExecution" | "exec_command_end",
                "declined",
            ) => rejection_in(str_or_empty(&event["stderr"])).unwrap_or(Rejection::Denied),
            ("FileChange" | "patch_apply_end", status)
                if status == "completed" || event["success"] == true =>
            {
                call.applied
                    .extend(event["changes"].as_object()?.keys().map(PathBuf::from));
                return None;
            }
            ("CommandExecution" | "exec_command_end", _) => {
                call.has_run_command = true;
                return None;
            }
            ("McpToolCall", "failed") => rejection_in(str_or_empty(&event["error"]["message"]))?,
            _ => return None,
        };
        if call.stage == Stage::Open {
            call.rejection = Some(rejection);
            return None;
        }
        call.rejection
            .is_none()
            .then(|| call.reject_late(rejection))
    }

    fn add_output(&mut self, item: &Value) -> CallResult {
        let mut unknown = TrackedCall {
            id: string_or_empty(&item["call_id"]),
            ..TrackedCall::default()
        };
        let known = self.0.iter_mut().rfind(|call| call.id == unknown.id);
        let call = known.unwrap_or(&mut unknown);
        call.stage = Stage::Ended;
        let (mut texts, mut is_error, mut subagent) = (Vec::new(), false, None);
        let parts = array_or_empty(&item["output"])
            .iter()
            .filter_map(|part| part["text"].as_str());
        for text in parts
            .chain(item["output"].as_str())
            .filter(|text| !text.starts_with("Script completed"))
        {
            let mut fields: Value = serde_json::from_str(text).unwrap_or_default();
            let code = fields["exit_code"]
                .as_i64()
                .or(fields["metadata"]["exit_code"].as_i64());
            let has_failed = FAILURE.is_match(text)
                || code.is_some_and(|code| code != 0)
                || fields["isError"] == true;
            is_error |= has_failed;
            call.read_output(text, has_failed);
            subagent = subagent.or(fields["agent_id"].as_str().map(str::to_owned));
            texts.push(if call.mask_secrets(&mut fields) {
                fields.to_string()
            } else {
                strip_ansi(fields["output"].as_str().unwrap_or(text))
            });
        }
        CallResult {
            text: texts.join("\n"),
            outcome: CallOutcome {
                subagent,
                ..call.outcome(is_error)
            },
        }
    }
}

impl TrackedCall {
    fn new(item: &Value) -> Self {
        let (tool, input) = (str_or_empty(&item["name"]), str_or_empty(&item["input"]));
        let is_only_a_patch = scripts::tools(input)
            .iter()
            .all(|tool| *tool == "apply_patch");
        let requested = scripts::changes(input);
        let mut public_questions = Vec::new();
        if tool == QUESTION_TOOL {
            let arguments: Value =
                serde_json::from_str(str_or_empty(&item["arguments"])).unwrap_or_default();
            let is_public =
                |question: &&Value| question["isSecret"] != true && question["is_secret"] != true;
            let questions = array_or_empty(&arguments["questions"])
                .iter()
                .filter(is_public);
            public_questions.extend(questions.map(|question| string_or_empty(&question["id"])));
        }
        Self {
            id: string_or_empty(&item["call_id"]),
            is_script: tool == "exec",
            is_instant: tool == QUESTION_TOOL || (is_only_a_patch && !requested.is_empty()),
            public_questions,
            requested,
            ..Self::default()
        }
    }

    fn read_output(&mut self, text: &str, has_failed: bool) {
        if text.starts_with("Script running") {
            self.stage = Stage::Yielded;
        } else if let Some(rejection) = rejection_in(text) {
            // The event says `declined` for a hook's or a reviewer's decision too, so the wording wins.
            self.rejection = Some(rejection);
        } else if self.is_instant && self.applied.is_empty() && text.starts_with("aborted by user")
        {
            self.rejection = Some(Rejection::Denied);
        } else if has_failed && !self.has_run_command && is_sandbox_error(text) {
            self.rejection = Some(Rejection::Blocked);
        }
    }

    /// Masks every answer that is not known to be public, and returns whether there was one.
    fn mask_secrets(&self, output: &mut Value) -> bool {
        let mut has_masked = false;
        for (question, reply) in output
            .get_mut("answers")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten()
        {
            if let Some(answers) = reply
                .get_mut("answers")
                .filter(|_| !self.public_questions.contains(question))
            {
                *answers = Value::from(vec![MASK]);
                has_masked = true;
            }
        }
        has_masked
    }

    /// A second result, for a call that was rejected after its output had been written.
    fn reject_late(&mut self, rejection: Rejection) -> CallResult {
        self.rejection = Some(rejection);
        CallResult {
            text: "The request was declined.".to_owned(),
            outcome: self.outcome(true),
        }
    }

    /// A script that applied one patch before something else was rejected has failed, and lists what it changed.
    fn outcome(&self, has_failed: bool) -> CallOutcome {
        let is_error = has_failed || self.rejection.is_some();
        let was_applied = |change: &&FileChange| {
            let names = Path::new(&change.path)
                .components()
                .filter(|part| matches!(part, Component::Normal(_)));
            let ending: PathBuf = names.collect();
            is_error && self.applied.iter().any(|path| path.ends_with(&ending))
        };
        CallOutcome {
            call: self.id.clone(),
            is_error,
            rejection: self.rejection.filter(|_| self.applied.is_empty()),
            changes: self.requested.iter().filter(was_applied).cloned().collect(),
            ..CallOutcome::default()
        }
    }
}

/// An output has no flag for failure, only its opening words or an exit code.
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) \A (?:
          Script\ failed | apply_patch\ verification\ failed | patch\ rejected | exec_command\ failed | failed\ in\ sandbox
        | (?:(?:Command|Chunk\ ID|Wall\ time):\ .*\n)* (?: aborted | (?:Exit\ code:|Process\ exited\ with\ code)\ -?[1-9] )
    )";
    Regex::new(pattern).expect("the pattern is tested")
});

/// Reads Codex's own refusals. Only the start of a text counts, because a command can print anything.
fn rejection_in(text: &str) -> Option<Rejection> {
    static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?x) \A (?:Script\ error:\n)? (?:
              ( (?:patch|exec\ command)\ rejected\ by\ user
              | (?:exec_command\ failed.*?Rejected\(\\?")? rejected\ by\ user
              | user\ (?:rejected|cancelled)\ MCP\ tool\ call )
            | exec_command\ failed.*?Rejected\(
            | patch\ rejected:\ writing
            | (?:Command|Tool\ call)\ blocked\ by\ \w+\ hook
            | approval\ policy\ is\ \w+;\ reject
            | This\ action\ was\ rejected
            | MCP\ tool\ call\ (?:blocked|requires\ approval)
        )"#;
        Regex::new(pattern).expect("the pattern is tested")
    });
    let is_by_user = REFUSAL.captures(text)?.get(1).is_some();
    Some(if is_by_user {
        Rejection::Denied
    } else {
        Rejection::Blocked
    })
}
