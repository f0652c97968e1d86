//! Items with all that a view shows of them: reasoning, diffs, images, errors and whole outputs.

use serde_json::Value;
use smoor_core::Message;
use smoor_core::conversation::{
    Call, CallKind, CallOutcome, ContextUse, Detail, Entry, Role, headline,
};

use super::calls::{CallResult, Calls};
use super::entries::{of_item, parts, payload, subject};
use super::scripts;
use crate::Viewer;
use crate::common::json::{self, array_or_empty, str_or_empty, string_or_empty};
use crate::common::todos::parse_todos;

/// An entry, but for its time. It has an id only if the protocol knows it by one too.
type Piece = (Option<String>, Role, String, Option<Detail>);

/// Reads a rollout line by line, since a call's outcome depends on the lines before its output.
#[derive(Default)]
pub(crate) struct RolloutViewer {
    calls: Calls,
}

impl Viewer for RolloutViewer {
    /// Enough to reach from an output back to its call.
    fn look_behind(&self) -> u64 {
        256 << 10
    }

    fn view(&mut self, line: &[u8], offset: u64) -> Vec<Entry> {
        view(line, offset, &mut self.calls)
    }
}

fn view(line: &[u8], offset: u64, calls: &mut Calls) -> Vec<Entry> {
    let Some(record) = json::parse_object::<Value>(line, &mut String::new()) else {
        return Vec::new();
    };
    let payload = payload(&record);
    let pieces = match (calls.add(payload), str_or_empty(&record["type"])) {
        (Some(CallResult { text, outcome }), _) => {
            let outcome = CallOutcome {
                images: images(&payload["output"]),
                ..outcome
            };
            vec![(None, Role::ToolResult, text, Some(Detail::Outcome(outcome)))]
        }
        (None, "event_msg") => Vec::from_iter(of_event(payload)),
        (None, "compacted") => {
            vec![(
                None,
                Role::Notice,
                "The conversation was compacted".to_owned(),
                Some(Detail::Compaction),
            )]
        }
        (None, _) => in_detail(payload),
    };
    let at = record["timestamp"]
        .as_str()
        .and_then(|time| time.parse().ok());
    let entry = |(index, (id, role, text, detail)): (usize, Piece)| {
        let id = id
            .filter(|_| index == 0)
            .unwrap_or_else(|| format!("{offset}:{index}"));
        Entry {
            at,
            detail,
            ..Entry::new(id, role, text)
        }
    };
    let is_something = |(_, _, text, detail): &Piece| !text.trim().is_empty() || detail.is_some();
    pieces
        .into_iter()
        .filter(is_something)
        .enumerate()
        .map(entry)
        .collect()
}

pub(crate) fn context_in(line: &[u8]) -> Option<ContextUse> {
    memchr::memmem::find(line, b"\"last_token_usage\"")?;
    let info = &json::parse_object::<Value>(line, &mut String::new())?["payload"]["info"];
    Some(ContextUse {
        used: info["last_token_usage"]["total_tokens"].as_u64()?,
        size: info["model_context_window"].as_u64(),
    })
}

fn in_detail(item: &Value) -> Vec<Piece> {
    let id = |name: &str| item[name].as_str().map(str::to_owned);
    let plain = || of_item(item).into_iter();
    match (str_or_empty(&item["type"]), str_or_empty(&item["role"])) {
        ("reasoning", _) => {
            vec![(
                None,
                Role::Thinking,
                parts(&item["summary"]).collect::<Vec<_>>().join("\n\n"),
                None,
            )]
        }
        ("message", "assistant") => plain()
            .flat_map(|(_, text)| of_reply(id("id"), &text))
            .collect(),
        ("message", "user") => {
            let mut images = images(&item["content"]).into_iter();
            let mut image = |text: &str| {
                (text == Message::IMAGE_LABEL)
                    .then(|| images.next())
                    .flatten()
                    .map(|url| Detail::Image { url })
            };
            plain()
                .map(|(role, text)| (None, role, text.clone(), image(&text)))
                .collect()
        }
        // These are what the model says while it goes on working.
        ("function_call", _) if str_or_empty(&item["name"]).ends_with("_async") => {
            let arguments = arguments(item);
            let questions = array_or_empty(&arguments["questions"])
                .iter()
                .map(|question| str_or_empty(&question["title"]));
            let text = questions
                .chain(arguments["message"].as_str())
                .collect::<Vec<_>>()
                .join("\n\n");
            vec![(id("call_id"), Role::Assistant, text, None)]
        }
        _ => plain()
            .map(|(role, text)| {
                (
                    None,
                    role,
                    text,
                    (role == Role::ToolCall).then(|| Detail::Call(call(item))),
                )
            })
            .collect(),
    }
}

