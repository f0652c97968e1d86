//! The records in which Claude Code notes that a hook blocked something.

use serde_json::Value;

use super::{Kind, Record};
use crate::common::json::{array_or_empty, str_or_empty};

/// A notice that says what a hook blocked and why. A blocked tool call has its reason in its result instead.
pub(super) fn block_notice(record: &Record, line: &str) -> Option<String> {
    match (record.kind, record.subtype.as_deref()) {
        (Kind::System, Some("informational")) => {
            let fields: Value = serde_json::from_str(line).ok()?;
            let is_block = fields["preventContinuation"] == true
                || fields["promptHookNotice"]["kind"] == "blocked";
            is_block.then(|| str_or_empty(&fields["content"]).to_owned())
        }
        (Kind::System, Some("stop_hook_summary")) => {
            let fields: Value = serde_json::from_str(line).ok()?;
            let errors: Vec<&str> = array_or_empty(&fields["hookErrors"])
                .iter()
                .map(|error| str_or_empty(error).trim())
                .collect();
            (!errors.is_empty()).then(|| format!("Stop hook feedback: {}", errors.join("\n")))
        }
        (Kind::Attachment, _) => {
            // Most attachments are large, and are about something else.
            let attachment = record
                .attachment
                .map(|raw| raw.get())
                .filter(|json| json.contains("\"hookEvent\""))?;
            of_attachment(&serde_json::from_str(attachment).ok()?)
        }
        _ => None,
    }
}

fn of_attachment(attachment: &Value) -> Option<String> {
    let hook = str_or_empty(&attachment["hookName"]);
    match str_or_empty(&attachment["type"]) {
        // The summary that follows a Stop hook repeats its errors.
        "hook_blocking_error" if attachment["hookEvent"] != "Stop" => Some(format!(
            "{hook} hook feedback: {}",
            str_or_empty(&attachment["blockingError"]["blockingError"]).trim()
        )),
        "hook_stopped_continuation" => Some(format!(
            "The {hook} hook ended the turn: {}",
            str_or_empty(&attachment["message"]).trim()
        )),
        _ => None,
    }
}
