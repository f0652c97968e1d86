//! A rollout as a person reads it. Entries come from the items that went to the model, since every
//! version has those, while its events for display differ from one version to the next.

use jiff::Timestamp;
use serde_json::Value;
use smoor_core::conversation::{CALL_CHARACTERS, Entry, RESULT_CHARACTERS, Role, clip};

use super::scripts;
use crate::json;

/// How the context begins that Codex adds in the user's name.
const INJECTED: [&str; 8] = [
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<skill>",
    "<subagent_notification>",
    "<recommended_plugins>",
    "<image",
    "</image>",
];

pub(super) fn of_line(line: &[u8], number: u64) -> Vec<Entry> {
    let Some(record) = json::object::<Value>(line, &mut String::new()) else { return Vec::new() };
    let said = match record["type"].as_str() {
        Some("response_item") => of_item(&record["payload"]),
        Some("compacted") => vec![(Role::Notice, "The conversation was compacted".to_owned())],
        // The oldest versions wrote items bare.
        _ => of_item(&record),
    };
    let at: Option<Timestamp> = record["timestamp"].as_str().and_then(|time| time.parse().ok());
    let entry = |(index, (role, text))| Entry { at, ..Entry::new(format!("{number}:{index}"), role, text) };
    said.into_iter().filter(|(_, text)| !text.trim().is_empty()).enumerate().map(entry).collect()
}

pub(super) fn of_item(item: &Value) -> Vec<(Role, String)> {
    let name = item["name"].as_str().unwrap_or("shell");
    let call = |subject: String| vec![(Role::ToolCall, clip(format!("{name} {subject}").trim_end(), CALL_CHARACTERS))];
    match (item["type"].as_str(), item["role"].as_str()) {
        (Some("message"), Some("assistant")) => {
            parts(&item["content"]).map(|text| (Role::Assistant, text.to_owned())).collect()
        }
        (Some("message"), Some("user")) => {
            let kinds = &item["internal_chat_message_metadata_passthrough"]["content_item_kinds"];
            let is_typed =
                |index: usize| kinds[index].as_str().is_none_or(|kind| kind.starts_with("user.") || kind == "unknown");
            let typed = parts(&item["content"]).enumerate().filter(|(index, text)| is_typed(*index) || is_abort(text));
            typed.filter_map(|(_, text)| of_user(text.trim())).collect()
        }
        (Some("message"), Some("developer")) => {
            parts(&item["content"]).filter(|text| is_abort(text)).filter_map(of_user).collect()
        }
        (Some("function_call"), _) => call(subject(
            &item["arguments"].as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default(),
        )),
        (Some("local_shell_call" | "web_search_call"), _) => call(subject(&item["action"])),
        (Some("custom_tool_call"), _) => call(scripts::subjects(item["input"].as_str().unwrap_or_default())),
        (Some("function_call_output" | "custom_tool_call_output"), _) => {
            vec![(Role::ToolResult, clip(&parts(&item["output"]).collect::<Vec<_>>().join("\n"), RESULT_CHARACTERS))]
        }
        _ => Vec::new(),
    }
}

fn of_user(text: &str) -> Option<(Role, String)> {
    if is_abort(text) {
        Some((Role::Notice, "Interrupted".to_owned()))
    } else if let Some(rest) = text.strip_prefix("<user_shell_command>") {
        let command = rest.split_once("<command>")?.1.split_once("</command>")?.0;
        Some((Role::User, format!("! {}", command.trim())))
    } else {
        (!INJECTED.iter().any(|opening| text.starts_with(opening))).then(|| (Role::User, text.to_owned()))
    }
}

fn is_abort(text: &str) -> bool {
    text.starts_with("<turn_aborted>")
}

/// The texts of content that is either a list of parts or one string.
pub(super) fn parts(content: &Value) -> impl Iterator<Item = &str> {
    let listed = content.as_array().into_iter().flatten();
    listed.map(|part| part["text"].as_str().unwrap_or("[image]")).chain(content.as_str())
}

pub(super) fn subject(arguments: &Value) -> String {
    match ["cmd", "command", "path", "query", "message"].iter().find_map(|name| arguments.get(name)) {
        Some(Value::Array(words)) => words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "),
        Some(Value::String(text)) => text.clone(),
        _ => String::new(),
    }
}
