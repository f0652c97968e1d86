//! Describes tools to the user: what each tool does, and a readable name for the tools whose names
//! in a transcript are technical.

use smoor_core::conversation::CallAction;

/// Returns what a call of `tool` does.
pub(crate) fn action_of(tool: &str) -> CallAction {
    match tool {
        "Read" | "NotebookRead" | "view_image" => CallAction::Read,
        "Grep" | "Glob" | "LS" | "WebSearch" | "web_search" => CallAction::Search,
        "Bash" | "PowerShell" | "exec_command" | "shell" | "shell_command" | "local_shell" => {
            CallAction::Command
        }
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" | "apply_patch" => CallAction::Edit,
        "AskUserQuestion" | "request_user_input" => CallAction::Question,
        _ => CallAction::Other,
    }
}

/// Returns the name to show for `tool`, or `None` if the agent's own name is already readable.
///
/// An MCP tool is named with its server, as in "tickets: get_ticket".
pub(crate) fn label_for(tool: &str) -> Option<String> {
    if let Some(mcp_name) = tool.strip_prefix("mcp__") {
        let (server, name) = mcp_name.split_once("__")?;
        return Some(format!("{server}: {name}"));
    }
    let label = match tool {
        "exec_command" | "shell" | "shell_command" | "local_shell" => "Shell",
        "write_stdin" => "Shell input",
        "apply_patch" => "Edit",
        "view_image" => "View image",
        "web_search" | "WebSearch" => "Web search",
        "WebFetch" => "Fetch",
        "request_user_input" | "AskUserQuestion" => "Question",
        _ => return None,
    };
    Some(label.to_owned())
}

#[cfg(test)]
mod tests {
    use super::label_for;

    #[test]
    fn only_technical_names_get_a_label() {
        let labels = ["mcp__tickets__get_ticket", "exec_command", "Read"].map(label_for);
        assert_eq!(
            labels.each_ref().map(Option::as_deref),
            [Some("tickets: get_ticket"), Some("Shell"), None]
        );
    }
}
