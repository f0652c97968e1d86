//! The same model behind OpenAI's Responses API, for Codex. It gives text only.

use axum::response::Response;
use serde_json::{Value, json};

use super::reply::{Reply, events, new_id};
use crate::Rollout;

pub(super) fn newest_prompt(request: &Value) -> String {
    let prompt = request["input"].as_array().unwrap().iter().rfind(|item| item["role"] == "user").unwrap();
    prompt["content"][0]["text"].as_str().unwrap().to_owned()
}

pub(super) fn respond(reply: Reply) -> Response {
    let (text, gate) = match reply {
        Reply::Text(text) => (text, None),
        Reply::Held { beginning, gate, end } => (beginning + &end, Some(gate)),
        other => panic!("{other:?} is not simulated for Codex"),
    };
    let (id, counters) = (new_id("resp"), Rollout::usage(1));
    let usage = json!({
        "input_tokens": counters["input_tokens"], "output_tokens": counters["output_tokens"],
        "total_tokens": counters["total_tokens"],
        "input_tokens_details": {
            "cached_tokens": counters["cached_input_tokens"], "cache_write_tokens": counters["cache_write_input_tokens"],
        },
        "output_tokens_details": {"reasoning_tokens": counters["reasoning_output_tokens"]},
    });
    let content = json!([{"type": "output_text", "text": text}]);
    let item = json!({"type": "message", "id": new_id("msg"), "role": "assistant", "content": content});
    let closing = vec![
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ];
    events(vec![json!({"type": "response.created", "response": {"id": id}})], gate, closing)
}
