//! Puts a reply into the format of OpenAI's Responses API, for Codex.

use axum::response::Response;
use serde_json::{Value, json};
use smoor_core::Tokens;

use super::Reply;
use super::stream::{EventStream, new_id};
use crate::Rollout;

pub(super) fn respond(reply: Reply, tokens: Option<Tokens>) -> Response {
    let id = new_id("resp");
    let mut stream = EventStream::new(json!({"type": "response.created", "response": {"id": id}}));
    for part in reply.into_parts() {
        let item = match part {
            Reply::Call { tool, input } => call(&tool, input),
            text => message(text, &mut stream),
        };
        stream.push(json!({"type": "response.output_item.done", "item": item}));
    }
    let usage = tokens.map_or_else(fixed_usage, usage_of);
    stream.push(json!({"type": "response.completed", "response": {"id": id, "usage": usage}}));
    stream.into_response()
}

/// Builds the item for a tool call. `tool` can be `namespace.name`. If the input is a string, the
/// tool is a custom tool.
fn call(tool: &str, input: Value) -> Value {
    let (namespace, name) = tool
        .split_once('.')
        .map_or((None, tool), |(namespace, name)| (Some(namespace), name));
    let mut call = json!({
        "id": new_id("fc"),
        "call_id": new_id("call"),
        "namespace": namespace,
        "name": name,
    });
    if input.is_string() {
        call["type"] = "custom_tool_call".into();
        call["input"] = input;
    } else {
        call["type"] = "function_call".into();
        call["arguments"] = input.to_string().into();
    }
    call
}

/// Streams a text, and returns its completed item.
fn message(text: Reply, stream: &mut EventStream) -> Value {
    let mut item =
        json!({"type": "message", "id": new_id("msg"), "role": "assistant", "content": []});
    stream.push(json!({"type": "response.output_item.added", "item": item}));
    let text = stream.push_text(
        text,
        |text| json!({"type": "response.output_text.delta", "item_id": item["id"], "delta": text}),
    );
    item["content"] = json!([{"type": "output_text", "text": text}]);
    item
}

fn usage_of(tokens: Tokens) -> Value {
    json!({
        "input_tokens": tokens.prompt(),
        "output_tokens": tokens.output,
        "total_tokens": tokens.prompt() + tokens.output,
        "input_tokens_details": {
            "cached_tokens": tokens.cache_read,
            "cache_write_tokens": tokens.cache_write_5m,
        },
    })
}

/// The usage that is reported while the model has no cache.
fn fixed_usage() -> Value {
    let counters = Rollout::usage(1);
    json!({
        "input_tokens": counters["input_tokens"],
        "output_tokens": counters["output_tokens"],
        "total_tokens": counters["total_tokens"],
        "input_tokens_details": {
            "cached_tokens": counters["cached_input_tokens"],
            "cache_write_tokens": counters["cache_write_input_tokens"],
        },
        "output_tokens_details": {"reasoning_tokens": counters["reasoning_output_tokens"]},
    })
}
