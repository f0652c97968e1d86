//! A rollout as a person reads it. Entries come from the items that went to the model, since every
//! version has those, while its events for display differ from one version to the next.

use jiff::Timestamp;
use serde_json::Value;
use smoor_core::Message;
use smoor_core::conversation::{
    CALL_CHARACTERS, CallOutcome, Detail, Entry, RESULT_CHARACTERS, Role, clip,
};

use super::calls::{CallResult, Calls};
use super::scripts;
use super::user_text::{self, is_abort, is_injected};
use crate::common::json;

/// The entries of a line for a log. Their only detail is the outcome of a call that did not succeed.
pub(super) fn for_log(line: &[u8], number: u64, calls: &mut Calls) -> Vec<Entry> {
    let Some(record) = json::parse_object::<Value>(line, &mut String::new()) else {
        return Vec::new();
    };
    let Some(CallResult { text, outcome }) = calls.add(payload(&record)) else {
        return of_record(&record, number);
    };
    if text.trim().is_empty() && !outcome.is_error {
        return Vec::new();
    }
    let detail = outcome.is_error.then(|| {
        Detail::Outcome(CallOutcome {
            changes: Vec::new(),
            ..outcome
        })
    });
    let entry = Entry::new(
        format!("{number}:0"),
        Role::ToolResult,
        clip(&text, RESULT_CHARACTERS),
    );
    vec![Entry {
        at: time(&record),
        detail,
        ..entry
    }]
}

/// The entries of a line, apart from tool results.
pub(super) fn of_line(line: &[u8], number: u64) -> Vec<Entry> {
    json::parse_object::<Value>(line, &mut String::new())
        .map_or_else(Vec::new, |record| of_record(&record, number))
}

/// Whether the line is a message that Codex counts as the start of a turn, whatever is shown of it.
pub(crate) fn is_prompt(line: &[u8]) -> bool {
    let Some(record) = json::parse_object::<Value>(line, &mut String::new()) else {
        return false;
    };
    let item = payload(&record);
    item["role"] == "user"
        && user_parts(item).any(|text| !text.is_empty() && !is_abort(text) && !is_injected(text))
}

/// The item or event of a record. The oldest versions wrote items bare.
pub(super) fn payload(record: &Value) -> &Value {
    match record["type"].as_str() {
        Some("response_item" | "event_msg") => &record["payload"],
        _ => record,
    }
}

fn of_record(record: &Value, number: u64) -> Vec<Entry> {
    let said = match record["type"].as_str() {
        Some("compacted") => vec![(Role::Notice, "The conversation was compacted".to_owned())],
        _ => of_item(payload(record)),
    };
    let at = time(record);
    let entry = |(index, (role, text))| Entry {
        at,
        ..Entry::new(format!("{number}:{index}"), role, text)
    };
    said.into_iter()
        .filter(|(_, text)| !text.trim().is_empty())
        .enumerate()
        .map(entry)
        .collect()
}

fn time(record: &Value) -> Option<Timestamp> {
    record["timestamp"].as_str()?.parse().ok()
}

pub(super) fn of_item(item: &Value) -> Vec<(Role, String)> {
    let name = item["name"].as_str().unwrap_or("shell");
    let call = |subject: String| {
        vec![(
            Role::ToolCall,
            clip(format!("{name} {subject}").trim_end(), CALL_CHARACTERS),
        )]
    };
    match (item["type"].as_str(), item["role"].as_str()) {
        (Some("message"), Some("assistant")) => parts(&item["content"])
            .map(|text| (Role::Assistant, text.to_owned()))
            .collect(),
        (Some("message"), Some("user")) => user_parts(item).filter_map(user_text::shown).collect(),
        (Some("message"), Some("developer")) => parts(&item["content"])
            .filter(|text| is_abort(text))
            .filter_map(user_text::shown)
            .collect(),
        (Some("function_call"), _) => call(subject(
            &item["arguments"]
                .as_str()
                .and_then(|text| serde_json::from_str(text).ok())
                .unwrap_or_default(),
        )),
        (Some("local_shell_call" | "web_search_call"), _) => call(subject(&item["action"])),
        (Some("custom_tool_call"), _) => call(scripts::subjects(
            item["input"].as_str().unwrap_or_default(),
        )),
        _ => Vec::new(),
    }
}

/// The parts of a user message, without those that Codex has marked as its own context.
fn user_parts(item: &Value) -> impl Iterator<Item = &str> {
    let kinds = &item["internal_chat_message_metadata_passthrough"]["content_item_kinds"];
    let is_typed = move |index: usize| {
        kinds[index]
            .as_str()
            .is_none_or(|kind| kind.starts_with("user.") || kind == "unknown")
    };
    let typed = parts(&item["content"])
        .enumerate()
        .filter(move |(index, text)| is_typed(*index) || is_abort(text));
    typed.map(|(_, text)| text.trim())
}

/// The texts of content that is either a list of parts or one string.
pub(super) fn parts(content: &Value) -> impl Iterator<Item = &str> {
    let listed = content.as_array().into_iter().flatten();
    listed
        .map(|part| part["text"].as_str().unwrap_or(Message::IMAGE_LABEL))
        .chain(content.as_str())
}

pub(super) fn subject(arguments: &Value) -> String {
    match ["cmd", "command", "path", "query", "message"]
        .iter()
        .find_map(|name| arguments.get(name))
    {
        Some(Value::Array(words)) => words
            .iter()
            .filter_map(Value::as_str)
            .collect::<Vec<_>>()
            .join(" "),
        Some(Value::String(text)) => text.clone(),
        _ => String::new(),
    }
}
