use std::time::Duration;

use serde_json::{Value, json};
use uuid::Uuid;

use crate::Sketch;

pub(super) fn lines(sketch: &Sketch) -> Vec<Value> {
    let (mut lines, mut parent) = (Vec::new(), None);
    for turn in &sketch.turns {
        let call = Uuid::new_v4().to_string();
        let reply = |block: Value, cached: u32| {
            let usage = json!({
                "input_tokens": 3, "output_tokens": turn.output, "cache_read_input_tokens": cached,
                "cache_creation_input_tokens": turn.context - cached,
            });
            json!({"role": "assistant", "id": Uuid::new_v4().to_string(), "model": "claude-opus-5-6", "content": [block], "stop_reason": "end_turn", "usage": usage})
        };
        let messages = [
            json!({"role": "user", "content": turn.prompt}),
            reply(
                json!({"type": "tool_use", "id": call, "name": "Bash", "input": {"command": turn.command}}),
                turn.cached,
            ),
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": call, "content": turn.printed}]}),
            reply(json!({"type": "text", "text": turn.reply}), turn.context),
        ];
        for (second, message) in (0..).zip(messages) {
            let uuid = Uuid::new_v4().to_string();
            lines.push(json!({
                "type": message["role"], "uuid": uuid, "parentUuid": parent.replace(uuid.clone()), "sessionId": sketch.id,
                "timestamp": turn.at + Duration::from_secs(second), "cwd": sketch.folder, "gitBranch": sketch.branch, "message": message,
            }));
        }
    }
    lines
}
