//! Recognises failures and rejections in a tool's output, which Codex marks only by its wording.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;
use smoor_core::conversation::Rejection;

/// Whether an output begins with one of Codex's reports of a failure, or with a nonzero exit code.
pub(super) fn is_failure(text: &str) -> bool {
    static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?x) \A (?:
              Script\ failed | apply_patch\ verification\ failed | patch\ rejected
            | exec_command\ failed | failed\ in\ sandbox
            | (?:(?:Command|Chunk\ ID|Wall\ time):\ .*\n)*
              (?: aborted | (?:Exit\ code:|Process\ exited\ with\ code)\ -?[1-9] )
        )";
        Regex::new(pattern).expect("the pattern is tested")
    });
    FAILURE.is_match(text)
}

/// Whether an output says that the user interrupted the call. For a call that was waiting for the
/// user, Codex writes either of two wordings, depending on which of its tasks notices first.
pub(super) fn is_interrupted(text: &str) -> bool {
    text.starts_with("aborted by user")
        || text.split_once(' ').is_some_and(|(_tool, rest)| {
            rest.starts_with("was cancelled before receiving a response")
        })
}

/// Recognises Codex's wording for a call that the user denied or that something else blocked. Only
/// the start of the text is matched, because a command can print anything.
pub(super) fn rejection_in(text: &str) -> Option<Rejection> {
    static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?x) \A (?:Script\ error:\n)? (?:
              ( (?:patch|exec\ command)\ rejected\ by\ user
              | (?:exec_command\ failed.*?Rejected\(\\?")? rejected\ by\ user
              | user\ (?:rejected|cancelled)\ MCP\ tool\ call )
            | exec_command\ failed.*?Rejected\(
            | patch\ rejected:\ writing
            | (?:Command|Tool\ call)\ blocked\ by\ \w+\ hook
            | approval\ policy\ is\ \w+;\ reject
            | This\ action\ was\ rejected
            | MCP\ tool\ call\ (?:blocked|requires\ approval)
        )"#;
        Regex::new(pattern).expect("the pattern is tested")
    });
    // The pattern's only capturing group holds the wordings for a denial by the user.
    let is_by_user = REFUSAL.captures(text)?.get(1).is_some();
    Some(if is_by_user {
        Rejection::Denied
    } else {
        Rejection::Blocked
    })
}

/// Whether the output of a request for more access grants nothing. Codex reports a refusal of such
/// a request only in this way, and in the same way whoever refused.
pub(super) fn is_empty_grant(text: &str) -> bool {
    let output: Value = serde_json::from_str(text).unwrap_or_default();
    output["permissions"]
        .as_object()
        .is_some_and(|granted| granted.values().all(Value::is_null))
}
