//! Turns into notices the warnings, errors and hook results that Codex's terminal UI would show
//! beside the conversation.

use serde_json::Value;
use smoor_core::agent::AgentEvent;
use smoor_core::notices::Notice;
use smoor_core::session::TurnFailure;

use crate::common::json::{array_or_empty, str_or_empty};

/// Builds the notice for a notification's parameters, or returns `None` if there is nothing to
/// show.
pub(super) type NoticeFormatter = fn(&Value) -> Option<Notice>;

/// Returns the formatter for a notification whose only effect is a notice.
pub(super) fn formatter(method: &str) -> Option<NoticeFormatter> {
    Some(match method {
        "warning" | "guardianWarning" => {
            |params| Some(Notice::warning(str_or_empty(&params["message"])))
        }
        "configWarning" | "deprecationNotice" => |params| {
            Some(Notice::persistent(join_nonempty(
                [&params["summary"], &params["details"]].map(str_or_empty),
                "\n",
            )))
        },
        "mcpServer/startupStatus/updated" => mcp_failure,
        "mcpServer/oauthLogin/completed" => mcp_sign_in_failure,
        "model/rerouted" => reroute,
        "model/verification" => verification,
        "model/safetyBuffering/updated" => |params| {
            let text = "This request needs additional safety checks, so the reply may take longer.";
            (params["showBufferingUi"] == true).then(|| Notice::info(text))
        },
        "modelProvider/authRecoveryStarted" | "modelProvider/authRecoveryCompleted" => {
            |params| Some(Notice::info(str_or_empty(&params["message"])))
        }
        "account/gatewayOAuth/changed" => |params| {
            let text = format!(
                "Could not sign in to {}. {}",
                str_or_empty(&params["providerId"]),
                str_or_empty(&params["error"])
            );
            (params["status"] == "failed").then(|| Notice::warning(text))
        },
        "item/autoApprovalReview/completed" => auto_review,
        "autoApprovalReview/strictReviewRequired" => |_| {
            Some(Notice::info(
                "This request needs a stricter automatic review, so tool calls may take longer.",
            ))
        },
        "thread/goal/updated" => stalled_goal,
        "thread/environment/disconnected" => |params| {
            let environment = str_or_empty(&params["environmentId"]);
            Some(Notice::warning(format!(
                "Codex lost its connection to the environment \"{environment}\"."
            )))
        },
        "windows/worldWritableWarning" => |params| {
            let paths = join_nonempty(
                array_or_empty(&params["samplePaths"])
                    .iter()
                    .map(str_or_empty),
                "\n",
            );
            Some(Notice::warning(format!(
                "The sandbox cannot protect folders that everyone can write to.\n{paths}"
            )))
        },
        _ => return None,
    })
}

fn mcp_failure(params: &Value) -> Option<Notice> {
    let text = format!(
        "The MCP server \"{}\" is not available. {}",
        str_or_empty(&params["name"]),
        str_or_empty(&params["error"])
    );
    (params["status"] == "failed").then(|| Notice::persistent(text))
}

fn mcp_sign_in_failure(params: &Value) -> Option<Notice> {
    let text = format!(
        "Could not sign in to the MCP server \"{}\". {}",
        str_or_empty(&params["name"]),
        str_or_empty(&params["error"])
    );
    (params["success"] == false).then(|| Notice::warning(text))
}

fn reroute(params: &Value) -> Option<Notice> {
    let (from, to) = (
        str_or_empty(&params["fromModel"]),
        str_or_empty(&params["toModel"]),
    );
    let reason = match params["reason"].as_str()? {
        "highRiskCyberActivity" => "it was flagged as possible high-risk cyber activity",
        other => other,
    };
    Some(Notice::warning(format!(
        "The request was sent to {to} instead of {from}: {reason}."
    )))
}

fn verification(params: &Value) -> Option<Notice> {
    let name = |kind| match str_or_empty(kind) {
        "trustedAccessForCyber" => "Trusted Access for Cyber",
        other => other,
    };
    let names = join_nonempty(
        array_or_empty(&params["verifications"]).iter().map(name),
        ", ",
    );
    (!names.is_empty()).then(|| {
        Notice::warning(format!(
            "The provider recommends verifying your account: {names}."
        ))
    })
}

fn auto_review(params: &Value) -> Option<Notice> {
    let (action, review) = (&params["action"], &params["review"]);
    let subject = match str_or_empty(&action["type"]) {
        "command" => format!("the command {}", str_or_empty(&action["command"])),
        "execve" => format!(
            "the command {}",
            join_nonempty(
                array_or_empty(&action["argv"]).iter().map(str_or_empty),
                " "
            )
        ),
        "writeStdin" => "input to a running command".to_owned(),
        "applyPatch" => format!(
            "changes to {}",
            join_nonempty(
                array_or_empty(&action["files"]).iter().map(str_or_empty),
                ", "
            )
        ),
        "networkAccess" => format!("network access to {}", str_or_empty(&action["target"])),
        "mcpToolCall" => format!(
            "the tool {}: {}",
            str_or_empty(&action["server"]),
            str_or_empty(&action["toolName"])
        ),
        _ => "a request for more access".to_owned(),
    };
    let text = |verb: &str| {
        format!(
            "Auto-review {verb} {subject}.\n{}",
            str_or_empty(&review["rationale"])
        )
    };
    match str_or_empty(&review["status"]) {
        "approved" => Some(Notice::info(text("approved"))),
        "denied" => Some(Notice::warning(text("denied"))),
        "timedOut" => Some(Notice::warning(text("timed out while checking"))),
        _ => None,
    }
}

