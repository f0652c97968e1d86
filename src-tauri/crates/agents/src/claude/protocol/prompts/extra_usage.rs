//! The prompt in which a subscriber agrees to pay for a model beyond what the plan includes.
//!
//! Claude Code learns that the included usage has run out from the headers of a response. It
//! therefore asks before the second paid request and not the first, as it does in a terminal.

use serde_json::{Value, json};
use smoor_core::agent::{Answer, Prompt};

use crate::common::json::str_or_empty;

/// The kind of dialog in which Claude Code asks for consent to bill extra usage. Unless Smoor
/// declares that it supports this dialog, Claude Code bills extra usage without asking.
pub(crate) const EXTRA_USAGE_DIALOG: &str = "fable_overage_consent_prompt";

pub(super) fn prompt(id: String, payload: &Value) -> Prompt {
    let model = payload["modelName"].as_str().unwrap_or("this model");
    let title = format!("Continue with {model} and pay for extra usage?");
    let mut text = format!(
        "Your plan does not cover further use of {model}. If you allow this, the session continues \
         with {model} on usage credits, which are billed on top of your subscription. If you deny \
         it, the session switches to a model that your plan includes."
    );
    if let Some(cents) = payload["balanceCents"].as_f64() {
        let balance = format!(
            "{:.2} {}",
            cents / 100.0,
            str_or_empty(&payload["currency"])
        );
        text += &format!(" Your credit balance is {}.", balance.trim_end());
    }

    let mut warnings = vec!["You will not be asked again before each paid request.".to_owned()];
    if payload["overagesEnabled"] == false {
        let warning =
            "Usage credits are turned off for your account. Allowing this does not turn them on.";
        warnings.push(warning.to_owned());
    }
    Prompt {
        warnings,
        defaults_to_no: true,
        is_consent: true,
        ..Prompt::permission(id, &title, text)
    }
}

/// Returns the reply to Claude Code's dialog about billing extra usage. A denial cancels the
/// dialog, because the dialog's own "no" could also change the default model in the user's
/// settings.
pub(super) fn response(answer: &Answer) -> Value {
    match answer {
        Answer::Allow | Answer::Always => json!({"behavior": "completed", "result": "consent"}),
        _ => json!({"behavior": "cancelled"}),
    }
}
