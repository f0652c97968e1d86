//! Works out what Claude Code is doing from its messages. A hosted process sends its messages in
//! the same shape as it writes them, so the codec and the transcript reader both use this.

use serde::Deserialize;
use serde_json::Value;
use smoor_core::activity::{ActivityEvent, ActivityKind, AgentAction, PlanChange};
use smoor_core::conversation::TodoStatus;

use super::transcript::{Block, Record, RecordType};
use crate::common::json::{str_or_empty, string_or_empty};
use crate::common::todos::parse_todos;
use crate::common::tool_labels::label_for;

/// The result of Claude Code's to-do tool `TaskCreate` or `TaskGet`. Only the result of
/// `TaskCreate` tells the id of a new step in the to-do list.
#[derive(Deserialize)]
struct TaskResult {
    task: TaskFields,
}

/// A step of the to-do list, as a tool's result describes it.
#[derive(Deserialize)]
struct TaskFields {
    id: String,
    subject: String,
    /// The status of the to-do step. Only the result of `TaskGet` has a status.
    status: Option<String>,
}

/// Returns the events that tell the board what the agent is doing, for the tool calls and tool
/// results in a message.
pub(super) fn message_events(record: &Record) -> Vec<ActivityEvent> {
    let blocks = record.message().and_then(|message| message.content);
    let mut events = Vec::new();
    if record.kind == RecordType::Assistant {
        events.push(ActivityEvent::Responded);
    }
    events.extend(blocks.iter().flatten().filter_map(block_event));
    events.extend(added_step(record).map(ActivityEvent::Plan));
    events
}

fn block_event(block: &Block) -> Option<ActivityEvent> {
    match block.kind.as_str() {
        "tool_use" => {
            let (id, tool) = (block.id.as_deref()?, block.name.as_deref()?);
            call_event(id, tool, &block.parsed_input()?)
        }
        "tool_result" => block.tool_use_id.clone().map(ActivityEvent::Ended),
        _ => None,
    }
}

fn call_event(id: &str, tool: &str, input: &Value) -> Option<ActivityEvent> {
    let (kind, field) = match tool {
        "TodoWrite" => {
            let todos = parse_todos(&input["todos"], "content");
            return Some(ActivityEvent::Plan(PlanChange::Replaced(todos)));
        }
        "TaskUpdate" => return updated_step(input).map(ActivityEvent::Plan),
        "TaskCreate" => return None,
        "Bash" | "PowerShell" => (ActivityKind::Command, "command"),
        "Edit" | "MultiEdit" | "Write" => (ActivityKind::Editing, "file_path"),
        "NotebookEdit" => (ActivityKind::Editing, "notebook_path"),
        "Read" => (ActivityKind::Reading, "file_path"),
        "WebFetch" => (ActivityKind::Reading, "url"),
        "Grep" | "Glob" => (ActivityKind::Searching, "pattern"),
        "WebSearch" => (ActivityKind::Searching, "query"),
        "Agent" | "Task" => (ActivityKind::Subagents, "description"),
        _ => {
            let name = label_for(tool).unwrap_or_else(|| tool.to_owned());
            let action = AgentAction::new(id, ActivityKind::Tool, &name);
            return Some(ActivityEvent::Requested(action));
        }
    };
    let action = AgentAction::new(id, kind, str_or_empty(&input[field]));
    Some(ActivityEvent::Requested(action))
}

fn added_step(record: &Record) -> Option<PlanChange> {
    let TaskResult { task } = serde_json::from_str(record.tool_use_result?.get()).ok()?;
    task.status.is_none().then_some(PlanChange::StepAdded {
        id: task.id,
        text: task.subject,
    })
}

fn updated_step(input: &Value) -> Option<PlanChange> {
    let id = string_or_empty(&input["taskId"]);
    if input["status"] == "deleted" {
        return Some(PlanChange::StepRemoved { id });
    }
    let status = TodoStatus::deserialize(&input["status"]).ok()?;
    Some(PlanChange::StatusChanged { id, status })
}
