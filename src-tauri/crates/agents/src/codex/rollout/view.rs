//! Turns a rollout's lines into entries with all the detail that the window shows: reasoning,
//! diffs, images, errors and complete outputs.

use serde_json::Value;
use smoor_core::conversation::{
    Call, CallKind, CallOutcome, ContextUse, Detail, Entry, Role, headline,
};

use super::calls::{CallResult, CallTracker};
use super::entries::{EntryText, call_subject, content_texts, item_texts, payload, time};
use super::scripts;
use crate::Viewer;
use crate::common::json::{self, array_or_empty, str_or_empty, string_or_empty};
use crate::common::todos::parse_todos;
use crate::common::tool_labels::{action_of, label_for};

/// Reads a rollout line by line. It has state because a call's outcome depends on the lines before
/// that call's output.
#[derive(Default)]
pub(crate) struct RolloutViewer {
    calls: CallTracker,
}

/// An entry that does not have its time and its final id yet.
struct PartialEntry {
    /// The id under which a running Codex process reports the same conversation entry, if it
    /// reports that entry.
    id: Option<String>,
    role: Role,
    text: String,
    detail: Option<Detail>,
}

impl PartialEntry {
    fn new(role: Role, text: impl Into<String>) -> Self {
        Self {
            id: None,
            role,
            text: text.into(),
            detail: None,
        }
    }

    fn with_id(self, id: &Value) -> Self {
        Self {
            id: id.as_str().map(str::to_owned),
            ..self
        }
    }

    fn with_detail(self, detail: Detail) -> Self {
        Self {
            detail: Some(detail),
            ..self
        }
    }
}

impl Viewer for RolloutViewer {
    /// Returns how many bytes before a line must be read too, which is enough to reach from a tool
    /// call's output back to the call.
    fn look_behind(&self) -> u64 {
        256 << 10
    }

    fn view(&mut self, line: &[u8], offset: u64) -> Vec<Entry> {
        let Some(record) = json::parse_object::<Value>(line, &mut String::new()) else {
            return Vec::new();
        };
        let payload = payload(&record);
        let partials = match (self.calls.add(payload), str_or_empty(&record["type"])) {
            (Some(CallResult { text, outcome }), _) => {
                let images = image_urls(&payload["output"]);
                let detail = Detail::Outcome(CallOutcome { images, ..outcome });
                vec![PartialEntry::new(Role::ToolResult, text).with_detail(detail)]
            }
            (None, "event_msg") => event_entry(payload).into_iter().collect(),
            (None, "compacted") => {
                let notice = PartialEntry::new(Role::Notice, "The conversation was compacted");
                vec![notice.with_detail(Detail::Compaction)]
            }
            (None, _) => item_entries(payload),
        };
        let at = time(&record);
        partials
            .into_iter()
            .filter(|partial| !partial.text.trim().is_empty() || partial.detail.is_some())
            .enumerate()
            .map(|(index, partial)| {
                // Ids must be unique, so only a line's first entry can have the item's id.
                let id = match partial.id {
                    Some(id) if index == 0 => id,
                    _ => format!("{offset}:{index}"),
                };
                Entry {
                    at,
                    detail: partial.detail,
                    ..Entry::new(id, partial.role, partial.text)
                }
            })
            .collect()
    }
}

/// Returns how full the context window was, if the line is a `token_count` event.
pub(crate) fn context_use(line: &[u8]) -> Option<ContextUse> {
    // This search is much faster than parsing every line.
    memchr::memmem::find(line, b"\"last_token_usage\"")?;
    let info = &json::parse_object::<Value>(line, &mut String::new())?["payload"]["info"];
    Some(ContextUse {
        used: info["last_token_usage"]["total_tokens"].as_u64()?,
        size: info["model_context_window"].as_u64(),
    })
}

fn item_entries(item: &Value) -> Vec<PartialEntry> {
    match (str_or_empty(&item["type"]), str_or_empty(&item["role"])) {
        ("reasoning", _) => {
            let paragraphs: Vec<&str> = content_texts(&item["summary"]).collect();
            vec![PartialEntry::new(Role::Thinking, paragraphs.join("\n\n"))]
        }
        ("message", "assistant") => item_texts(item)
            .into_iter()
            .flat_map(|content| reply_entries(&item["id"], &content.text))
            .collect(),
        ("message", "user") => user_entries(item),
        // The model uses an `_async` tool to say or ask something while it continues to work.
        ("function_call", _) if str_or_empty(&item["name"]).ends_with("_async") => {
            let arguments = call_arguments(item);
            let paragraphs: Vec<&str> = array_or_empty(&arguments["questions"])
                .iter()
                .map(|question| str_or_empty(&question["title"]))
                .chain(arguments["message"].as_str())
                .collect();
            let message = PartialEntry::new(Role::Assistant, paragraphs.join("\n\n"));
            vec![message.with_id(&item["call_id"])]
        }
        _ => item_texts(item)
            .into_iter()
            .map(|EntryText { role, text, .. }| PartialEntry {
                detail: (role == Role::ToolCall).then(|| Detail::Call(describe_call(item))),
                ..PartialEntry::new(role, text)
            })
            .collect(),
    }
}

