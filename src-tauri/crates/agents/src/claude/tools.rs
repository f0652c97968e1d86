//! Tool calls in words.

use serde_json::Value;
use smoor_core::conversation::{TOOL_CHARACTERS, clip};

/// What the agent wants, and everything that allowing it would do.
pub(super) fn request(tool: &str, input: &Value) -> (String, String) {
    let field = |name| input[name].as_str();
    let known = match tool {
        "Bash" => field("command").map(|command| ("Wants to run a command", command.to_owned())),
        "Write" => field("file_path")
            .zip(field("content"))
            .map(|(path, content)| ("Wants to write a file", format!("{path}\n{}", marked('+', content)))),
        "Edit" => field("file_path").zip(field("old_string").zip(field("new_string"))).map(|(path, (old, new))| {
            let reach = if input["replace_all"] == true { " (every match)" } else { "" };
            ("Wants to edit a file", format!("{path}{reach}\n{}\n{}", marked('-', old), marked('+', new)))
        }),
        "ExitPlanMode" => field("plan").map(|plan| ("Wants its plan approved", plan.to_owned())),
        _ => None,
    };
    match known {
        Some((title, text)) => (title.to_owned(), text),
        None => (format!("Wants to use {tool}"), format!("{input:#}")),
    }
}

/// The tool, and the command or file that it was called for.
pub(super) fn summary(tool: &str, input: &Value) -> String {
    let subjects = ["command", "file_path", "notebook_path", "pattern", "url", "query", "description"];
    let subject = subjects.iter().find_map(|name| input[name].as_str());
    clip(format!("{tool} {}", subject.unwrap_or_default()).trim_end(), TOOL_CHARACTERS)
}

fn marked(mark: char, text: &str) -> String {
    text.lines().map(|line| format!("{mark} {line}")).collect::<Vec<_>>().join("\n")
}
