//! Separates what the user typed from the context that Codex and editors add to user messages.

use serde_json::Value;
use smoor_core::conversation::Role;

use crate::common::json::array_or_empty;
use crate::common::markup::{Element, has_words, inside, unescape};

/// The prefixes of the context that Codex adds as if the user had sent it.
const INJECTED_PREFIXES: [&str; 8] = [
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<skill>",
    "<subagent_notification>",
    "<recommended_plugins>",
    "<image",
    "</image>",
];

/// The headings under which an editor puts the user's message, after the sections for open files,
/// selections and attachments.
const REQUEST_HEADINGS: [&str; 2] = ["\n## My request for Codex:", "\n## My request:"];

pub(super) fn is_injected(text: &str) -> bool {
    INJECTED_PREFIXES
        .iter()
        .any(|prefix| text.starts_with(prefix))
}

/// Whether the text is Codex's note to the model that the turn was interrupted.
pub(super) fn is_abort(text: &str) -> bool {
    text.starts_with("<turn_aborted>")
}

/// Returns the role and the text to show for one part of a user message, or `None` to hide that
/// part.
pub(super) fn display_form(text: &str) -> Option<(Role, String)> {
    if is_injected(text) {
        return None;
    }
    let text = without_editor_context(text);
    match Element::leading(text).map(|element| (element.name, element.content)) {
        Some(("turn_aborted", _)) => Some((Role::Notice, "Interrupted".to_owned())),
        Some(("user_shell_command", run)) => {
            Some((Role::User, format!("! {}", inside(run, "command"))))
        }
        Some(("hook_prompt", _)) => Some((
            Role::Notice,
            format!("Hook feedback: {}", hook_feedback(text)),
        )),
        Some(("send_user_message_question_reply", replies)) => Some((Role::User, answers(replies))),
        Some(("user_action" | "goal_context" | "codex_internal_context", _)) => None,
        _ => has_words(text).then(|| (Role::User, text.to_owned())),
    }
}

/// Returns what the user typed in a message from an editor, which is the text under the heading
/// that follows the editor's context. The last such heading is the real one, because a selection
/// can contain one too.
fn without_editor_context(text: &str) -> &str {
    let request = REQUEST_HEADINGS
        .iter()
        .find_map(|heading| text.rsplit_once(heading));
    request
        .filter(|_| text.starts_with('#'))
        .map_or(text, |(_, request)| request.trim())
}

fn hook_feedback(text: &str) -> String {
    let elements = std::iter::successors(Element::leading(text), |element| {
        Element::leading(element.rest)
    });
    elements
        .map(|element| unescape(element.content))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Extracts the user's answers to the model's questions, which the terminal UI sends as JSON.
fn answers(replies: &str) -> String {
    let parsed: Value = serde_json::from_str(replies).unwrap_or_default();
    let answers: Vec<&str> = array_or_empty(&parsed)
        .iter()
        .chain([&parsed])
        .filter_map(|reply| reply["answer"].as_str())
        .collect();
    if answers.is_empty() {
        replies.to_owned()
    } else {
        answers.join("\n")
    }
}
