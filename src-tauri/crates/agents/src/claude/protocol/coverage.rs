//! Checks that every kind of frame in the pinned SDK's type declarations is either decoded, or
//! ignored for a stated reason. A new version of Claude Code therefore cannot add a frame
//! unnoticed.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use regex_lite::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::frames::{Frame, IncomingRequest, SystemFrame, SystemReport};

const PINNED_PACKAGES: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../../tests/agents/node_modules/@anthropic-ai"
);

/// Each reason for which Smoor ignores a frame of Claude Code's output, with the kinds of frame
/// that are ignored for that reason.
const IGNORED: &[(&str, &[&str])] = &[
    ("The frame only keeps the pipe open.", &["keep_alive"]),
    (
        "The frame only animates a spinner. The session already shows as working, and its call or \
         task as running.",
        &[
            "tool_progress",
            "system/thinking_tokens",
            "system/task_progress",
            "system/hook_started",
            "system/hook_progress",
        ],
    ),
    (
        "The list of tasks and each task's notification say the same.",
        &["system/task_updated"],
    ),
    (
        "The frame sums up calls that the conversation shows one by one.",
        &["tool_use_summary"],
    ),
    (
        "The denied call's result has the same words, and the conversation shows that.",
        &["system/permission_denied"],
    ),
    (
        "Sent only to a host that asks for suggested prompts.",
        &["prompt_suggestion"],
    ),
    (
        "Sent only to a host that mirrors transcripts to a store of its own.",
        &["system/mirror_error"],
    ),
    (
        "Sent only by a worker in the cloud.",
        &["system/files_persisted", "system/worker_shutting_down"],
    ),
    (
        "Sent only to a host that registers hooks or MCP servers of its own. Smoor would reply \
         with an error and show a notice.",
        &[
            "control_request/hook_callback",
            "control_request/mcp_message",
        ],
    ),
    (
        "The request goes from the host to Claude Code, so Smoor never receives it.",
        &[
            "control_request/apply_flag_settings",
            "control_request/background_tasks",
            "control_request/cancel_async_message",
            "control_request/file_suggestions",
            "control_request/get_binary_version",
            "control_request/get_context_usage",
            "control_request/get_hooks_listing",
            "control_request/get_session_cost",
            "control_request/get_settings",
            "control_request/get_task_output",
            "control_request/get_usage",
            "control_request/initialize",
            "control_request/interrupt",
            "control_request/list_models",
            "control_request/list_permission_rules",
            "control_request/mcp_call",
            "control_request/mcp_read_resource",
            "control_request/mcp_reconnect",
            "control_request/mcp_set_servers",
            "control_request/mcp_status",
            "control_request/mcp_toggle",
            "control_request/read_file",
            "control_request/register_repo_root",
            "control_request/reload_output_styles",
            "control_request/reload_plugins",
            "control_request/reload_skills",
            "control_request/rename_session",
            "control_request/rewind_files",
            "control_request/seed_read_state",
            "control_request/set_color",
            "control_request/set_has_subscribers",
            "control_request/set_max_thinking_tokens",
            "control_request/set_model",
            "control_request/set_permission_mode",
            "control_request/stop_task",
            "control_request/update_settings",
        ],
    ),
];

/// The body of each TypeScript type that Claude Code's SDK declares, by the type's name.
struct SdkTypes(HashMap<String, String>);

impl SdkTypes {
    fn read() -> Self {
        let text = fs::read_to_string(format!("{PINNED_PACKAGES}/claude-agent-sdk/sdk.d.ts"))
            .expect("the pinned SDK is missing. `scripts/test` installs it");
        let without_comments: String = text
            .lines()
            .filter(|line| !line.trim_start().starts_with(['/', '*']))
            .map(|line| format!("{line}\n"))
            .collect();
        let bodies = without_comments
            .split("declare ")
            .filter_map(|declaration| declaration.strip_prefix("type ")?.split_once(" = "))
            .map(|(name, body)| (name.to_owned(), body.to_owned()));
        Self(bodies.collect())
    }

    /// The `type` and `subtype` tags of each object in a union, including those in nested unions.
    fn tags(&self, name: &str) -> Vec<(Option<String>, Option<String>)> {
        let body = &self.0[name.trim().trim_start_matches("coreTypes.")];
        if !body.starts_with('{') {
            return body
                .split(';')
                .next()
                .unwrap()
                .split('|')
                .flat_map(|member| self.tags(member))
                .collect();
        }
        let tag = |field: &str| {
            let pattern = Regex::new(&format!(r"(?m)^    {field}: '(\w+)'")).unwrap();
            pattern.captures(body).map(|found| found[1].to_owned())
        };
        vec![(tag("type"), tag("subtype"))]
    }

    /// Returns every kind of frame and of control request that Claude Code's SDK declares, as
    /// `type` or `type/subtype`.
    fn kinds(&self) -> BTreeSet<String> {
        let lines = self
            .tags("StdoutMessage")
            .into_iter()
            .map(|(kind, subtype)| match kind.unwrap() {
                kind if kind == "system" => format!("system/{}", subtype.unwrap()),
                kind => kind,
            });
        let requests = self.tags("SDKControlRequestInner").into_iter();
        lines
            .chain(requests.map(|(_, subtype)| format!("control_request/{}", subtype.unwrap())))
            .collect()
    }
}

/// Whether the codec's types know a kind of frame. They parse an unknown tag as `Other`, whereas a
/// known tag gives its own variant or an error about missing fields.
fn is_decoded(kind: &str) -> bool {
    let Some((family, subtype)) = kind.split_once('/') else {
        return !matches!(Frame::deserialize(json!({"type": kind})), Ok(Frame::Other));
    };
    let line = json!({"subtype": subtype});
    match family {
        "system" => !matches!(
            (
                SystemFrame::deserialize(&line),
                SystemReport::deserialize(&line)
            ),
            (Ok(SystemFrame::Other), Ok(SystemReport::Other))
        ),
        _ => !matches!(
            IncomingRequest::deserialize(&line),
            Ok(IncomingRequest::Other)
        ),
    }
}

#[test]
fn every_kind_in_the_sdk_is_decoded_or_ignored_for_a_reason() {
    for unknown in ["novelty", "system/novelty", "control_request/novelty"] {
        assert!(!is_decoded(unknown), "{unknown}");
    }
    let kinds = SdkTypes::read().kinds();
    let undecoded: BTreeSet<&str> = kinds
        .iter()
        .map(String::as_str)
        .filter(|kind| !is_decoded(kind))
        .collect();
    let ignored: BTreeSet<&str> = IGNORED
        .iter()
        .flat_map(|(_, kinds)| kinds.iter().copied())
        .collect();
    pretty_assertions::assert_eq!(undecoded, ignored);
}

#[test]
fn the_pinned_sdk_describes_the_pinned_claude_code() {
    let manifest = |package: &str| -> Value {
        let path = format!("{PINNED_PACKAGES}/{package}/package.json");
        serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
    };
    assert_eq!(
        manifest("claude-agent-sdk")["claudeCodeVersion"],
        manifest("claude-code")["version"]
    );
}