/// Returns the parts of a user message, with each image attached to the label that stands for it.
fn user_entries(message: &Value) -> Vec<PartialEntry> {
    let mut urls = image_urls(&message["content"]).into_iter();
    let mut entries = Vec::new();
    for content in item_texts(message) {
        let mut entry = PartialEntry::new(content.role, content.text);
        if content.is_image {
            entry.detail = urls.next().map(|url| Detail::Image { url });
        }
        entries.push(entry);
    }
    entries
}

/// Splits a reply around its plan. In plan mode, the model puts its plan between tags.
fn reply_entries(id: &Value, text: &str) -> Vec<PartialEntry> {
    let Some((before, rest)) = text.split_once("<proposed_plan>") else {
        return vec![PartialEntry::new(Role::Assistant, text).with_id(id)];
    };
    let (plan, after) = rest.split_once("</proposed_plan>").unwrap_or((rest, ""));
    let plan = Detail::Call(Call {
        tool: "plan".to_owned(),
        kind: CallKind::Plan,
        input: plan.trim().to_owned(),
        ..Call::default()
    });
    vec![
        PartialEntry::new(Role::Assistant, before).with_id(id),
        PartialEntry::new(Role::ToolCall, "")
            .with_id(id)
            .with_detail(plan),
        PartialEntry::new(Role::Assistant, after),
    ]
}

pub(super) fn describe_call(item: &Value) -> Call {
    // A built-in tool has no name, only an item type such as `web_search_call`.
    let built_in_tool = str_or_empty(&item["type"]).trim_end_matches("_call");
    let tool = item["name"].as_str().unwrap_or(built_in_tool);
    let call = Call {
        call: string_or_empty(&item["call_id"]),
        tool: tool.to_owned(),
        label: label_for(tool),
        action: action_of(tool),
        ..Call::default()
    };
    if let Some(script) = item["input"].as_str() {
        return describe_script(script, call);
    }
    let arguments = call_arguments(item);
    let subject = call_subject(&arguments);
    match tool {
        "update_plan" => Call {
            todos: parse_todos(&arguments["plan"], "step"),
            ..call
        },
        "request_user_input" => Call {
            subject: headline(str_or_empty(&arguments["questions"][0]["question"])),
            input: subject,
            ..call
        },
        "spawn_agent" => Call {
            kind: CallKind::Subagent,
            subject: headline(arguments["task_name"].as_str().unwrap_or(&subject)),
            input: subject,
            ..call
        },
        _ if arguments.get("cmd").or(arguments.get("command")).is_some() => Call {
            subject: headline(&subject),
            changes: scripts::changes(&subject),
            input: subject,
            ..call
        },
        _ => Call {
            subject: headline(&subject),
            input: format!("{arguments:#}"),
            ..call
        },
    }
}

/// Describes a tool call that runs JavaScript as a call of the first tool that the script uses. A
/// script that only applies patches is shown as its diffs, without its source.
fn describe_script(script: &str, call: Call) -> Call {
    let tools = scripts::tools(script);
    let changes = scripts::changes(script);
    let tool = tools.first().copied().unwrap_or(&call.tool);
    let is_only_patches = !changes.is_empty() && tools.iter().all(|tool| *tool == "apply_patch");
    Call {
        tool: tool.to_owned(),
        label: label_for(tool),
        action: action_of(tool),
        subject: headline(&scripts::subjects(script)),
        input: if is_only_patches { "" } else { script }.to_owned(),
        changes,
        ..call
    }
}

/// Returns the arguments of a function call, or the action of a built-in tool's call.
fn call_arguments(item: &Value) -> Value {
    serde_json::from_str(str_or_empty(&item["arguments"]))
        .unwrap_or_else(|_| item["action"].clone())
}

/// Returns the entry for an error or for the start of a subagent. Other events have no entry.
fn event_entry(event: &Value) -> Option<PartialEntry> {
    let item = &event["item"];
    if item["type"] == "SubAgentActivity" && item["kind"] == "started" {
        let outcome = Detail::Outcome(CallOutcome {
            call: string_or_empty(&item["id"]),
            subagent: item["agent_thread_id"].as_str().map(str::to_owned),
            ..CallOutcome::default()
        });
        return Some(PartialEntry::new(Role::ToolResult, "").with_detail(outcome));
    }
    let message = match str_or_empty(&event["type"]) {
        "error" | "stream_error" => &event["message"],
        "task_complete" => &event["error"]["message"],
        _ => return None,
    };
    Some(PartialEntry::new(Role::Notice, message.as_str()?).with_detail(Detail::Error))
}

fn image_urls(content: &Value) -> Vec<String> {
    array_or_empty(content)
        .iter()
        .filter_map(|part| part["image_url"].as_str())
        .map(str::to_owned)
        .collect()
}
