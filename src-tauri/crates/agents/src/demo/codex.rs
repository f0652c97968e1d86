//! A demo conversation as a Codex transcript, which Codex calls a rollout.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{DemoConversation, DemoTurn};
use crate::codex::USUAL_HOME;

/// The rollout's path, relative to the user's home.
pub(super) fn path(conversation: &DemoConversation) -> PathBuf {
    let dated_name = started_at(conversation).strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S");
    Path::new(USUAL_HOME).join(format!("sessions/{dated_name}-{}.jsonl", conversation.id))
}

pub(super) fn records(conversation: &DemoConversation) -> Vec<Value> {
    let started_at = started_at(conversation);
    let header = json!({
        "id": conversation.id,
        "timestamp": started_at,
        "cwd": conversation.folder,
        "source": "cli",
        "originator": "smoor-demo",
        "cli_version": "0.177.3",
        "git": {"branch": conversation.branch},
    });
    let mut records = vec![record(started_at, "session_meta", &header)];
    for turn in &conversation.turns {
        for (second, (kind, payload)) in (0..).zip(payloads(turn, &conversation.folder)) {
            let at = turn.at + Duration::from_secs(second);
            records.push(record(at, kind, &payload));
        }
    }
    records
}

fn started_at(conversation: &DemoConversation) -> Timestamp {
    let first_turn = conversation.turns.first();
    first_turn.map(|turn| turn.at).unwrap_or_default()
}

fn record(at: Timestamp, kind: &str, payload: &Value) -> Value {
    json!({"timestamp": at, "type": kind, "payload": payload})
}

/// The type and payload of each record of a turn.
fn payloads(turn: &DemoTurn, folder: &Path) -> [(&'static str, Value); 7] {
    let call_id = Uuid::new_v4().to_string();
    let call = json!({
        "type": "function_call",
        "name": "exec_command",
        "call_id": call_id,
        "arguments": json!({"cmd": turn.command}).to_string(),
    });
    let result =
        json!({"type": "function_call_output", "call_id": call_id, "output": turn.printed});
    let context = json!({"cwd": folder, "model": "gpt-6.3-astra"});
    let prompt = message("user", "input_text", &turn.prompt);
    let reply = message("assistant", "output_text", &turn.reply);
    [
        ("turn_context", context),
        ("response_item", prompt),
        ("response_item", call),
        ("token_usage_record", usage(turn, turn.cached)),
        ("response_item", result),
        ("response_item", reply),
        ("token_usage_record", usage(turn, turn.context)),
    ]
}

fn message(role: &str, content_type: &str, text: &str) -> Value {
    json!({"type": "message", "role": role, "content": [{"type": content_type, "text": text}]})
}

fn usage(turn: &DemoTurn, cached_tokens: u32) -> Value {
    json!({
        "response_id": Uuid::new_v4().to_string(),
        "usage": {
            "input_tokens": turn.context,
            "cached_input_tokens": cached_tokens,
            "output_tokens": turn.output,
        },
    })
}