/// In plan mode, a reply has its plan between tags.
fn of_reply(id: Option<String>, text: &str) -> Vec<Piece> {
    let Some((before, rest)) = text.split_once("<proposed_plan>") else {
        return vec![(id, Role::Assistant, text.to_owned(), None)];
    };
    let (plan, after) = rest.split_once("</proposed_plan>").unwrap_or((rest, ""));
    let call = Call {
        tool: "plan".to_owned(),
        kind: CallKind::Plan,
        input: plan.trim().to_owned(),
        ..Call::default()
    };
    vec![
        (id.clone(), Role::Assistant, before.to_owned(), None),
        (id, Role::ToolCall, String::new(), Some(Detail::Call(call))),
        (None, Role::Assistant, after.to_owned(), None),
    ]
}

fn call(item: &Value) -> Call {
    let (tool, arguments) = (
        item["name"]
            .as_str()
            .unwrap_or(str_or_empty(&item["type"]).trim_end_matches("_call")),
        arguments(item),
    );
    let plain = Call {
        call: string_or_empty(&item["call_id"]),
        tool: tool.to_owned(),
        label: crate::common::tool_labels::label_for(tool),
        ..Call::default()
    };
    if let Some(script) = item["input"].as_str() {
        let (tools, changes) = (scripts::tools(script), scripts::changes(script));
        let is_only_a_patch =
            !changes.is_empty() && tools.iter().all(|tool| *tool == "apply_patch");
        let input = if is_only_a_patch {
            String::new()
        } else {
            script.to_owned()
        };
        let tool = tools
            .first()
            .map_or(plain.tool.clone(), |tool| (*tool).to_owned());
        return Call {
            label: crate::common::tool_labels::label_for(&tool),
            tool,
            subject: headline(&scripts::subjects(script)),
            input,
            changes,
            ..plain
        };
    }
    let subject = subject(&arguments);
    match tool {
        "update_plan" => Call {
            todos: parse_todos(&arguments["plan"], "step"),
            ..plain
        },
        "spawn_agent" => {
            let name = arguments["task_name"].as_str().unwrap_or(&subject);
            Call {
                kind: CallKind::Subagent,
                subject: headline(name),
                input: subject,
                ..plain
            }
        }
        _ if arguments.get("cmd").or(arguments.get("command")).is_some() => Call {
            subject: headline(&subject),
            changes: scripts::changes(&subject),
            input: subject,
            ..plain
        },
        _ => Call {
            subject: headline(&subject),
            input: format!("{arguments:#}"),
            ..plain
        },
    }
}

fn arguments(item: &Value) -> Value {
    serde_json::from_str(str_or_empty(&item["arguments"]))
        .unwrap_or_else(|_| item["action"].clone())
}

fn of_event(event: &Value) -> Option<Piece> {
    let item = &event["item"];
    if item["type"] == "SubAgentActivity" && item["kind"] == "started" {
        let subagent = item["agent_thread_id"].as_str().map(str::to_owned);
        let outcome = CallOutcome {
            call: string_or_empty(&item["id"]),
            subagent,
            ..CallOutcome::default()
        };
        return Some((
            None,
            Role::ToolResult,
            String::new(),
            Some(Detail::Outcome(outcome)),
        ));
    }
    let message = match str_or_empty(&event["type"]) {
        "error" | "stream_error" => &event["message"],
        "task_complete" => &event["error"]["message"],
        _ => return None,
    };
    Some((
        None,
        Role::Notice,
        message.as_str()?.to_owned(),
        Some(Detail::Error),
    ))
}

fn images(content: &Value) -> Vec<String> {
    array_or_empty(content)
        .iter()
        .filter_map(|part| part["image_url"].as_str())
        .map(str::to_owned)
        .collect()
}
