//! Follows each tool call to its outcome.
//!
//! An output alone does not say how its call ended. A script whose patch was declined may report
//! only that it is still running, and an interrupt reads the same at a prompt as in the middle of a
//! command. The events between a call and its output tell these cases apart.

use std::collections::VecDeque;
use std::path::{Component, Path, PathBuf};

use serde_json::{Map, Value};
use smoor_core::conversation::{CallOutcome, FileChange, Rejection};

use super::outcome_text::{is_empty_grant, is_failure, is_interrupted, rejection_in};
use super::scripts;
use crate::common::ansi::strip_ansi;
use crate::common::json::{array_or_empty, str_or_empty, string_or_empty};
use crate::common::sandbox::is_sandbox_error;

/// How many tool calls are remembered while a rollout is read. The events that say how a call ended
/// follow it closely, so older calls are not needed.
const MAX_TRACKED_CALLS: usize = 64;
/// The text that is shown in place of the user's answer to a question, if that answer may be
/// secret.
const MASK: &str = "••••••";
const QUESTION_TOOL: &str = "request_user_input";
const ACCESS_TOOL: &str = "request_permissions";

/// Tracks the latest tool calls of a conversation, as its lines are read in order.
#[derive(Default)]
pub(super) struct CallTracker {
    calls: VecDeque<TrackedCall>,
    /// How to label a refused request for more access in the current turn: as denied by the user,
    /// or as blocked by Codex. This is `None` if reading began in mid-turn, and such a request then
    /// gets no label.
    access_rejection: Option<Rejection>,
}

/// The outcome of a tool call, and the text to show for it.
pub(super) struct CallResult {
    pub text: String,
    pub outcome: CallOutcome,
}

#[derive(Default)]
struct TrackedCall {
    id: String,
    stage: CallStage,
    /// Whether the call runs JavaScript, which can itself call several tools.
    is_script: bool,
    /// Whether the call takes no time once the user has answered its prompt. An interrupt of such a
    /// call must have happened at the prompt.
    only_waits_for_user: bool,
    /// The questions that the call asks the user.
    questions: Vec<Question>,
    /// The changes that the call's patches ask for. Once a patch has been applied, its change holds
    /// the diff that Codex reported, which has line numbers.
    requested_changes: Vec<FileChange>,
    /// Whether Codex has reported the diff of any of the requested changes.
    has_reported_diff: bool,
    /// The files that the call has really changed.
    applied_paths: Vec<PathBuf>,
    /// Whether the tool call has run a command. Codex records no event for a command that its
    /// sandbox stops at once.
    has_run_command: bool,
    /// Whether to show the tool call as denied or as blocked, if it is a request for access beyond
    /// the sandbox and nothing is granted.
    empty_grant_rejection: Option<Rejection>,
    rejection: Option<Rejection>,
}

struct Question {
    id: String,
    text: String,
    is_secret: bool,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum CallStage {
    /// The call has no output yet.
    #[default]
    Open,
    /// The tool call is JavaScript that has produced an output, but is still running.
    Yielded,
    Ended,
}

impl CallTracker {
    /// Reads the payload of the rollout's next line, and returns the tool result that the line
    /// reports, if any.
    pub(super) fn add(&mut self, payload: &Value) -> Option<CallResult> {
        match str_or_empty(&payload["type"]) {
            "turn_context" => {
                self.access_rejection = Some(if decides_access_itself(&payload["payload"]) {
                    Rejection::Blocked
                } else {
                    Rejection::Denied
                });
                None
            }
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                self.push(TrackedCall::new(payload, self.access_rejection));
                None
            }
            "function_call_output" | "custom_tool_call_output" => Some(self.add_output(payload)),
            "item_completed" => {
                self.add_event(&payload["item"], str_or_empty(&payload["item"]["id"]))
            }
            "patch_apply_end" | "exec_command_end" => {
                self.add_event(payload, str_or_empty(&payload["call_id"]))
            }
            "turn_aborted" => self.add_interrupt(),
            _ => None,
        }
    }

    fn push(&mut self, call: TrackedCall) {
        if self.calls.len() == MAX_TRACKED_CALLS {
            self.calls.pop_front();
        }
        self.calls.push_back(call);
    }

