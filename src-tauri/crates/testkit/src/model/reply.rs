use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response, Sse};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use smoor_core::Tokens;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

/// Without a cache, every reply reports the usage that [`Transcript::USD_PER_REPLY`](crate::Transcript) is the price of.
#[derive(Debug, Clone)]
pub enum Reply {
    Text(String),
    Held {
        beginning: String,
        gate: Gate,
        end: String,
    },
    /// The same text again and again, a piece at each tick, for as long as the agent listens.
    Endless {
        piece: String,
        every: Duration,
    },
    Call {
        tool: String,
        input: Value,
    },
    /// Texts and calls in one reply.
    Several(Vec<Reply>),
    /// An error that the agent does not retry.
    BadRequest(String),
    /// One that may pass.
    RateLimited,
    WithoutUsage,
}

/// Keeps a reply unfinished for as long as a test needs a running turn.
#[derive(Debug, Clone, Default)]
pub struct Gate(CancellationToken);

impl Gate {
    pub fn open(&self) {
        self.0.cancel();
    }
}

impl Reply {
    pub fn call(tool: &str, input: Value) -> Self {
        Self::Call {
            tool: tool.to_owned(),
            input,
        }
    }

    pub fn bash(command: &str) -> Self {
        Self::call("Bash", json!({"command": command}))
    }

    /// For Codex, whose newer models call their tools from JavaScript.
    pub fn script(tool: &str, input: Value) -> Self {
        Self::call("exec", json!(format!("text(await tools.{tool}({input}))")))
    }

    /// One for which this agent asks permission.
    pub fn command(agent: &str, command: &str) -> Self {
        if agent == "claude" {
            Self::bash(command)
        } else {
            Self::unsandboxed(command, 10_000)
        }
    }

    /// Likewise, and the turn goes on without waiting for it.
    pub fn in_background(agent: &str, command: &str) -> Self {
        match agent {
            "claude" => Self::call(
                "Bash",
                json!({"command": command, "run_in_background": true}),
            ),
            _ => Self::unsandboxed(command, 250),
        }
    }

    /// It makes a file, for which this agent asks permission.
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

    pub fn question(agent: &str, text: &str, options: [&str; 2]) -> Self {
        let described =
            options.map(|label| json!({"label": label, "description": format!("Take {label}")}));
        match agent {
            "claude" => {
                let question = json!({"question": text, "header": "Pick", "options": described, "multiSelect": false});
                Self::call("AskUserQuestion", json!({"questions": [question]}))
            }
            _ => Self::call(
                "request_user_input_async",
                json!({"questions": [{"title": text, "options": options}]}),
            ),
        }
    }

    pub fn subagent(agent: &str, task: &str) -> Self {
        match agent {
            "claude" => Self::call(
                "Agent",
                json!({"description": "part", "prompt": task, "subagent_type": "general-purpose", "run_in_background": false}),
            ),
            _ => Self::call(
                "collaboration.spawn_agent",
                json!({"task_name": "part", "message": task}),
            ),
        }
    }

