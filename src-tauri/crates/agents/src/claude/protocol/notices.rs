//! What Claude Code reports beside the conversation, and its terminal UI would show.

use serde::Deserialize;
use serde_json::Value;
use smoor_core::agent::{AgentEvent, Choice};
use smoor_core::notices::Notice;

use super::Protocol;
use crate::CodecOutput;
use crate::common::ansi::strip_ansi;
use crate::common::json::{array_or_empty, str_or_empty};

/// The exit code with which a hook blocks something, as opposed to failing.
const HOOK_BLOCKS: i64 = 2;

/// A `system` line that is only there to be shown.
#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum Report {
    Informational {
        content: String,
        level: Option<String>,
        #[serde(default)]
        prevent_continuation: bool,
    },
    Notification {
        key: Option<String>,
        text: String,
        priority: Option<String>,
    },
    LocalCommandOutput {
        content: String,
    },
    HookResponse(HookResponse),
    /// The SDK's types have only the first of these names.
    #[serde(alias = "model_consent_fallback")]
    ModelRefusalFallback {
        content: String,
        fallback_model: String,
        scope: Option<String>,
    },
    ModelFallback {
        content: String,
    },
    ModelRefusalNoFallback {
        content: String,
    },
    SessionWritesLost {
        error_code: String,
        lost: Vec<String>,
    },
    PluginInstall {
        status: String,
        name: Option<String>,
        error: Option<String>,
    },
    MemoryRecall {
        memories: Vec<Value>,
    },
    ElicitationComplete {
        mcp_server_name: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct HookResponse {
    hook_name: String,
    hook_event: String,
    stdout: String,
    stderr: String,
    exit_code: Option<i64>,
    outcome: String,
}

impl Protocol {
    pub(super) fn report(&mut self, report: Report, out: &mut CodecOutput) {
        match report {
            Report::Informational {
                content,
                prevent_continuation: true,
                ..
            } => {
                self.hook_stop_reason = None;
                out.events
                    .push(AgentEvent::TurnBlocked(strip_ansi(&content)));
            }
            Report::Informational { content, level, .. } if level.as_deref() == Some("warning") => {
                warn(&content, out)
            }
            Report::Informational { content, .. } | Report::LocalCommandOutput { content } => {
                inform(&content, out)
            }
            // It only names a key to press in the terminal. The hook's own response has the error.
            Report::Notification { key, .. } if key.as_deref() == Some("stop-hook-error") => {}
            Report::Notification { text, priority, .. } => match priority.as_deref() {
                Some("high" | "immediate") => warn(&text, out),
                _ => inform(&text, out),
            },
            Report::HookResponse(hook) => self.hook_ended(&hook, out),
            Report::ModelRefusalFallback {
                content,
                fallback_model,
                scope,
            } => {
                warn(&content, out);
                // Otherwise the session's next process would go back to the model that was just given up.
                if scope.as_deref() != Some("local") {
                    self.model.clone_from(&fallback_model);
                    out.events
                        .push(AgentEvent::ChoiceApplied(Choice::Model(fallback_model)));
                }
            }
            Report::ModelFallback { content } | Report::ModelRefusalNoFallback { content } => {
                warn(&content, out)
            }
            Report::SessionWritesLost { error_code, lost } => {
                let describe = |lost: &String| match lost.as_str() {
                    "transcript" => "part of the transcript".to_owned(),
                    "global_config" => "its changes to .claude.json".to_owned(),
                    other => other.replace('_', " "),
                };
                let lost = Vec::from_iter(lost.iter().map(describe)).join(" or ");
                warn(
                    &format!(
                        "Claude Code could not save {lost} ({error_code}). Free some disk space."
                    ),
                    out,
                );
            }
            Report::PluginInstall {
                status,
                name,
                error,
            } => {
                let name = name.unwrap_or_default();
                match status.as_str() {
                    "failed" => warn(
                        &format!(
                            "The plugin {name} was not installed. {}",
                            error.unwrap_or_default()
                        ),
                        out,
                    ),
                    "installed" => inform(&format!("The plugin {name} was installed."), out),
                    _ => {}
                }
            }
            Report::MemoryRecall { memories } if !memories.is_empty() => {
                let paths =
                    Vec::from_iter(memories.iter().map(|memory| str_or_empty(&memory["path"])));
                inform(&format!("Recalled from memory: {}", paths.join(", ")), out);
            }
            Report::ElicitationComplete { mcp_server_name } => {
                inform(
                    &format!(
                        "The MCP server \"{mcp_server_name}\" has what it needed from its link."
                    ),
                    out,
                );
            }
            Report::MemoryRecall { .. } | Report::Other => {}
        }
    }

    fn hook_ended(&mut self, hook: &HookResponse, out: &mut CodecOutput) {
        let HookResponse {
            hook_name,
            hook_event,
            ..
        } = hook;
        // A hook may print anything. Only JSON gives instructions.
        let output: Value = serde_json::from_str(&hook.stdout).unwrap_or_default();
        if output["continue"] == false {
            self.hook_stop_reason = output["stopReason"].as_str().map(strip_ansi);
        }
        // For every other event, Claude Code repeats the message in an `informational` line.
        if let Some(message) = output["systemMessage"]
            .as_str()
            .filter(|_| hook_event == "SessionStart")
        {
            inform(&format!("{hook_name} says: {message}"), out);
        }
        match (hook.outcome.as_str(), hook.exit_code) {
            // The blocked turn, or the blocked call's result, has the reason.
            ("error", Some(HOOK_BLOCKS))
                if matches!(hook_event.as_str(), "UserPromptSubmit" | "PreToolUse") => {}
            ("error", Some(HOOK_BLOCKS)) => warn(
                &format!("The hook {hook_name} objected: {}", hook.stderr),
                out,
            ),
            ("error", Some(code)) => warn(
                &format!(
                    "The hook {hook_name} failed with code {code}. {}",
                    hook.stderr
                ),
                out,
            ),
            ("error", None) => warn(
                &format!("The hook {hook_name} failed. {}", hook.stderr),
                out,
            ),
            _ => {}
        }
    }
}

/// Warns of each MCP server that cannot be used, given the answer to `mcp_status`.
pub(super) fn servers(answer: &Value, out: &mut CodecOutput) {
    for server in array_or_empty(&answer["mcpServers"]) {
        let name = str_or_empty(&server["name"]);
        match str_or_empty(&server["status"]) {
            "failed" => warn_while_it_lasts(
                &format!(
                    "The MCP server \"{name}\" failed. {}",
                    str_or_empty(&server["error"])
                ),
                out,
            ),
            "needs-auth" => warn_while_it_lasts(
                &format!("The MCP server \"{name}\" needs a sign-in. Run /mcp in a terminal."),
                out,
            ),
            _ => {}
        }
    }
}

pub(super) fn plugin_errors(errors: &Value, out: &mut CodecOutput) {
    for error in array_or_empty(errors) {
        warn_while_it_lasts(
            &format!(
                "The plugin {} has an error. {}",
                str_or_empty(&error["plugin"]),
                str_or_empty(&error["message"])
            ),
            out,
        );
    }
}

pub(super) fn warn(text: &str, out: &mut CodecOutput) {
    out.events
        .push(AgentEvent::Notice(Notice::warning(strip_ansi(text).trim())));
}

fn warn_while_it_lasts(text: &str, out: &mut CodecOutput) {
    out.events.push(AgentEvent::Notice(Notice::persistent(
        strip_ansi(text).trim(),
    )));
}

pub(super) fn inform(text: &str, out: &mut CodecOutput) {
    out.events
        .push(AgentEvent::Notice(Notice::info(strip_ansi(text).trim())));
}
