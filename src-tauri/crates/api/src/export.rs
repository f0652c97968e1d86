//! Renders a conversation as a Markdown document.

use smoor_core::conversation::{Detail, Entry, Rejection, Role};

use crate::Session;

/// Renders a session's title, its main facts and all of its entries as Markdown.
pub fn markdown(session: &Session, entries: &[Entry]) -> String {
    let mut blocks = vec![format!("# {}", session.title), fact_list(session)];
    blocks.extend(entries.iter().map(entry_block));
    blocks.join("\n\n")
}

/// Returns the heading of an entry, such as "User". The heading of a tool result also says whether
/// the call was denied, was blocked or failed.
pub fn heading(entry: &Entry) -> String {
    let role = role_name(entry.role);
    match &entry.detail {
        Some(Detail::Outcome(outcome)) if outcome.is_error => match outcome.rejection {
            Some(Rejection::Denied) => format!("{role} (denied)"),
            Some(Rejection::Blocked) => format!("{role} (blocked)"),
            None => format!("{role} (failed)"),
        },
        _ => role.to_owned(),
    }
}

fn fact_list(session: &Session) -> String {
    let mut lines = vec![
        format!("- Session: {}", session.id),
        format!("- Agent: {}", session.agent),
    ];
    if let Some(cwd) = &session.cwd {
        lines.push(format!("- Folder: {}", cwd.display()));
    }
    if let Some(model) = &session.model {
        lines.push(format!("- Model: {model}"));
    }
    lines.join("\n")
}

/// Renders one entry. Messages are Markdown already; all other text goes in a code block.
fn entry_block(entry: &Entry) -> String {
    let heading = heading(entry);
    let text = &entry.text;
    match entry.role {
        Role::User | Role::Assistant | Role::Thinking => format!("## {heading}\n\n{text}"),
        Role::ToolCall | Role::ToolResult | Role::Notice => {
            let fence = fence_for(text);
            format!("{heading}:\n\n{fence}\n{text}\n{fence}")
        }
    }
}

/// Returns a code fence that is longer than any run of backticks in `text`.
fn fence_for(text: &str) -> String {
    let backtick_runs = text.split(|character| character != '`');
    let longest_run = backtick_runs.map(str::len).max().unwrap_or(0);
    "`".repeat(longest_run.max(2) + 1)
}

fn role_name(role: Role) -> &'static str {
    match role {
        Role::User => "User",
        Role::Assistant => "Assistant",
        Role::ToolCall => "Tool call",
        Role::ToolResult => "Tool result",
        Role::Notice => "Notice",
        Role::Thinking => "Thinking",
    }
}
