//! Writes the transcript of a repaired copy.

use std::io;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use uuid::Uuid;

use super::plan::RepairPlan;
use crate::RepairRequest;
use crate::claude::proof::chain::{Chain, LinkId};
use crate::claude::transcript::RecordType;
use crate::common::json::str_or_empty;

/// The text that the model reads in place of a lost tool result.
const LOST_RESULT: &str = "This result is not in the transcript. The tool may or may not have run.";
/// The text that the model reads in a repaired transcript if the user's first message was lost.
const LOST_OPENING: &str = "The beginning of this conversation was lost.";
/// The fields that a placeholder, which stands in for a lost message, copies from the record next
/// to it.
const PLACEHOLDER_FIELDS: [&str; 6] = [
    "parentUuid",
    "isSidechain",
    "timestamp",
    "sessionId",
    "cwd",
    "version",
];

/// A record's fields, in their original order. The order matters because Claude Code recognizes a
/// transcript by how its lines begin.
type RecordFields = IndexMap<String, Box<RawValue>>;

/// Writes the records that a [`RepairPlan`] keeps, each as the child of the one before.
pub(super) struct CopyWriter<'a> {
    request: &'a RepairRequest,
    chain: &'a Chain,
    plan: &'a RepairPlan,
    output: Vec<u8>,
    /// The uuid of the record that was written last, which becomes the parent of the next record.
    last_uuid: Option<String>,
    /// Whether a message has been written since the start of the file or the last compaction.
    has_message: bool,
}

impl<'a> CopyWriter<'a> {
    pub(super) fn new(request: &'a RepairRequest, chain: &'a Chain, plan: &'a RepairPlan) -> Self {
        Self {
            request,
            chain,
            plan,
            output: Vec::new(),
            last_uuid: None,
            has_message: false,
        }
    }

    /// Writes one record to the repaired copy. Placeholder messages are added where the API would
    /// otherwise reject the conversation.
    pub(super) fn add(&mut self, id: LinkId, record: &str) -> io::Result<()> {
        let (chain, plan) = (self.chain, self.plan);
        let link = &chain[id];
        let is_reply = link.kind == RecordType::Assistant;
        let mut fields: RecordFields = serde_json::from_str(record)?;
        set(&mut fields, "sessionId", &self.request.copy)?;
        // As in a fork, this keeps a response's cost with the session that incurred it.
        if is_reply && !fields.contains_key("requestSessionId") {
            set(&mut fields, "requestSessionId", &self.request.original)?;
        }

        if link.is_compaction() {
            self.last_uuid = None;
            self.has_message = false;
        }
        if let Some(kept) = plan.revised_kept_messages(id) {
            let uuids: Vec<&str> = kept.iter().map(|&link| &*chain[link].uuid).collect();
            set_kept_messages(&mut fields, &uuids)?;
        }
        if plan.is_resumed(id) && plan.has_orphaned_result(link) {
            let has_content_left = remove_orphaned_results(&mut fields, plan)?;
            if !has_content_left {
                return Ok(());
            }
        }

        if is_reply && !self.has_message {
            self.write_placeholder(&fields, &json!(LOST_OPENING))?;
        }
        self.has_message |= link.is_message();
        self.write_link(&mut fields, link.uuid.to_string())?;
        for call in link.calls() {
            if plan.is_resumed(id) && plan.is_unanswered(call) {
                let result = json!({
                    "type": "tool_result",
                    "tool_use_id": call,
                    "is_error": true,
                    "content": LOST_RESULT,
                });
                self.write_placeholder(&fields, &json!([result]))?;
            }
        }
        Ok(())
    }

    /// Adds the title and the report of the repair to the repaired copy, and returns the whole
    /// transcript.
    pub(super) fn finish(mut self, report: &[String]) -> io::Result<Vec<u8>> {
        let RepairRequest { title, copy, .. } = self.request;
        self.write_line(&json!({"type": "custom-title", "customTitle": title, "sessionId": copy}))?;
        self.write_line(&json!({"type": "smoor-repair", "account": report}))?;
        Ok(self.output)
    }

    /// Writes a user message that stands in for lost content, with the time and the folder of the
    /// record `neighbour`. Plain text is marked as a note for the model, so that it does not count
    /// as a turn.
    fn write_placeholder(&mut self, neighbour: &RecordFields, content: &Value) -> io::Result<()> {
        let mut fields = neighbour.clone();
        fields.retain(|key, _| PLACEHOLDER_FIELDS.contains(&key.as_str()));
        let message = json!({"role": "user", "content": content});
        set(&mut fields, "type", "user")?;
        set(&mut fields, "isMeta", &content.is_string())?;
        set(&mut fields, "message", &message)?;
        self.write_link(&mut fields, Uuid::new_v4().to_string())
    }

    fn write_link(&mut self, fields: &mut RecordFields, uuid: String) -> io::Result<()> {
        set(fields, "uuid", &uuid)?;
        let parent = self.last_uuid.replace(uuid);
        fields.shift_insert(0, "parentUuid".to_owned(), to_raw_value(&parent)?);
        self.write_line(fields)
    }

    fn write_line(&mut self, record: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.output, record)?;
        self.output.push(b'\n');
        Ok(())
    }
}

fn set(fields: &mut RecordFields, key: &str, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    fields.insert(key.to_owned(), to_raw_value(value)?);
    Ok(())
}

/// A field's value, or null if the record lacks the field.
fn get(fields: &RecordFields, key: &str) -> io::Result<Value> {
    match fields.get(key) {
        Some(value) => Ok(serde_json::from_str(value.get())?),
        None => Ok(Value::Null),
    }
}

/// Changes a compaction's boundary record so that it keeps exactly the messages with these uuids.
fn set_kept_messages(boundary: &mut RecordFields, uuids: &[&str]) -> io::Result<()> {
    let Value::Object(mut metadata) = get(boundary, "compactMetadata")? else {
        return Ok(());
    };
    let old_list = metadata.remove("preservedMessages");
    let old_segment = metadata.remove("preservedSegment");
    if let (Some(head), Some(tail)) = (uuids.first(), uuids.last()) {
        let mut old_values = old_list.iter().chain(&old_segment);
        let anchor = old_values.find_map(|old| old.get("anchorUuid"));
        let list = json!({"anchorUuid": anchor, "uuids": uuids});
        let segment = json!({"anchorUuid": anchor, "headUuid": head, "tailUuid": tail});
        metadata.insert("preservedMessages".to_owned(), list);
        metadata.insert("preservedSegment".to_owned(), segment);
    }
    set(boundary, "compactMetadata", &metadata)
}

/// Removes the tool results that have no call from a message. Returns whether any content is left.
fn remove_orphaned_results(fields: &mut RecordFields, plan: &RepairPlan) -> io::Result<bool> {
    let mut message = get(fields, "message")?;
    let Some(blocks) = message.get_mut("content").and_then(Value::as_array_mut) else {
        return Ok(false);
    };
    blocks.retain(|block| {
        block["type"] != "tool_result" || !plan.is_orphaned(str_or_empty(&block["tool_use_id"]))
    });
    let has_content_left = !blocks.is_empty();
    set(fields, "message", &message)?;
    Ok(has_content_left)
}
