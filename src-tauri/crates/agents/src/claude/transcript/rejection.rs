//! Tells a tool call that was denied or blocked from one that ran and failed.

use serde::Deserialize;
use serde::de::IgnoredAny;
use smoor_core::conversation::Rejection;

use crate::common::sandbox::is_sandbox_error;

/// The fields in which a result's record says how its call ended. Older versions write none of them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Ending {
    tool_denial_kind: Option<String>,
    tool_call_ended: Option<String>,
    /// Present if Claude Code wrote the refusal itself.
    tool_refusal: Option<IgnoredAny>,
    permission_decision: Option<Decision>,
    sandboxed: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Decision {
    decision: String,
    source: String,
}

/// Why the call was not carried out, given the line and the text of a result that is an error.
pub(super) fn of_error(line: &str, text: &str) -> Option<Rejection> {
    let ending: Ending = serde_json::from_str(line).unwrap_or_default();
    // An interrupt is recorded as a rejection even if the call had started, and may have changed files.
    if ending.tool_call_ended.as_deref() == Some("stopped_during_run") {
        return None;
    }
    // Neither field is enough alone: a host's denial has the kind `permission-rule`, and a deny
    // rule for a file has the source `user_reject`.
    match (
        ending.tool_denial_kind.as_deref(),
        ending.permission_decision,
    ) {
        (_, Some(Decision { decision, .. })) if decision == "accept" => {
            let is_by_sandbox = text.contains("<sandbox_violations>")
                || (ending.sandboxed == Some(true) && is_sandbox_error(text));
            is_by_sandbox.then_some(Rejection::Blocked)
        }
        (Some("user-rejected"), _) => Some(Rejection::Denied),
        (kind, Some(Decision { decision, source })) if decision == "reject" => {
            let is_by_user =
                source.starts_with("user_") && kind.is_some() && ending.tool_refusal.is_none();
            Some(if is_by_user {
                Rejection::Denied
            } else {
                Rejection::Blocked
            })
        }
        (Some(kind), _) if kind == "permission-rule" || kind.starts_with("automode-") => {
            by_wording(text).or(Some(Rejection::Blocked))
        }
        (Some(_), _) => None,
        (None, _) => by_wording(text),
    }
}

/// Only the start of a text counts, because a failed command can print anything.
fn by_wording(text: &str) -> Option<Rejection> {
    const DENIED: [&str; 4] = [
        "The user doesn't want to proceed with this tool use",
        "The user doesn't want to take this action",
        "The user denied this",
        "Permission prompt was aborted",
    ];
    /// How the first line starts, and what else it contains.
    const BLOCKED: [(&str, &str); 7] = [
        ("Permission to ", "has been denied"),
        ("Permission for this ", "denied"),
        ("Claude requested permissions to ", "haven't granted it"),
        ("File is ", "your permission settings"),
        ("PreToolUse:", " hook "),
        ("Hook PreToolUse:", "denied"),
        ("Blocked: ", ""),
    ];
    let line = text.lines().next()?;
    if DENIED.iter().any(|start| line.starts_with(start)) {
        Some(Rejection::Denied)
    } else if BLOCKED
        .iter()
        .any(|(start, part)| line.starts_with(start) && line.contains(part))
    {
        Some(Rejection::Blocked)
    } else {
        None
    }
}
