use std::time::Duration;

use serde_json::{Value, json};
use uuid::Uuid;

use crate::Sketch;

pub(super) fn lines(sketch: &Sketch) -> Vec<Value> {
    let began = sketch.turns.first().map(|turn| turn.at);
    let header = json!({"id": sketch.id, "timestamp": began, "cwd": sketch.folder, "source": "cli", "originator": "smoor-demo", "cli_version": "0.177.3", "git": {"branch": sketch.branch}});
    let mut lines = vec![json!({"timestamp": began, "type": "session_meta", "payload": header})];
    for turn in &sketch.turns {
        let call = Uuid::new_v4().to_string();
        let says = |role: &str, kind: &str, text: &str| json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]});
        let used = |cached: u32| {
            let usage = json!({"input_tokens": turn.context, "cached_input_tokens": cached, "output_tokens": turn.output});
            (
                "token_usage_record",
                json!({"response_id": Uuid::new_v4().to_string(), "usage": usage}),
            )
        };
        let arguments = json!({"cmd": turn.command}).to_string();
        let records = [
            (
                "turn_context",
                json!({"cwd": sketch.folder, "model": "gpt-6.3-astra"}),
            ),
            ("response_item", says("user", "input_text", &turn.prompt)),
            (
                "response_item",
                json!({"type": "function_call", "name": "exec_command", "call_id": call, "arguments": arguments}),
            ),
            used(turn.cached),
            (
                "response_item",
                json!({"type": "function_call_output", "call_id": call, "output": turn.printed}),
            ),
            (
                "response_item",
                says("assistant", "output_text", &turn.reply),
            ),
            used(turn.context),
        ];
        let line = |(second, (kind, payload))| json!({"timestamp": turn.at + Duration::from_secs(second), "type": kind, "payload": payload});
        lines.extend((0..).zip(records).map(line));
    }
    lines
}
