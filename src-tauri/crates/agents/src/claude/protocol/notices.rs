//! Turns what Claude Code reports outside the conversation into notices for the user. Anything that
//! its terminal UI would show is shown.

use serde_json::Value;
use smoor_core::agent::AgentEvent;
use smoor_core::notices::Notice;

use super::frames::{HookResponse, Informational, SystemReport};
use crate::CodecOutput;
use crate::common::ansi::strip_ansi;
use crate::common::json::{array_or_empty, str_or_empty};

/// The exit code with which a hook blocks an action, as opposed to failing.
const HOOK_BLOCK_EXIT_CODE: i64 = 2;

/// Shows a notice for one of Claude Code's `system` frames, if the frame has something to tell the
/// user.
pub(super) fn show(report: &SystemReport, out: &mut CodecOutput) {
    match report {
        // A hook's block is reported as the outcome of the turn.
        SystemReport::Informational(notice) if notice.prevent_continuation => {}
        SystemReport::Informational(Informational { content, level, .. }) => {
            if level.as_deref() == Some("warning") {
                warn(content, out);
            } else {
                inform(content, out);
            }
        }
        SystemReport::LocalCommandOutput { content } => inform(content, out),
        // This notification only names a key to press in the terminal. The hook's own response has
        // the error.
        SystemReport::Notification { key, .. } if key.as_deref() == Some("stop-hook-error") => {}
        SystemReport::Notification { text, priority, .. } => match priority.as_deref() {
            Some("high" | "immediate") => warn(text, out),
            _ => inform(text, out),
        },
        SystemReport::HookResponse(hook) => show_hook_response(hook, out),
        SystemReport::ModelRefusalFallback { content, .. }
        | SystemReport::ModelFallback { content }
        | SystemReport::ModelRefusalNoFallback { content } => warn(content, out),
        SystemReport::SessionWritesLost { error_code, lost } => {
            let lost: Vec<String> = lost.iter().map(|name| describe_lost_write(name)).collect();
            let lost = lost.join(" or ");
            let text =
                format!("Claude Code could not save {lost} ({error_code}). Free some disk space.");
            warn(&text, out);
        }
        SystemReport::PluginInstall {
            status,
            name,
            error,
        } => {
            let name = name.as_deref().unwrap_or_default();
            let error = error.as_deref().unwrap_or_default();
            if status == "failed" {
                let text = format!("The plugin {name} could not be installed. {error}");
                warn(&text, out);
            } else if status == "installed" {
                inform(&format!("The plugin {name} was installed."), out);
            }
        }
        SystemReport::MemoryRecall { memories } if !memories.is_empty() => {
            let paths: Vec<&str> = memories
                .iter()
                .map(|memory| str_or_empty(&memory["path"]))
                .collect();
            inform(&format!("Recalled from memory: {}", paths.join(", ")), out);
        }
        SystemReport::ElicitationComplete { mcp_server_name } => {
            let text = format!(
                "The MCP server \"{mcp_server_name}\" confirmed that the step in your browser is \
                 complete."
            );
            inform(&text, out);
        }
        SystemReport::MemoryRecall { .. } | SystemReport::Other => {}
    }
}

/// Warns about each MCP server that cannot be used, given the reply to an MCP status request.
pub(super) fn report_mcp_servers(reply: &Value, out: &mut CodecOutput) {
    for server in array_or_empty(&reply["mcpServers"]) {
        let name = str_or_empty(&server["name"]);
        let error = str_or_empty(&server["error"]);
        let text = match str_or_empty(&server["status"]) {
            "failed" => format!("The MCP server \"{name}\" failed. {error}"),
            "needs-auth" => format!(
                "The MCP server \"{name}\" needs you to sign in. Run /mcp in Claude Code in a \
                 terminal."
            ),
            _ => continue,
        };
        warn_persistently(&text, out);
    }
}

pub(super) fn report_plugin_errors(errors: &Value, out: &mut CodecOutput) {
    for error in array_or_empty(errors) {
        let plugin = str_or_empty(&error["plugin"]);
        let message = str_or_empty(&error["message"]);
        let text = format!("The plugin {plugin} has an error. {message}");
        warn_persistently(&text, out);
    }
}

pub(super) fn inform(text: &str, out: &mut CodecOutput) {
    let notice = Notice::info(strip_ansi(text).trim());
    out.events.push(AgentEvent::Notice(notice));
}

pub(super) fn warn(text: &str, out: &mut CodecOutput) {
    let notice = Notice::warning(strip_ansi(text).trim());
    out.events.push(AgentEvent::Notice(notice));
}

/// Warns about a lasting problem that is reported again at every turn. Once the user dismisses such
/// a warning, the repeats stay hidden.
pub(super) fn warn_persistently(text: &str, out: &mut CodecOutput) {
    let notice = Notice::persistent(strip_ansi(text).trim());
    out.events.push(AgentEvent::Notice(notice));
}

fn show_hook_response(hook: &HookResponse, out: &mut CodecOutput) {
    let HookResponse {
        hook_name,
        hook_event,
        stderr,
        ..
    } = hook;
    // Claude Code repeats a hook's message in an `informational` frame, except at a session's
    // start.
    if hook_event == "SessionStart"
        && let Some(message) = hook.json_output()["systemMessage"].as_str()
    {
        inform(&format!("{hook_name} says: {message}"), out);
    }
    if hook.outcome != "error" {
        return;
    }
    let text = match hook.exit_code {
        Some(HOOK_BLOCK_EXIT_CODE) => match hook_event.as_str() {
            // The blocked turn, or the blocked call's result, already shows the reason.
            "UserPromptSubmit" | "PreToolUse" => return,
            _ => format!("The {hook_name} hook returned a blocking error: {stderr}"),
        },
        Some(code) => format!("The {hook_name} hook failed with code {code}. {stderr}"),
        None => format!("The {hook_name} hook failed. {stderr}"),
    };
    warn(&text, out);
}

fn describe_lost_write(name: &str) -> String {
    match name {
        "transcript" => "part of the transcript".to_owned(),
        "global_config" => "its changes to .claude.json".to_owned(),
        other => other.replace('_', " "),
    }
}
