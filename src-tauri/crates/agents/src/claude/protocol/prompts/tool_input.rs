//! Describes a tool call's input in a permission prompt, so that the user sees everything that
//! allowing the call would do.

use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;
use smoor_core::agent::Prompt;
use smoor_core::conversation::FileChange;

use crate::claude::tools;
use crate::common::diff::unified_diff;
use crate::common::files::read_small_file;

/// Builds the prompt for a call. If the tool is unknown, or its input lacks an expected field, the
/// prompt shows the whole input as JSON.
pub(super) fn permission_prompt(id: String, tool: &str, input: &Value, folder: &Path) -> Prompt {
    let known = match tool {
        "Bash" => command_prompt(&id, input),
        "Edit" => edit_prompt(&id, input),
        "Write" => write_prompt(&id, input, folder),
        "ExitPlanMode" => Some(plan_prompt(&id, input)),
        _ => None,
    };
    known.unwrap_or_else(|| {
        let title = format!("Wants to use {}", tools::display_name(tool));
        Prompt::permission(id, &title, format!("{input:#}"))
    })
}

fn command_prompt(id: &str, input: &Value) -> Option<Prompt> {
    let command = input["command"].as_str()?;
    let leaves_sandbox = input["dangerouslyDisableSandbox"] == true;
    let title = if leaves_sandbox {
        "Wants to run a command outside the sandbox"
    } else {
        "Wants to run a command"
    };
    Some(Prompt {
        reason: input["description"].as_str().map(str::to_owned),
        is_plain_command: !leaves_sandbox,
        ..Prompt::permission(id.to_owned(), title, command.to_owned())
    })
}

fn edit_prompt(id: &str, input: &Value) -> Option<Prompt> {
    let path = input["file_path"].as_str()?;
    let removed = prefix_lines('-', input["old_string"].as_str()?);
    let added = prefix_lines('+', input["new_string"].as_str()?);
    let scope = if input["replace_all"] == true {
        " (every match)"
    } else {
        ""
    };
    let text = format!("{path}{scope}\n{removed}\n{added}");
    Some(Prompt {
        changes: tools::requested_changes("Edit", input),
        reason: input["description"].as_str().map(str::to_owned),
        ..Prompt::permission(id.to_owned(), "Wants to edit a file", text)
    })
}

/// Builds the permission prompt for writing a file. A write replaces the whole file, so the prompt
/// also shows the lines that the file would lose.
fn write_prompt(id: &str, input: &Value, folder: &Path) -> Option<Prompt> {
    let path = input["file_path"].as_str()?;
    let content = input["content"].as_str()?;
    let added = prefix_lines('+', content);
    let text = format!("{path}\n{added}");
    let mut prompt = Prompt {
        changes: tools::requested_changes("Write", input),
        ..Prompt::permission(id.to_owned(), "Wants to overwrite a file", text)
    };
    match read_small_file(&folder.join(path)) {
        Ok(current_content) => {
            let diff = unified_diff(&current_content, content);
            let removed: String = diff
                .lines()
                .filter_map(|line| line.strip_prefix('-'))
                .map(|line| format!("- {line}\n"))
                .collect();
            prompt.text = format!("{path}\n{removed}{added}");
            let change = FileChange::new(path, Some("overwritten".to_owned()), diff);
            prompt.changes = vec![change.numbered()];
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            prompt.title = "Wants to write a file".to_owned();
        }
        Err(error) => prompt.warnings.push(format!(
            "This replaces everything in {path}. Its current contents cannot be shown: {error}."
        )),
    }
    Some(prompt)
}

fn plan_prompt(id: &str, input: &Value) -> Prompt {
    let plan = input["plan"].as_str();
    let text = plan.unwrap_or("Claude Code did not write a plan.");
    Prompt::plan(id.to_owned(), text.to_owned())
}

fn prefix_lines(sign: char, text: &str) -> String {
    let lines: Vec<String> = text.lines().map(|line| format!("{sign} {line}")).collect();
    lines.join("\n")
}
