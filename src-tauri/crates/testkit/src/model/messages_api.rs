//! Puts a reply into the format of Anthropic's Messages API, for Claude Code.

use axum::response::Response;
use serde_json::{Value, json};
use smoor_core::Tokens;

use super::Reply;
use super::stream::{EventStream, new_id};

pub(super) fn respond(reply: Reply, model: &str, tokens: Option<Tokens>) -> Response {
    let message = json!({
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "usage": usage(tokens, false),
    });
    let mut stream = EventStream::new(json!({"type": "message_start", "message": message}));
    let mut stop_reason = "end_turn";
    for (index, part) in reply.into_parts().into_iter().enumerate() {
        let start =
            |block| json!({"type": "content_block_start", "index": index, "content_block": block});
        let delta = |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        if let Reply::Call { tool, input } = part {
            let id = new_id("toolu");
            stream.push(start(
                json!({"type": "tool_use", "id": id, "name": tool, "input": {}}),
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
    stream.push(json!({
        "type": "message_delta",
        "delta": {"stop_reason": stop_reason},
        "usage": usage(tokens, true),
    }));
    stream.push(json!({"type": "message_stop"}));
    stream.into_response()
}

/// The usage to report at the start or the end of a reply. It is fixed if `tokens` is `None`.
fn usage(tokens: Option<Tokens>, has_ended: bool) -> Value {
    let Some(tokens) = tokens else {
        return json!({"input_tokens": 1_000, "output_tokens": if has_ended { 2_000 } else { 1 }});
    };
    json!({
        "input_tokens": tokens.input,
        "output_tokens": if has_ended { tokens.output } else { 0 },
        "cache_read_input_tokens": tokens.cache_read,
        "cache_creation_input_tokens": tokens.cache_write_5m + tokens.cache_write_1h,
        "cache_creation": {
            "ephemeral_5m_input_tokens": tokens.cache_write_5m,
            "ephemeral_1h_input_tokens": tokens.cache_write_1h,
        },
    })
}
