use smoor_core::conversation::{Detail, Entry, Rejection, Role};

use crate::Session;

/// Prompts and replies are Markdown already. What tools were given and said is fenced.
pub fn markdown(session: &Session, entries: &[Entry]) -> String {
    let facts = [
        ("Session", Some(session.id.to_string())),
        ("Agent", Some(session.agent.to_string())),
        (
            "Folder",
            session.cwd.as_ref().map(|cwd| cwd.display().to_string()),
        ),
        ("Model", session.model.clone()),
    ];
    let facts: Vec<_> = facts
        .into_iter()
        .filter_map(|(name, value)| Some(format!("- {name}: {}", value?)))
        .collect();
    let entry = |entry @ Entry { role, text, .. }: &Entry| match role {
        Role::User | Role::Assistant | Role::Thinking => format!("## {}\n\n{text}", heading(entry)),
        Role::ToolCall | Role::ToolResult | Role::Notice => {
            let longest_run = text
                .split(|character| character != '`')
                .map(str::len)
                .max()
                .unwrap_or(0);
            let fence = "`".repeat(longest_run.max(2) + 1);
            format!("{}:\n\n{fence}\n{text}\n{fence}", heading(entry))
        }
    };
    let parts = [format!("# {}", session.title), facts.join("\n")]
        .into_iter()
        .chain(entries.iter().map(entry));
    parts.collect::<Vec<_>>().join("\n\n")
}

/// Who is speaking in an entry. A tool result also says whether its call was denied, was blocked or failed.
pub fn heading(entry: &Entry) -> String {
    let speaker = speaker(entry.role);
    match &entry.detail {
        Some(Detail::Outcome(outcome)) if outcome.is_error => match outcome.rejection {
            Some(Rejection::Denied) => format!("{speaker} (denied)"),
            Some(Rejection::Blocked) => format!("{speaker} (blocked)"),
            None => format!("{speaker} (failed)"),
        },
        _ => speaker.to_owned(),
    }
}

fn speaker(role: Role) -> &'static str {
    match role {
        Role::User => "User",
        Role::Assistant => "Assistant",
        Role::ToolCall => "Tool call",
        Role::ToolResult => "Tool result",
        Role::Notice => "Notice",
        Role::Thinking => "Thinking",
    }
}
