//! Works out what a hosted Codex is doing from the items of its turn.

use serde_json::Value;
use smoor_core::activity::{ActivityKind, AgentAction};

use crate::common::json::{array_or_empty, str_or_empty, string_or_empty};

/// Returns the action to show on the board when Codex starts an item, such as a command or a patch,
/// or `None` if the item is not a piece of the agent's work.
pub(super) fn action_of(item: &Value) -> Option<AgentAction> {
    let field = |name: &str| string_or_empty(&item[name]);
    let (kind, detail) = match str_or_empty(&item["type"]) {
        "reasoning" => (ActivityKind::Thinking, String::new()),
        "agentMessage" | "plan" => (ActivityKind::Writing, String::new()),
        "commandExecution" => describe_command(item),
        "fileChange" => {
            let path = string_or_empty(&item["changes"][0]["path"]);
            (ActivityKind::Editing, path)
        }
        "imageView" => (ActivityKind::Reading, field("path")),
        "webSearch" => (ActivityKind::Searching, field("query")),
        "mcpToolCall" => {
            let name = format!("{}: {}", field("server"), field("tool"));
            (ActivityKind::Tool, name)
        }
        "dynamicToolCall" => (ActivityKind::Tool, field("tool")),
        "collabAgentToolCall" => (ActivityKind::Subagents, field("prompt")),
        "contextCompaction" => (ActivityKind::Compacting, String::new()),
        _ => return None,
    };
    Some(AgentAction::new(str_or_empty(&item["id"]), kind, &detail))
}

/// Describes a shell command as an action for the board. Codex also reads and searches with shell
/// commands, and says so if it recognizes the command.
fn describe_command(item: &Value) -> (ActivityKind, String) {
    match array_or_empty(&item["commandActions"]) {
        [action] if action["type"] == "read" => {
            (ActivityKind::Reading, string_or_empty(&action["path"]))
        }
        [action] if action["type"] == "search" => {
            (ActivityKind::Searching, string_or_empty(&action["query"]))
        }
        _ => (
            ActivityKind::Command,
            without_shell(str_or_empty(&item["command"])),
        ),
    }
}

/// Returns the script of a command line such as `/bin/bash -lc 'make test'`, or else all of it.
fn without_shell(command_line: &str) -> String {
    match shlex::split(command_line).as_deref() {
        Some([_, flag, script]) if flag == "-c" || flag == "-lc" => script.clone(),
        _ => command_line.to_owned(),
    }
}