    /// Marks the latest JavaScript tool call as denied, if the user interrupted the turn while that
    /// call was waiting at a permission prompt.
    fn add_interrupt(&mut self) -> Option<CallResult> {
        let call = self.calls.iter_mut().rfind(|call| call.is_script)?;
        let was_waiting = call.stage == CallStage::Yielded
            && call.only_waits_for_user
            && call.applied_paths.is_empty();
        if was_waiting && call.rejection.is_none() {
            return Some(call.reject_late(Rejection::Denied));
        }
        None
    }

    /// Notes the end of a patch, a command or an MCP call. Returns a result only if the event
    /// rejects a call whose output has already been read.
    fn add_event(&mut self, event: &Value, id: &str) -> Option<CallResult> {
        // An action inside a script has an id of its own, and does not refer to the script.
        let own = self.calls.iter().rposition(|call| call.id == id);
        let index = own.or_else(|| self.calls.iter().rposition(|call| call.is_script))?;
        let call = &mut self.calls[index];
        let rejection = match (str_or_empty(&event["type"]), str_or_empty(&event["status"])) {
            (
                "FileChange" | "patch_apply_end" | "CommandExecution" | "exec_command_end",
                "declined",
            ) => rejection_in(str_or_empty(&event["stderr"])).unwrap_or(Rejection::Denied),
            ("FileChange" | "patch_apply_end", status)
                if status == "completed" || event["success"] == true =>
            {
                for (path, change) in event["changes"].as_object()? {
                    call.add_applied_change(Path::new(path), change);
                }
                return None;
            }
            ("CommandExecution" | "exec_command_end", _) => {
                call.has_run_command = true;
                return None;
            }
            ("McpToolCall", "failed") => rejection_in(str_or_empty(&event["error"]["message"]))?,
            _ => return None,
        };
        if call.stage == CallStage::Open {
            call.rejection = Some(rejection);
        } else if call.rejection.is_none() {
            return Some(call.reject_late(rejection));
        }
        None
    }

