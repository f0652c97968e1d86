//! Describes Claude Code's tool calls and their results for display.

use serde_json::Value;
use smoor_core::conversation::{
    CALL_CHARACTERS, Call, CallKind, FileChange, Todo, TodoStatus, clip, headline,
};

use crate::common::diff::{added_lines, unified_diff};
use crate::common::json::{array_or_empty, str_or_empty, string_or_empty};
use crate::common::questions::questions_text;
use crate::common::todos::parse_todos;
use crate::common::tool_labels::{action_of, label_for};

/// The fields of a tool call's input that say what the call acts on, such as its command or its
/// path.
const SUBJECT_FIELDS: [&str; 8] = [
    "command",
    "file_path",
    "notebook_path",
    "pattern",
    "path",
    "url",
    "query",
    "plan",
];

/// A tool's name as a prompt shows it. An MCP tool is named with its server, as in
/// "tickets: get_ticket". Any other tool keeps the name that permission rules use for it.
pub(super) fn display_name(tool: &str) -> String {
    let mcp_name = tool.strip_prefix("mcp__");
    match mcp_name.and_then(|name| name.split_once("__")) {
        Some((server, name)) => format!("{server}: {name}"),
        None => tool.to_owned(),
    }
}

/// A call as plain text, for the log and the search index: the tool's name and then its subject.
pub(super) fn summary(tool: &str, input: &Value) -> String {
    let text = format!("{tool} {}", subject(input));
    clip(text.trim_end(), CALL_CHARACTERS)
}

/// A call with all the detail that the conversation view shows.
pub(super) fn describe_call(id: &str, tool: &str, input: &Value) -> Call {
    let field = |name: &str| string_or_empty(&input[name]);
    let mut call = Call {
        call: id.to_owned(),
        tool: tool.to_owned(),
        label: label_for(tool),
        action: action_of(tool),
        subject: headline(&subject(input)),
        changes: requested_changes(tool, input),
        ..Call::default()
    };
    match tool {
        "Bash" => call.input = field("command"),
        "Read" => {
            call.file = input["file_path"].as_str().map(str::to_owned);
            call.input = format!("{input:#}");
        }
        "TodoWrite" => call.todos = parse_todos(&input["todos"], "content"),
        "TaskCreate" => call.todos.push(Todo {
            text: field("subject"),
            status: TodoStatus::Pending,
        }),
        "TaskUpdate" => {
            call.subject = format!("#{} {}", field("taskId"), field("status"));
            call.input = format!("{input:#}");
        }
        "AskUserQuestion" => {
            call.subject = headline(str_or_empty(&input["questions"][0]["question"]));
            call.input = questions_text(&input["questions"]);
        }
        "ExitPlanMode" => {
            call.kind = CallKind::Plan;
            call.input = field("plan");
        }
        "Agent" | "Task" => {
            call.kind = CallKind::Subagent;
            call.subject = headline(&field("description"));
            call.input = field("prompt");
        }
        // The diff of an edit already shows its input.
        _ if !call.changes.is_empty() => {}
        _ => call.input = format!("{input:#}"),
    }
    call
}

/// The changes to files that a call asks for.
pub(super) fn requested_changes(tool: &str, input: &Value) -> Vec<FileChange> {
    let Some(path) = input["file_path"].as_str() else {
        return Vec::new();
    };
    let change_of_edit = |edit: &Value| {
        let diff = unified_diff(edit["old_string"].as_str()?, edit["new_string"].as_str()?);
        let remark = (edit["replace_all"] == true).then(|| "every match".to_owned());
        Some(FileChange::new(path, remark, diff))
    };
    match (tool, input["content"].as_str()) {
        ("Write", Some(content)) => vec![added_lines(path, Some("whole file"), content)],
        ("Edit", _) => change_of_edit(input).into_iter().collect(),
        ("MultiEdit", _) => {
            let edits = array_or_empty(&input["edits"]);
            edits.iter().filter_map(change_of_edit).collect()
        }
        _ => Vec::new(),
    }
}

/// The changes that an edit made, according to its result. Unlike the call, the result has the
/// surrounding lines and whatever the file contained before.
pub(super) fn applied_changes(result: &Value) -> Vec<FileChange> {
    let hunks = array_or_empty(&result["structuredPatch"]);
    match result["filePath"].as_str() {
        Some(path) if !hunks.is_empty() => {
            let diff = hunks.iter().map(hunk_text).collect();
            let is_numbered = hunks
                .iter()
                .all(|hunk| hunk["oldStart"].is_u64() && hunk["newStart"].is_u64());
            vec![FileChange {
                is_numbered,
                ..FileChange::new(path, None, diff)
            }]
        }
        _ => Vec::new(),
    }
}

/// A hunk as diff text, without any "\ No newline at end of file" line.
fn hunk_text(hunk: &Value) -> String {
    let lines: String = array_or_empty(&hunk["lines"])
        .iter()
        .filter_map(Value::as_str)
        .filter(|line| !line.starts_with('\\'))
        .map(|line| format!("{line}\n"))
        .collect();
    match (hunk["oldStart"].as_u64(), hunk["newStart"].as_u64()) {
        (Some(old), Some(new)) => format!("@@ -{old} +{new} @@\n{lines}"),
        _ => format!("@@\n{lines}"),
    }
}

/// Returns what a tool call acts on, such as its command or its path. If the call's input has none
/// of the usual fields, all of its strings are returned.
fn subject(input: &Value) -> String {
    let mut texts: Vec<&str> = SUBJECT_FIELDS
        .iter()
        .filter_map(|name| input[name].as_str())
        .collect();
    if texts.is_empty()
        && let Some(fields) = input.as_object()
    {
        texts.extend(fields.values().filter_map(Value::as_str));
    }
    texts.join(" ")
}
