//! Turns a rollout's lines into plain entries, for logs, titles and the search index.
//!
//! Entries come from the items that were sent to the model. Every version of Codex writes those,
//! whereas its display events differ from one version to the next.

use jiff::Timestamp;
use serde_json::Value;
use smoor_core::Message;
use smoor_core::conversation::{
    CALL_CHARACTERS, CallOutcome, Detail, Entry, RESULT_CHARACTERS, Role, clip,
};

use super::calls::{CallResult, CallTracker};
use super::scripts;
use super::user_text::{self, is_abort, is_injected};
use crate::common::json::{self, str_or_empty};
use crate::common::questions::questions_text;

/// What one entry of the conversation view shows: everything but its id and its time.
pub(super) struct EntryText {
    pub(super) role: Role,
    pub(super) text: String,
    /// Whether the entry is an image, in which case the text is only a label.
    pub(super) is_image: bool,
}

impl EntryText {
    fn new(role: Role, text: String) -> Self {
        Self {
            role,
            text,
            is_image: false,
        }
    }
}

/// One part of a message's content.
#[derive(Clone, Copy)]
enum ContentPart<'a> {
    Text(&'a str),
    Image,
}

/// Returns a line's entries, including tool results. The only detail that an entry has is the
/// outcome of a call that did not succeed.
pub(super) fn with_results(line: &[u8], number: u64, calls: &mut CallTracker) -> Vec<Entry> {
    let Some(record) = json::parse_object::<Value>(line, &mut String::new()) else {
        return Vec::new();
    };
    let Some(CallResult { text, outcome }) = calls.add(payload(&record)) else {
        return record_entries(&record, number, |_| true);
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

/// Returns the entries of a line that belong in the search index: neither tool results nor images.
pub(super) fn searchable(line: &[u8], number: u64) -> Vec<Entry> {
    json::parse_object::<Value>(line, &mut String::new()).map_or_else(Vec::new, |record| {
        record_entries(&record, number, |content| !content.is_image)
    })
}

/// Returns the texts and images that the user sent in a line.
pub(super) fn user_content(line: &[u8]) -> Vec<EntryText> {
    let mut contents = json::parse_object::<Value>(line, &mut String::new())
        .map_or_else(Vec::new, |record| item_texts(payload(&record)));
    contents.retain(|content| content.role == Role::User && !content.text.trim().is_empty());
    contents
}

/// Whether the line is a message that Codex counts as the start of a turn, even if Smoor shows none
/// of its text.
pub(crate) fn is_prompt(line: &[u8]) -> bool {
    let Some(record) = json::parse_object::<Value>(line, &mut String::new()) else {
        return false;
    };
    let item = payload(&record);
    item["role"] == "user"
        && user_parts(item).any(|part| match part {
            ContentPart::Text(text) => !text.is_empty() && !is_abort(text) && !is_injected(text),
            ContentPart::Image => true,
        })
}

/// Returns the item or event inside a record. The oldest versions wrote items without a record
/// around them.
pub(super) fn payload(record: &Value) -> &Value {
    match record["type"].as_str() {
        Some("response_item" | "event_msg") => &record["payload"],
        _ => record,
    }
}

/// Returns those of a record's entries that `is_wanted` accepts. An entry's id does not depend on
/// which others are wanted.
fn record_entries(record: &Value, number: u64, is_wanted: fn(&EntryText) -> bool) -> Vec<Entry> {
    let contents = match record["type"].as_str() {
        Some("compacted") => vec![EntryText::new(
            Role::Notice,
            "The conversation was compacted".to_owned(),
        )],
        _ => item_texts(payload(record)),
    };
    let at = time(record);
    contents
        .into_iter()
        .filter(|content| !content.text.trim().is_empty())
        .enumerate()
        .filter(|(_, content)| is_wanted(content))
        .map(|(index, content)| Entry {
            at,
            ..Entry::new(format!("{number}:{index}"), content.role, content.text)
        })
        .collect()
}

pub(super) fn time(record: &Value) -> Option<Timestamp> {
    record["timestamp"].as_str()?.parse().ok()
}

/// Returns the content of each conversation entry for a rollout item, such as a message or a tool
/// call.
pub(super) fn item_texts(item: &Value) -> Vec<EntryText> {
    let name = item["name"].as_str().unwrap_or("shell");
    let shown = |text| user_text::display_form(text).map(|(role, text)| EntryText::new(role, text));
    let call = |subject: String| {
        vec![EntryText::new(
            Role::ToolCall,
            clip(format!("{name} {subject}").trim_end(), CALL_CHARACTERS),
        )]
    };
    match (item["type"].as_str(), item["role"].as_str()) {
        (Some("message"), Some("assistant")) => content_texts(&item["content"])
            .map(|text| EntryText::new(Role::Assistant, text.to_owned()))
            .collect(),
        (Some("message"), Some("user")) => user_parts(item)
            .filter_map(|part| match part {
                ContentPart::Text(text) => shown(text),
                ContentPart::Image => Some(EntryText {
                    is_image: true,
                    ..EntryText::new(Role::User, Message::IMAGE_LABEL.to_owned())
                }),
            })
            .collect(),
        (Some("message"), Some("developer")) => content_texts(&item["content"])
            .filter(|text| is_abort(text))
            .filter_map(shown)
            .collect(),
        (Some("function_call"), _) => {
            let arguments =
                serde_json::from_str(str_or_empty(&item["arguments"])).unwrap_or_default();
            call(call_subject(&arguments))
        }
        (Some("local_shell_call" | "web_search_call"), _) => call(call_subject(&item["action"])),
        (Some("custom_tool_call"), _) => call(scripts::subjects(str_or_empty(&item["input"]))),
        _ => Vec::new(),
    }
}

/// Returns the parts of a user message, except those that Codex has marked as its own context.
fn user_parts(item: &Value) -> impl Iterator<Item = ContentPart<'_>> {
    let kinds = &item["internal_chat_message_metadata_passthrough"]["content_item_kinds"];
    let is_typed = move |index: usize| {
        kinds[index]
            .as_str()
            .is_none_or(|kind| kind.starts_with("user.") || kind == "unknown")
    };
    content_parts(&item["content"])
        .enumerate()
        .filter_map(move |(index, part)| match part {
            ContentPart::Text(text) if is_typed(index) || is_abort(text) => {
                Some(ContentPart::Text(text.trim()))
            }
            ContentPart::Image if is_typed(index) => Some(part),
            _ => None,
        })
}

/// Returns the parts of a message's content, which is either a list of parts or a single string.
fn content_parts(content: &Value) -> impl Iterator<Item = ContentPart<'_>> {
    let listed = content.as_array().into_iter().flatten();
    listed
        .map(|part| {
            part["text"]
                .as_str()
                .map_or(ContentPart::Image, ContentPart::Text)
        })
        .chain(content.as_str().map(ContentPart::Text))
}

/// Returns the texts in a message's content, without its images.
pub(super) fn content_texts(content: &Value) -> impl Iterator<Item = &str> {
    content_parts(content).filter_map(|part| match part {
        ContentPart::Text(text) => Some(text),
        ContentPart::Image => None,
    })
}

/// Returns the argument that best describes a tool call, such as its command or its path.
pub(super) fn call_subject(arguments: &Value) -> String {
    let fields = ["cmd", "command", "path", "query", "message"];
    match fields.iter().find_map(|name| arguments.get(name)) {
        Some(Value::Array(argv)) => argv
            .iter()
            .filter_map(Value::as_str)
            .collect::<Vec<_>>()
            .join(" "),
        Some(Value::String(text)) => text.clone(),
        _ => questions_text(&arguments["questions"]),
    }
}
