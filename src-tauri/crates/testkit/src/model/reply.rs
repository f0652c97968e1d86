use std::convert::Infallible;

use axum::Json;
use axum::http::StatusCode;
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response, Sse};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

/// Every reply reports the usage that [`Transcript::USD_A_REPLY`](crate::Transcript) is the price of.
#[derive(Debug, Clone)]
pub enum Reply {
    Text(String),
    Held {
        beginning: String,
        gate: Gate,
        end: String,
    },
    Call {
        tool: String,
        input: Value,
    },
    /// An error that the agent does not retry.
    Rejection(String),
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
        Self::Call { tool: tool.to_owned(), input }
    }

    pub fn bash(command: &str) -> Self {
        Self::call("Bash", json!({"command": command}))
    }

    pub(super) fn respond(self, model: &str) -> Response {
        let text = |text: String| json!({"type": "text_delta", "text": text});
        let empty_text = json!({"type": "text", "text": ""});
        match self {
            Self::Text(all) => streamed(model, empty_text, text(all), None),
            Self::Held { beginning, gate, end } => {
                streamed(model, empty_text, text(beginning), Some((gate, text(end))))
            }
            Self::Call { tool, input } => {
                let block = json!({"type": "tool_use", "id": new_id("toolu"), "name": tool, "input": {}});
                streamed(model, block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), None)
            }
            Self::Rejection(message) => {
                let error = json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}});
                (StatusCode::BAD_REQUEST, Json(error)).into_response()
            }
        }
    }
}

/// A message of one block.
fn streamed(model: &str, block: Value, first: Value, held: Option<(Gate, Value)>) -> Response {
    let usage = |output: u32| json!({"input_tokens": 1_000, "output_tokens": output});
    let delta = |delta: Value| json!({"type": "content_block_delta", "index": 0, "delta": delta});
    let stop_reason = if block["type"] == "tool_use" { "tool_use" } else { "end_turn" };
    let message = json!({
        "id": new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage(1),
    });
    let opening = vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        delta(first),
    ];
    let (gate, rest) = held.unzip();
    let closing = [
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage(2_000)}),
        json!({"type": "message_stop"}),
    ];
    events(opening, gate, rest.map(delta).into_iter().chain(closing).collect())
}

/// Server-sent events, of which `closing` waits for the gate.
pub(super) fn events(opening: Vec<Value>, gate: Option<Gate>, closing: Vec<Value>) -> Response {
    let closing = stream::once(async {
        if let Some(gate) = gate {
            gate.0.cancelled().await;
        }
        stream::iter(closing)
    });
    let events = stream::iter(opening).chain(closing.flatten()).map(|event| {
        Ok::<_, Infallible>(Event::default().event(event["type"].as_str().unwrap()).data(event.to_string()))
    });
    ([("request-id", new_id("req"))], Sse::new(events)).into_response()
}

pub(super) fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", Uuid::new_v4().simple())
}
