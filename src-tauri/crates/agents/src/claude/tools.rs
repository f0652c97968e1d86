//! Tool calls in words.

use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;
use smoor_core::agent::Prompt;
use smoor_core::conversation::{
    CALL_CHARACTERS, Call, CallKind, FileChange, Todo, TodoStatus, clip, headline,
};

use crate::common::diff::{added_lines, unified_diff};
use crate::common::files::read_small_file;
use crate::common::todos::parse_todos;

/// What the agent wants, and everything that allowing it would do.
pub(super) fn request(id: String, tool: &str, input: &Value, folder: &Path) -> Prompt {
    let field = |name| input[name].as_str();
    let known = match tool {
        "Bash" if input["dangerouslyDisableSandbox"] == true => field("command").map(|command| {
            (
                "Wants to run a command outside the sandbox",
                command.to_owned(),
            )
        }),
        "Bash" => field("command").map(|command| ("Wants to run a command", command.to_owned())),
        "Write" => match field("file_path").zip(field("content")) {
            Some((path, content)) => return write_request(id, path, content, folder),
            None => None,
        },
        "Edit" => field("file_path")
            .zip(field("old_string").zip(field("new_string")))
            .map(|(path, (old, new))| {
                let reach = if input["replace_all"] == true {
                    " (every match)"
                } else {
                    ""
                };
                (
                    "Wants to edit a file",
                    format!("{path}{reach}\n{}\n{}", marked('-', old), marked('+', new)),
                )
            }),
        "ExitPlanMode" => {
            return Prompt::plan(
                id,
                field("plan")
                    .unwrap_or("It has written no plan.")
                    .to_owned(),
            );
        }
        _ => None,
    };
    let Some((title, text)) = known else {
        return Prompt::permission(
            id,
            &format!("Wants to use {}", label(tool)),
            format!("{input:#}"),
        );
    };
    let reason = field("description").map(str::to_owned);
    Prompt {
        changes: changes(tool, input),
        reason,
        ..Prompt::permission(id, title, text)
    }
}

/// A write replaces the whole file, so the prompt also has the lines that the file would lose.
fn write_request(id: String, path: &str, content: &str, folder: &Path) -> Prompt {
    const OVERWRITE: &str = "Wants to overwrite a file";
    let whole_file = |title| Prompt {
        changes: vec![added_lines(path, Some("whole file"), content)],
        ..Prompt::permission(
            id.clone(),
            title,
            format!("{path}\n{}", marked('+', content)),
        )
    };
    match read_small_file(&folder.join(path)) {
        Ok(old) => {
            let diff = unified_diff(&old, content);
            let deleted = String::from_iter(
                diff.lines()
                    .filter_map(|line| line.strip_prefix('-'))
                    .map(|line| format!("- {line}\n")),
            );
            Prompt {
                changes: vec![FileChange::new(path, Some("overwritten".to_owned()), diff)],
                text: format!("{path}\n{deleted}{}", marked('+', content)),
                ..whole_file(OVERWRITE)
            }
        }
        Err(error) if error.kind() == ErrorKind::NotFound => whole_file("Wants to write a file"),
        Err(error) => {
            let warning =
                format!("This replaces all that is in {path}, which cannot be shown: {error}.");
            Prompt {
                warnings: vec![warning],
                ..whole_file(OVERWRITE)
            }
        }
    }
}

/// A tool's name for a person. An MCP tool is named with its server, as in "tickets: get_ticket".
pub(super) fn label(tool: &str) -> String {
    match tool
        .strip_prefix("mcp__")
        .and_then(|name| name.split_once("__"))
    {
        Some((server, name)) => format!("{server}: {name}"),
        None => tool.to_owned(),
    }
}

/// The tool, and what it was called for. Of a tool that is not known here, all its texts.
pub(super) fn summary(tool: &str, input: &Value) -> String {
    clip(
        format!("{tool} {}", subjects(input)).trim_end(),
        CALL_CHARACTERS,
    )
}