fn stalled_goal(params: &Value) -> Option<Notice> {
    let state = match str_or_empty(&params["goal"]["status"]) {
        "blocked" => "is blocked",
        "usageLimited" => "stopped at the usage limit",
        "budgetLimited" => "has used up its token budget",
        _ => return None,
    };
    Some(Notice::warning(format!(
        "The goal \"{}\" {state}.",
        str_or_empty(&params["goal"]["objective"])
    )))
}

/// Builds the notice for a failed request that Codex is about to retry.
pub(super) fn retry(error: &Value) -> Notice {
    let attempt = join_nonempty(
        ["The request failed.", str_or_empty(&error["message"])],
        " ",
    );
    Notice::retry(join_nonempty(
        [attempt.as_str(), str_or_empty(&error["additionalDetails"])],
        ": ",
    ))
}

/// Builds a warning from the reply to `hooks/list`, if Codex skips any hook. Codex skips a new or
/// changed hook until the user has reviewed it, and only its terminal UI asks for that review.
pub(super) fn skipped_hooks(reply: &Value) -> Option<Notice> {
    let is_skipped = |hook: &&Value| {
        hook["enabled"] == true
            && matches!(str_or_empty(&hook["trustStatus"]), "untrusted" | "modified")
    };
    let all_hooks = array_or_empty(&reply["data"][0]["hooks"]);
    let hooks = match all_hooks.iter().filter(is_skipped).count() {
        0 => return None,
        1 => "1 hook that is".to_owned(),
        count => format!("{count} hooks that are"),
    };
    Some(Notice::warning(format!(
        "Codex skips {hooks} new or changed. To review hooks, run Codex in a terminal and enter \
         /hooks."
    )))
}

/// What the user needs to know about a hook that has finished.
pub(super) enum HookResult {
    /// The hook has nothing to show.
    Silent,
    Message(Notice),
    /// The hook kept the message from the model, or asked for the turn to end. The text says why.
    Block(String),
}

/// Interprets the `run` of a `hook/completed` notification.
pub(super) fn hook_result(run: &Value) -> HookResult {
    // A `context` entry is meant for the model, and not for the user.
    let entries = array_or_empty(&run["entries"])
        .iter()
        .filter(|entry| entry["kind"] != "context");
    let hook_output = join_nonempty(entries.map(|entry| str_or_empty(&entry["text"])), "\n");
    let event = str_or_empty(&run["eventName"]);
    let text = |what: &str| {
        join_nonempty(
            [
                format!("A {event} hook {what}").as_str(),
                hook_output.as_str(),
            ],
            ": ",
        )
    };
    match (str_or_empty(&run["status"]), event) {
        ("blocked" | "stopped", "userPromptSubmit") => {
            HookResult::Block(text("blocked the message"))
        }
        ("blocked", "stop" | "subagentStop") => {
            HookResult::Message(Notice::info(text("made the agent continue")))
        }
        ("stopped", "stop" | "subagentStop") => {
            HookResult::Message(Notice::info(text("ended the turn")))
        }
        ("stopped", _) | ("blocked", "preModelRequest") => {
            HookResult::Block(text("stopped the turn"))
        }
        ("blocked", _) => HookResult::Message(Notice::warning(text("blocked an action"))),
        ("failed", _) => HookResult::Message(Notice::warning(text("failed"))),
        _ if hook_output.is_empty() => HookResult::Silent,
        _ => HookResult::Message(Notice::info(text("says"))),
    }
}

/// Returns the event that reports the error of a failed turn.
pub(super) fn turn_failure(error: &Value) -> AgentEvent {
    let details = [
        &error["message"],
        &error["additionalDetails"],
        &error["misalignment"]["detailedExplanation"],
    ];
    let text = TurnFailure::describe(&join_nonempty(details.map(str_or_empty), " "));
    match str_or_empty(&error["codexErrorInfo"]) {
        "usageLimitExceeded" => AgentEvent::LimitReached(text),
        kind if kind.ends_with("SpendLimitExceeded") => AgentEvent::LimitReached(text),
        "inferenceHookDenied" => AgentEvent::TurnBlocked(text),
        _ => AgentEvent::TurnFailed(text),
    }
}

/// Trims the parts, and joins those that are not empty.
fn join_nonempty<'a>(parts: impl IntoIterator<Item = &'a str>, separator: &str) -> String {
    let parts: Vec<&str> = parts
        .into_iter()
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .collect();
    parts.join(separator)
}
