//! Distinguishes a tool call that was denied or blocked from a call that ran and failed.

use serde::Deserialize;
use serde::de::IgnoredAny;
use smoor_core::conversation::Rejection;

use crate::common::sandbox::is_sandbox_error;

/// The fields in which a result's record says how its call ended. Older versions of Claude Code
/// write none of them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CallEndFields {
    tool_denial_kind: Option<String>,
    tool_call_ended: Option<String>,
    /// The details of the refusal, if Claude Code itself refused the tool call.
    tool_refusal: Option<IgnoredAny>,
    permission_decision: Option<PermissionDecision>,
    sandboxed: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PermissionDecision {
    decision: String,
    source: String,
}

/// Returns why a tool call was not carried out, or `None` if it ran. `line` is the record of a tool
/// result that is an error, and `text` is that result's text.
pub(super) fn classify(line: &str, text: &str) -> Option<Rejection> {
    let fields: CallEndFields = serde_json::from_str(line).unwrap_or_default();
    // An interrupt is recorded as a rejection even if the call had started, and so may have changed
    // files.
    if fields.tool_call_ended.as_deref() == Some("stopped_during_run") {
        return None;
    }
    // Neither field is enough alone: a denial by the user in Smoor has the kind `permission-rule`,
    // and a deny rule for a file has the source `user_reject`.
    match (
        fields.tool_denial_kind.as_deref(),
        fields.permission_decision,
    ) {
        (_, Some(PermissionDecision { decision, .. })) if decision == "accept" => {
            let is_by_sandbox = text.contains("<sandbox_violations>")
                || (fields.sandboxed == Some(true) && is_sandbox_error(text));
            is_by_sandbox.then_some(Rejection::Blocked)
        }
        (Some("user-rejected"), _) => Some(Rejection::Denied),
        (kind, Some(PermissionDecision { decision, source })) if decision == "reject" => {
            let is_by_user =
                source.starts_with("user_") && kind.is_some() && fields.tool_refusal.is_none();
            Some(if is_by_user {
                Rejection::Denied
            } else {
                Rejection::Blocked
            })
        }
        (Some(kind), _) if kind == "permission-rule" || kind.starts_with("automode-") => {
            classify_by_text(text).or(Some(Rejection::Blocked))
        }
        (Some(_), _) => None,
        (None, _) => classify_by_text(text),
    }
}

/// Tells from Claude Code's wording whether a tool call was denied or blocked, for results whose
/// fields do not say. Only the start of the text counts, because a failed command can print
/// anything.
fn classify_by_text(text: &str) -> Option<Rejection> {
    const DENIED_PREFIXES: [&str; 4] = [
        "The user doesn't want to proceed with this tool use",
        "The user doesn't want to take this action",
        "The user denied this",
        "Permission prompt was aborted",
    ];
    /// The wordings by which a blocked tool call is recognized. Each pattern is the start of the
    /// result's first line, and other text that the line must contain.
    const BLOCKED_PATTERNS: [(&str, &str); 7] = [
        ("Permission to ", "has been denied"),
        ("Permission for this ", "denied"),
        ("Claude requested permissions to ", "haven't granted it"),
        ("File is ", "your permission settings"),
        ("PreToolUse:", " hook "),
        ("Hook PreToolUse:", "denied"),
        ("Blocked: ", ""),
    ];
    let line = text.lines().next()?;
    if DENIED_PREFIXES.iter().any(|start| line.starts_with(start)) {
        Some(Rejection::Denied)
    } else if BLOCKED_PATTERNS
        .iter()
        .any(|(start, part)| line.starts_with(start) && line.contains(part))
    {
        Some(Rejection::Blocked)
    } else {
        None
    }
}