pub(super) fn call(id: &str, tool: &str, input: &Value) -> Call {
    let field = |name: &str| input[name].as_str().unwrap_or_default().to_owned();
    let plain = Call {
        call: id.to_owned(),
        tool: tool.to_owned(),
        label: crate::common::tool_labels::label_for(tool),
        subject: headline(&subjects(input)),
        changes: changes(tool, input),
        ..Call::default()
    };
    match tool {
        "Bash" => Call {
            input: field("command"),
            ..plain
        },
        "TodoWrite" => Call {
            todos: parse_todos(&input["todos"], "content"),
            ..plain
        },
        "TaskCreate" => Call {
            todos: vec![Todo {
                text: field("subject"),
                status: TodoStatus::Pending,
            }],
            ..plain
        },
        "TaskUpdate" => Call {
            subject: format!("#{} {}", field("taskId"), field("status")),
            input: format!("{input:#}"),
            ..plain
        },
        "AskUserQuestion" => {
            let first = input["questions"][0]["question"]
                .as_str()
                .unwrap_or_default();
            Call {
                subject: headline(first),
                input: format!("{input:#}"),
                ..plain
            }
        }
        "ExitPlanMode" => Call {
            kind: CallKind::Plan,
            input: field("plan"),
            ..plain
        },
        "Agent" | "Task" => Call {
            kind: CallKind::Subagent,
            subject: headline(&field("description")),
            input: field("prompt"),
            ..plain
        },
        _ if plain.changes.is_empty() => Call {
            input: format!("{input:#}"),
            ..plain
        },
        _ => plain,
    }
}

/// What the result of an edit says of it. That has the lines around it, and what a file had before.
pub(super) fn changes_made(result: &Value) -> Vec<FileChange> {
    let hunk = |hunk: &Value| {
        let lines = hunk["lines"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        let lines: String = lines
            .filter(|line| !line.starts_with('\\'))
            .map(|line| format!("{line}\n"))
            .collect();
        format!("@@\n{lines}")
    };
    let hunks = result["structuredPatch"]
        .as_array()
        .filter(|hunks| !hunks.is_empty());
    let change = |(path, hunks): (&str, &Vec<Value>)| {
        FileChange::new(path, None, hunks.iter().map(hunk).collect())
    };
    result["filePath"]
        .as_str()
        .zip(hunks)
        .map(change)
        .into_iter()
        .collect()
}

fn changes(tool: &str, input: &Value) -> Vec<FileChange> {
    let Some(path) = input["file_path"].as_str() else {
        return Vec::new();
    };
    let edit = |edit: &Value| {
        let diff = unified_diff(edit["old_string"].as_str()?, edit["new_string"].as_str()?);
        Some(FileChange::new(
            path,
            (edit["replace_all"] == true).then(|| "every match".to_owned()),
            diff,
        ))
    };
    match tool {
        "Write" => Vec::from_iter(
            input["content"]
                .as_str()
                .map(|content| added_lines(path, Some("whole file"), content)),
        ),
        "Edit" => Vec::from_iter(edit(input)),
        "MultiEdit" => input["edits"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(edit)
            .collect(),
        _ => Vec::new(),
    }
}

fn subjects(input: &Value) -> String {
    let subjects = [
        "command",
        "file_path",
        "notebook_path",
        "pattern",
        "path",
        "url",
        "query",
        "plan",
    ];
    let mut texts: Vec<&str> = subjects
        .iter()
        .filter_map(|name| input[name].as_str())
        .collect();
    if texts.is_empty() {
        texts.extend(
            input
                .as_object()
                .into_iter()
                .flat_map(|fields| fields.values())
                .filter_map(Value::as_str),
        );
    }
    texts.join(" ")
}

fn marked(mark: char, text: &str) -> String {
    text.lines()
        .map(|line| format!("{mark} {line}"))
        .collect::<Vec<_>>()
        .join("\n")
}