    fn unsandboxed(command: &str, yield_time_ms: u32) -> Self {
        let input = json!({
            "cmd": command, "login": false, "yield_time_ms": yield_time_ms,
            "sandbox_permissions": "require_escalated", "justification": "for a test",
        });
        Self::script("exec_command", input)
    }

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
        Some(
            (
                status,
                Json(json!({"type": "error", "error": {"type": kind, "message": message}})),
            )
                .into_response(),
        )
    }

    pub(super) fn respond(self, model: &str, tokens: Option<Tokens>) -> Response {
        let usage = |has_ended: bool| match tokens {
            None => {
                json!({"input_tokens": 1_000, "output_tokens": if has_ended { 2_000 } else { 1 }})
            }
            Some(Tokens {
                input,
                output,
                cache_read,
                cache_write_5m,
                cache_write_1h,
            }) => json!({
                "input_tokens": input, "output_tokens": if has_ended { output } else { 0 },
                "cache_read_input_tokens": cache_read, "cache_creation_input_tokens": cache_write_5m + cache_write_1h,
                "cache_creation": {"ephemeral_5m_input_tokens": cache_write_5m, "ephemeral_1h_input_tokens": cache_write_1h},
            }),
        };
        let message = json!({
            "id": new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage(false),
        });
        let (mut stream, mut stop_reason) = (
            Stream::beginning(json!({"type": "message_start", "message": message})),
            "end_turn",
        );
        for (index, part) in self.parts().into_iter().enumerate() {
            let start = |block| json!({"type": "content_block_start", "index": index, "content_block": block});
            let delta =
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
            if let Self::Call { tool, input } = part {
                stream.push(start(
                    json!({"type": "tool_use", "id": new_id("toolu"), "name": tool, "input": {}}),
                ));
                stream.push(delta(
                    json!({"type": "input_json_delta", "partial_json": input.to_string()}),
                ));
                stop_reason = "tool_use";
            } else {
                stream.push(start(json!({"type": "text", "text": ""})));
                stream.push_text(part, |text| {
                    delta(json!({"type": "text_delta", "text": text}))
                });
            }
            stream.push(json!({"type": "content_block_stop", "index": index}));
        }
        stream.push(json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage(true)}));
        stream.push(json!({"type": "message_stop"}));
        stream.into_response()
    }

    pub(super) fn parts(self) -> Vec<Self> {
        if let Self::Several(parts) = self {
            parts
        } else {
            vec![self]
        }
    }
}

/// Server-sent events. Those after a gate wait for it.
pub(super) struct Stream(Vec<(Wait, Value)>);

#[derive(Clone)]
enum Wait {
    No,
    Gate(Gate),
    /// Before each of its endless repeats.
    Time(Duration),
}

impl Stream {
    pub(super) fn beginning(event: Value) -> Self {
        Self(vec![(Wait::No, event)])
    }

    pub(super) fn push(&mut self, event: Value) {
        self.0.push((Wait::No, event));
    }

    /// Returns all of the text.
    pub(super) fn push_text(&mut self, reply: Reply, event: impl Fn(&str) -> Value) -> String {
        let pieces = match reply {
            Reply::WithoutUsage => vec![(Wait::No, "k".to_owned())],
            Reply::Text(text) => vec![(Wait::No, text)],
            Reply::Endless { piece, every } => vec![(Wait::Time(every), piece)],
            Reply::Held {
                beginning,
                gate,
                end,
            } => vec![(Wait::No, beginning), (Wait::Gate(gate), end)],
            other => panic!("{other:?} is no text"),
        };
        self.0.extend(
            pieces
                .iter()
                .map(|(wait, text)| (wait.clone(), event(text))),
        );
        pieces.into_iter().map(|(_, text)| text).collect()
    }

    pub(super) fn into_response(self) -> Response {
        let repeated = |step: (Wait, Value)| {
            let count = if matches!(step.0, Wait::Time(_)) {
                usize::MAX
            } else {
                1
            };
            std::iter::repeat_n(step, count)
        };
        let events =
            stream::iter(self.0.into_iter().flat_map(repeated)).then(async |(wait, event)| {
                match wait {
                    Wait::No => {}
                    Wait::Gate(gate) => gate.0.cancelled().await,
                    Wait::Time(time) => tokio::time::sleep(time).await,
                }
                Ok::<_, Infallible>(
                    Event::default()
                        .event(event["type"].as_str().unwrap())
                        .data(event.to_string()),
                )
            });
        let limit = [
            ("x-codex-primary-used-percent", "13"),
            ("x-codex-primary-window-minutes", "300"),
        ];
        ([("request-id", new_id("req"))], limit, Sse::new(events)).into_response()
    }
}

pub(super) fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", Uuid::new_v4().simple())
}
