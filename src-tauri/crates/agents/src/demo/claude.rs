//! A demo conversation as a Claude Code transcript.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use uuid::Uuid;

use super::{DemoConversation, DemoTurn};
use crate::claude::{USUAL_HOME, project_folder_name};

/// The transcript's path, relative to the user's home.
pub(super) fn path(conversation: &DemoConversation) -> PathBuf {
    Path::new(USUAL_HOME)
        .join("projects")
        .join(project_folder_name(&conversation.folder.to_string_lossy()))
        .join(format!("{}.jsonl", conversation.id))
}

pub(super) fn records(conversation: &DemoConversation) -> Vec<Value> {
    let mut records = Vec::new();
    let mut parent = None;
    for turn in &conversation.turns {
        for (second, message) in (0..).zip(messages(turn)) {
            let uuid = Uuid::new_v4().to_string();
            records.push(json!({
                "type": message["role"],
                "uuid": uuid,
                "parentUuid": parent,
                "sessionId": conversation.id,
                "timestamp": turn.at + Duration::from_secs(second),
                "cwd": conversation.folder,
                "gitBranch": conversation.branch,
                "message": message,
            }));
            parent = Some(uuid);
        }
    }
    records
}

fn messages(turn: &DemoTurn) -> [Value; 4] {
    let call_id = Uuid::new_v4().to_string();
    let input = json!({"command": turn.command});
    let call = json!({"type": "tool_use", "id": call_id, "name": "Bash", "input": input});
    let result = json!({"type": "tool_result", "tool_use_id": call_id, "content": turn.printed});
    let reply = json!({"type": "text", "text": turn.reply});
    [
        json!({"role": "user", "content": turn.prompt}),
        assistant_message(turn, &call, turn.cached),
        json!({"role": "user", "content": [result]}),
        assistant_message(turn, &reply, turn.context),
    ]
}

fn assistant_message(turn: &DemoTurn, block: &Value, cached_tokens: u32) -> Value {
    json!({
        "role": "assistant",
        "id": Uuid::new_v4().to_string(),
        "model": "claude-opus-5-6",
        "content": [block],
        "stop_reason": "end_turn",
        "usage": {
            "input_tokens": 3,
            "output_tokens": turn.output,
            "cache_read_input_tokens": cached_tokens,
            "cache_creation_input_tokens": turn.context - cached_tokens,
        },
    })
}
