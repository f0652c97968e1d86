//! Reads what Codex is doing from the lines of its rollout.

use serde_json::Value;
use smoor_core::activity::{ActivityEvent, ActivityKind, AgentAction, PlanChange};

use super::entries::{payload, time};
use super::scripts;
use super::view::describe_call;
use crate::LineActivity;
use crate::common::json::{self, str_or_empty, string_or_empty};

pub(crate) fn line_activity(line: &[u8]) -> Option<LineActivity> {
    let record = json::parse_object::<Value>(line, &mut String::new())?;
    let item = payload(&record);
    let events = match str_or_empty(&item["type"]) {
        "task_started" => vec![ActivityEvent::TurnStarted],
        "task_complete" | "turn_aborted" => vec![ActivityEvent::TurnEnded],
        "function_call" | "custom_tool_call" | "local_shell_call" => call_events(item),
        "function_call_output" | "custom_tool_call_output" => {
            vec![ActivityEvent::Ended(string_or_empty(&item["call_id"]))]
        }
        _ => return None,
    };
    Some(LineActivity {
        at: time(&record)?,
        events,
    })
}

fn call_events(item: &Value) -> Vec<ActivityEvent> {
    let mut call = describe_call(item);
    let script = str_or_empty(&item["input"]);
    call.todos.extend(scripts::plan(script));
    let mut events = Vec::new();
    if !call.todos.is_empty() {
        events.push(ActivityEvent::Plan(PlanChange::Replaced(call.todos)));
    }

    // A script often updates the plan first, and then does the work that takes time.
    let tools = scripts::tools(script);
    let main_tool = tools.into_iter().find(|tool| *tool != "update_plan");
    let (kind, detail) = match (main_tool.unwrap_or(&call.tool), call.changes.first()) {
        ("update_plan", _) => return events,
        ("write_stdin" | "wait", _) => {
            events.push(ActivityEvent::AwaitingCommand(call.call));
            return events;
        }
        (_, Some(change)) => (ActivityKind::Editing, change.path.as_str()),
        ("exec_command" | "shell" | "shell_command" | "local_shell", _) => {
            (ActivityKind::Command, call.subject.as_str())
        }
        ("view_image", _) => (ActivityKind::Reading, call.subject.as_str()),
        ("spawn_agent", _) => (ActivityKind::Subagents, call.subject.as_str()),
        ("wait_agent", _) => (ActivityKind::Subagents, ""),
        (tool, _) => (ActivityKind::Tool, call.label.as_deref().unwrap_or(tool)),
    };
    let action = AgentAction::new(&call.call, kind, detail);
    events.push(ActivityEvent::Requested(action));
    events
}
