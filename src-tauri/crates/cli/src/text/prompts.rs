//! Renders an agent's open prompt, with the command that answers it.

use smoor_api::Session;
use smoor_core::agent::{Prompt, PromptKind, Question};

use super::{HIGHLIGHT, sanitize, warning};

pub(super) fn prompt(session: &Session, prompt: &Prompt) -> String {
    let colon = if prompt.is_consent { "" } else { ":" };
    let mut lines = vec![format!(
        "{HIGHLIGHT}{}{colon}{HIGHLIGHT:#}",
        sanitize(&prompt.title)
    )];
    lines.extend(prompt.reason.as_deref().map(sanitize));
    if prompt.kind == PromptKind::Question {
        lines.extend(prompt.questions.iter().map(question));
    } else {
        lines.push(sanitize(&prompt.text));
    }
    lines.extend(prompt.warnings.iter().map(|text| warning(text)));
    for grant in &prompt.always_grants {
        lines.push(format!(
            "Answering `always` also allows: {}",
            sanitize(grant)
        ));
    }
    lines.push(format!(
        "Answer with `{}`.",
        sanitize(&answer_command(session, prompt))
    ));
    lines.join("\n")
}

fn question(question: &Question) -> String {
    let mut text = question.text.clone();
    if !question.options.is_empty() {
        text += &format!(" ({})", question.options.join(" / "));
    }
    if question.is_optional {
        text += " [optional]";
    }
    sanitize(&text)
}

fn answer_command(session: &Session, prompt: &Prompt) -> String {
    let has_secret = prompt.questions.iter().any(|question| question.is_secret);
    let answers = match prompt.kind {
        PromptKind::Terminal => return format!("smoorctl attach {}", session.id),
        PromptKind::Question if has_secret => "--stdin",
        PromptKind::Question => "REPLY...",
        _ if prompt.always_grants.is_empty() => "allow|deny",
        _ => "allow|always|deny",
    };
    if session.prompts.len() > 1 {
        format!(
            "smoorctl answer {} --prompt {} {answers}",
            session.id, prompt.id
        )
    } else {
        format!("smoorctl answer {} {answers}", session.id)
    }
}
