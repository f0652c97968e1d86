//! Distinguishes what the user typed from what Claude Code and editors write in the user's name.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::common::markup::{Element, has_words, inside, unescape, without_context};

/// What a piece of text in a `user` record really is.
#[derive(Debug, PartialEq)]
pub(super) enum UserText {
    /// A message or a custom command that the user sent to the model.
    Prompt(String),
    /// A command that Claude Code carries out itself, such as `/clear`.
    LocalCommand(String),
    /// Something that Claude Code reports, such as a command's output or an interrupt.
    Notice(String),
    /// Context that a program added for the model.
    Hidden,
}

impl UserText {
    pub(super) fn classify(text: &str) -> Self {
        let text = without_context(text, is_context);
        if text.starts_with("[Request interrupted by user") {
            return Self::Notice("Interrupted".to_owned());
        }
        let command = || {
            let name = inside(text, "command-name");
            let arguments = inside(text, "command-args");
            format!("{name} {arguments}").trim().to_owned()
        };
        let output = |streams: [&str; 2]| {
            let output = streams.map(|name| inside(text, name)).join("\n");
            Self::Notice(unescape(output.trim()))
        };
        match Element::leading(text).map(|element| (element.name, element.content)) {
            Some(("command-name", _)) => Self::LocalCommand(command()),
            Some(("command-message", _)) => Self::Prompt(command()),
            Some(("bash-input", line)) => Self::LocalCommand(format!("! {line}")),
            Some(("user-memory-input", note)) => Self::LocalCommand(format!("# {note}")),
            Some(("bash-stdout" | "bash-stderr", _)) => output(["bash-stdout", "bash-stderr"]),
            Some(("local-command-stdout" | "local-command-stderr", _)) => {
                output(["local-command-stdout", "local-command-stderr"])
            }
            Some(("task-notification" | "bash-notification" | "agent-notification", report)) => {
                Self::Notice(match inside(report, "summary") {
                    "" => "A background task sent an update".to_owned(),
                    summary => unescape(summary),
                })
            }
            Some(("teammate-message" | "cross-session-message" | "agent-message", message)) => {
                Self::Notice(format!("Message from another agent: {message}"))
            }
            _ if has_words(text) => Self::Prompt(without_paste_tags(text)),
            _ => Self::Hidden,
        }
    }
}

/// Whether an element with this name holds context that a program added for the model.
fn is_context(element: &str) -> bool {
    const CONTEXT: [&str; 4] = [
        "system-reminder",
        "local-command-caveat",
        "user-prompt-submit-hook",
        "session-start-hook",
    ];
    element.starts_with("ide_") || CONTEXT.contains(&element)
}

/// Removes the tags that Claude Code's terminal UI puts around a long paste, anywhere in a user's
/// message.
fn without_paste_tags(text: &str) -> String {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"<pasted_content id="\w+">\n?|\n?</pasted_content id="\w+">"#)
            .expect("the pattern is tested")
    });
    TAG.replace_all(text, "").trim().to_owned()
}