    /// Returns the result to show for a tool call, given the rollout item with its output. If the
    /// call itself was not seen, the result is judged from the output alone.
    fn add_output(&mut self, item: &Value) -> CallResult {
        let mut unknown = TrackedCall {
            id: string_or_empty(&item["call_id"]),
            ..TrackedCall::default()
        };
        let known = self.calls.iter_mut().rfind(|call| call.id == unknown.id);
        let call = known.unwrap_or(&mut unknown);
        call.stage = CallStage::Ended;
        let mut texts = Vec::new();
        let mut is_error = false;
        let mut subagent = None;
        let parts = array_or_empty(&item["output"])
            .iter()
            .filter_map(|part| part["text"].as_str());
        for text in parts
            .chain(item["output"].as_str())
            .filter(|text| !text.starts_with("Script completed"))
        {
            let fields: Value = serde_json::from_str(text).unwrap_or_default();
            let code = fields["exit_code"]
                .as_i64()
                .or(fields["metadata"]["exit_code"].as_i64());
            let has_failed =
                is_failure(text) || code.is_some_and(|code| code != 0) || fields["isError"] == true;
            is_error |= has_failed;
            call.read_output(text, has_failed);
            subagent = subagent.or(fields["agent_id"].as_str().map(str::to_owned));
            texts.push(match fields["answers"].as_object() {
                Some(replies) => call.answers_text(replies),
                None => strip_ansi(fields["output"].as_str().unwrap_or(text)),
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
    fn new(item: &Value, access_rejection: Option<Rejection>) -> Self {
        let tool = str_or_empty(&item["name"]);
        let input = str_or_empty(&item["input"]);
        let is_only_a_patch = scripts::tools(input)
            .iter()
            .all(|tool| *tool == "apply_patch");
        let requested_changes = scripts::changes(input);
        let mut questions = Vec::new();
        if tool == QUESTION_TOOL {
            let arguments: Value =
                serde_json::from_str(str_or_empty(&item["arguments"])).unwrap_or_default();
            questions.extend(
                array_or_empty(&arguments["questions"])
                    .iter()
                    .map(|question| Question {
                        id: string_or_empty(&question["id"]),
                        text: string_or_empty(&question["question"]),
                        is_secret: question["isSecret"] == true || question["is_secret"] == true,
                    }),
            );
        }
        let empty_grant_rejection = access_rejection.filter(|_| tool == ACCESS_TOOL);
        Self {
            id: string_or_empty(&item["call_id"]),
            empty_grant_rejection,
            is_script: tool == "exec",
            only_waits_for_user: matches!(tool, QUESTION_TOOL | ACCESS_TOOL)
                || (is_only_a_patch && !requested_changes.is_empty()),
            questions,
            requested_changes,
            ..Self::default()
        }
    }

    /// Reads one part of a tool call's output, to learn whether the call has finished and whether
    /// it was denied or blocked.
    fn read_output(&mut self, text: &str, has_failed: bool) {
        if text.starts_with("Script running") {
            self.stage = CallStage::Yielded;
        } else if self.empty_grant_rejection.is_some() && is_empty_grant(text) {
            self.rejection = self.empty_grant_rejection;
        } else if let Some(rejection) = rejection_in(text) {
            // The event also says `declined` when a hook or a reviewer decided, so the output's
            // wording takes precedence.
            self.rejection = Some(rejection);
        } else if self.only_waits_for_user && self.applied_paths.is_empty() && is_interrupted(text)
        {
            self.rejection = Some(Rejection::Denied);
        } else if has_failed && !self.has_run_command && is_sandbox_error(text) {
            self.rejection = Some(Rejection::Blocked);
        }
    }

    /// Notes that the file at `path` was changed, and takes over the diff that Codex reports.
    fn add_applied_change(&mut self, path: &Path, reported: &Value) {
        self.applied_paths.push(path.to_owned());
        let mut requested = self.requested_changes.iter_mut();
        if let Some(diff) = reported["unified_diff"].as_str()
            && let Some(change) =
                requested.find(|change| !change.is_numbered && changes_file(change, path))
        {
            *change =
                FileChange::new(&change.path, change.remark.take(), diff.to_owned()).numbered();
            self.has_reported_diff = true;
        }
    }

    /// Formats the user's answers to the agent's questions, one line for each question. `replies`
    /// is keyed by question id. Every answer that is not known to be public is masked.
    fn answers_text(&self, replies: &Map<String, Value>) -> String {
        let line = |(id, reply): (&String, &Value)| {
            let Some(question) = self.questions.iter().find(|question| question.id == *id) else {
                return MASK.to_owned();
            };
            let answers = array_or_empty(&reply["answers"])
                .iter()
                .filter_map(Value::as_str);
            let answer = if question.is_secret {
                MASK.to_owned()
            } else {
                answers.collect::<Vec<_>>().join(", ")
            };
            if self.questions.len() > 1 {
                format!("{} {answer}", question.text)
            } else {
                answer
            }
        };
        replies.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    /// Returns a corrected result for a tool call that turned out to be denied or blocked after its
    /// output had been written.
    fn reject_late(&mut self, rejection: Rejection) -> CallResult {
        self.rejection = Some(rejection);
        CallResult {
            text: "The request was declined.".to_owned(),
            outcome: self.outcome(true),
        }
    }

    /// Returns the call's outcome. A script that applied one patch before something else was
    /// rejected counts as failed and not as rejected, and its outcome lists what it changed.
    fn outcome(&self, has_failed: bool) -> CallOutcome {
        let is_error = has_failed || self.rejection.is_some();
        let is_listed = |change: &&FileChange| {
            if is_error {
                self.applied_paths
                    .iter()
                    .any(|path| changes_file(change, path))
            } else {
                self.has_reported_diff
            }
        };
        CallOutcome {
            call: self.id.clone(),
            is_error,
            rejection: self.rejection.filter(|_| self.applied_paths.is_empty()),
            changes: self
                .requested_changes
                .iter()
                .filter(is_listed)
                .cloned()
                .collect(),
            ..CallOutcome::default()
        }
    }
}

/// Whether `change`, whose path may be relative, is to the file at the absolute `path`.
fn changes_file(change: &FileChange, path: &Path) -> bool {
    let names = Path::new(&change.path)
        .components()
        .filter(|part| matches!(part, Component::Normal(_)));
    path.ends_with(names.collect::<PathBuf>())
}

/// Whether a turn with this context answers requests for more access without the user, because its
/// approval policy refuses them or because Codex's automatic reviewer decides them.
fn decides_access_itself(context: &Value) -> bool {
    let policy = &context["approval_policy"];
    let is_auto_reviewed = context["approvals_reviewer"]
        .as_str()
        .is_some_and(|reviewer| reviewer != "user");
    policy == "never" || policy["granular"][ACCESS_TOOL] == false || is_auto_reviewed
}
