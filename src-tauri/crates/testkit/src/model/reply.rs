//! The replies that a test can script. Constructors that take an `agent` produce that agent's own
//! tool call for the same action.

use std::path::Path;
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

/// What the model answers to a request. Unless the model has a cache, each reply costs
/// [`Transcript::USD_PER_REPLY`](crate::Transcript::USD_PER_REPLY) for Claude Code and
/// [`Rollout::USD_PER_REQUEST`](crate::Rollout::USD_PER_REQUEST) for Codex.
#[derive(Debug, Clone)]
pub enum Reply {
    Text(String),
    /// A reply whose end the model sends only when the test opens the [`Gate`].
    Held {
        beginning: String,
        gate: Gate,
        end: String,
    },
    /// A text that repeats `piece` at a fixed interval for as long as the agent listens.
    Endless {
        piece: String,
        every: Duration,
    },
    /// A tool call.
    Call {
        tool: String,
        input: Value,
    },
    /// Several texts and tool calls in one reply.
    Several(Vec<Reply>),
    /// An HTTP 400 error with this message, which the agent does not retry.
    BadRequest(String),
    /// An HTTP 429 error, which is temporary.
    RateLimited,
    /// A short text that reports zero tokens.
    WithoutUsage,
}

/// Keeps a reply unfinished for as long as a test needs a running turn.
#[derive(Debug, Clone, Default)]
pub struct Gate(CancellationToken);

impl Gate {
    /// Lets the model send the rest of the reply.
    pub fn open(&self) {
        self.0.cancel();
    }

    pub(super) async fn opened(&self) {
        self.0.cancelled().await;
    }
}

impl Reply {
    pub fn call(tool: &str, input: Value) -> Self {
        Self::Call {
            tool: tool.to_owned(),
            input,
        }
    }

    /// Calls Claude Code's Bash tool.
    pub fn bash(command: &str) -> Self {
        Self::call("Bash", json!({"command": command}))
    }

    /// Calls one of Codex's tools from JavaScript, as its newer models do.
    pub fn script(tool: &str, input: Value) -> Self {
        Self::call("exec", json!(format!("text(await tools.{tool}({input}))")))
    }

    /// Returns a tool call that runs a command in a way for which the agent asks permission.
    pub fn command(agent: &str, command: &str) -> Self {
        if agent == "claude" {
            Self::bash(command)
        } else {
            Self::unsandboxed(command, 10_000)
        }
    }

    /// Returns a tool call that runs a command in the background, in a way for which the agent asks
    /// permission.
    pub fn in_background(agent: &str, command: &str) -> Self {
        match agent {
            "claude" => Self::call(
                "Bash",
                json!({"command": command, "run_in_background": true}),
            ),
            _ => Self::unsandboxed(command, 250),
        }
    }

    /// Returns a tool call that creates a file with one line, in a way for which the agent asks
    /// permission.
    pub fn new_file(agent: &str, path: &Path, line: &str) -> Self {
        match agent {
            "claude" => Self::call(
                "Write",
                json!({"file_path": path, "content": format!("{line}\n")}),
            ),
            _ => Self::script(
                "apply_patch",
                json!(format!(
                    "*** Begin Patch\n*** Add File: {}\n+{line}\n*** End Patch\n",
                    path.display()
                )),
            ),
        }
    }

    /// Returns a tool call that asks the user a question with two options.
    pub fn question(agent: &str, text: &str, options: [&str; 2]) -> Self {
        let described =
            options.map(|label| json!({"label": label, "description": format!("Take {label}")}));
        match agent {
            "claude" => {
                let question = json!({
                    "question": text,
                    "header": "Pick",
                    "options": described,
                    "multiSelect": false,
                });
                Self::call("AskUserQuestion", json!({"questions": [question]}))
            }
            _ => Self::call(
                "request_user_input_async",
                json!({"questions": [{"title": text, "options": options}]}),
            ),
        }
    }

    /// Returns a tool call that starts a subagent with this task.
    pub fn subagent(agent: &str, task: &str) -> Self {
        match agent {
            "claude" => Self::call(
                "Agent",
                json!({
                    "description": "part",
                    "prompt": task,
                    "subagent_type": "general-purpose",
                    "run_in_background": false,
                }),
            ),
            _ => Self::call(
                "collaboration.spawn_agent",
                json!({"task_name": "part", "message": task}),
            ),
        }
    }

    /// Returns a tool call that runs a command outside Codex's sandbox. Codex waits `yield_time_ms`
    /// for the command.
    fn unsandboxed(command: &str, yield_time_ms: u32) -> Self {
        let input = json!({
            "cmd": command, "login": false, "yield_time_ms": yield_time_ms,
            "sandbox_permissions": "require_escalated", "justification": "for a test",
        });
        Self::script("exec_command", input)
    }

    /// Returns the HTTP response if this reply is an error.
    pub(super) fn as_error(&self) -> Option<Response> {
        let (status, kind, message) = match self {
            Self::BadRequest(message) => (
                StatusCode::BAD_REQUEST,
                "invalid_request_error",
                message.as_str(),
            ),
            Self::RateLimited => (
                StatusCode::TOO_MANY_REQUESTS,
                "rate_limit_error",
                "Slow down",
            ),
            _ => return None,
        };
        let body = json!({"type": "error", "error": {"type": kind, "message": message}});
        Some((status, Json(body)).into_response())
    }

    /// Splits the reply into its texts and tool calls.
    pub(super) fn into_parts(self) -> Vec<Self> {
        if let Self::Several(parts) = self {
            parts
        } else {
            vec![self]
        }
    }
}
