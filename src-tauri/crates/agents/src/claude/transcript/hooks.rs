//! The records in which Claude Code notes that a hook blocked something.

use serde_json::Value;

use super::{Record, RecordType};
use crate::common::json::{array_or_empty, str_or_empty};

/// The text of a notice that says what a hook blocked and why, if the record is about that. A
/// blocked tool call has no such record, because its result gives the reason.
pub(super) fn block_notice(record: &Record, line: &str) -> Option<String> {
    match (record.kind, record.subtype.as_deref()) {
        (RecordType::System, Some("informational")) => {
            let fields: Value = serde_json::from_str(line).ok()?;
            let is_block = fields["preventContinuation"] == true
                || fields["promptHookNotice"]["kind"] == "blocked";
            is_block.then(|| str_or_empty(&fields["content"]).to_owned())
        }
        (RecordType::System, Some("stop_hook_summary")) => {
            let fields: Value = serde_json::from_str(line).ok()?;
            let errors: Vec<&str> = array_or_empty(&fields["hookErrors"])
                .iter()
                .map(|error| str_or_empty(error).trim())
                .collect();
            (!errors.is_empty()).then(|| format!("Stop hook feedback: {}", errors.join("\n")))
        }
        (RecordType::Attachment, _) => {
            let attachment = record.attachment?.get();
            // Most attachments are large and are about something else, so they are not parsed.
            if !attachment.contains("\"hookEvent\"") {
                return None;
            }
            attachment_notice(&serde_json::from_str(attachment).ok()?)
        }
        _ => None,
    }
}

/// Whether a record that has a [`block_notice`] is about a message that never reached the model.
pub(super) fn is_blocked_prompt(record: &Record) -> bool {
    record.subtype.as_deref() == Some("informational")
}

/// The notice that a hook ended a turn. The codec reports the turn's outcome in the same words, so
/// that a client can tell that the two are about the same event.
pub(crate) fn turn_ended_by_hook(hook: &str, reason: &str) -> String {
    format!("The {hook} hook ended the turn: {}", reason.trim())
}

fn attachment_notice(attachment: &Value) -> Option<String> {
    let hook = str_or_empty(&attachment["hookName"]);
    match str_or_empty(&attachment["type"]) {
        // The errors of a Stop hook are shown from the summary record that follows them.
        "hook_blocking_error" if attachment["hookEvent"] != "Stop" => {
            let error = str_or_empty(&attachment["blockingError"]["blockingError"]);
            Some(format!("{hook} hook feedback: {}", error.trim()))
        }
        "hook_stopped_continuation" => {
            let reason = str_or_empty(&attachment["message"]);
            Some(turn_ended_by_hook(hook, reason))
        }
        _ => None,
    }
}
