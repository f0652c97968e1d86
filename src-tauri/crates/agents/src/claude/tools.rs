//! Tool calls in words.

use serde_json::Value;
use smoor_core::conversation::{CALL_CHARACTERS, clip};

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

/// The tool, and what it was called for. Of a tool that is not known here, all its texts.
pub(super) fn summary(tool: &str, input: &Value) -> String {
    let subjects = ["command", "file_path", "notebook_path", "pattern", "path", "url", "query", "plan"];
    let mut texts: Vec<&str> = subjects.iter().filter_map(|name| input[name].as_str()).collect();
    if texts.is_empty() {
        texts.extend(input.as_object().into_iter().flat_map(|fields| fields.values()).filter_map(Value::as_str));
    }
    clip(format!("{tool} {}", texts.join(" ")).trim_end(), CALL_CHARACTERS)
}

fn marked(mark: char, text: &str) -> String {
    text.lines().map(|line| format!("{mark} {line}")).collect::<Vec<_>>().join("\n")
}
