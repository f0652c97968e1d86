//! Builds the header of a repaired copy from the original's header. If that is lost, its fields are
//! inferred from the other records.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::salvage::SalvagedRecord;
use super::{RepairIssue, RepairLog, RepairNote};
use crate::RepairRequest;

/// Collects what a session's damaged rollouts still say about it, in order to write the header of
/// the repaired copy.
#[derive(Default)]
pub(super) struct HeaderBuilder {
    /// The fields of the newest header that could be read.
    fields: Map<String, Value>,
    /// The ids of the threads whose files were read.
    threads: Vec<String>,
    first_time: Option<Timestamp>,
    first_folder: Option<Value>,
    provider: Option<String>,
    is_numbered: bool,
}

impl HeaderBuilder {
    /// Collects the header's fields from the records of one damaged rollout. Files must be added
    /// oldest first.
    pub(super) fn add_file(&mut self, records: &[SalvagedRecord], log: &mut RepairLog) {
        let payload = |kind: &str| {
            let record = records.iter().find(|record| record.kind() == Some(kind))?;
            serde_json::from_str::<Map<String, Value>>(record.payload.get()).ok()
        };
        match payload("session_meta") {
            Some(fields) => self.fields = fields,
            None => log.add(RepairIssue::RebuiltHeader, 1),
        }
        self.threads.extend(self.string_field("id"));
        self.first_time = self
            .first_time
            .or_else(|| records.iter().find_map(|record| record.timestamp));
        self.first_folder = self
            .first_folder
            .take()
            .or_else(|| payload("turn_context")?.remove("cwd"));
        let in_header = self.string_field("model_provider");
        let in_settings = records.iter().rev().find_map(provider_in_settings);
        self.provider = in_settings.or(self.provider.take()).or(in_header);
        self.is_numbered |= records.iter().any(|record| record.ordinal.is_some());
    }

    fn string_field(&self, name: &str) -> Option<String> {
        self.fields.get(name)?.as_str().map(str::to_owned)
    }

    /// Whether the most recently added file takes its earlier history from another file.
    pub(super) fn points_to_base(&self) -> bool {
        self.fields
            .get("history_base")
            .is_some_and(|base| !base.is_null())
    }

    pub(super) fn has_provider(&self) -> bool {
        self.provider.is_some()
    }

    pub(super) fn set_provider(&mut self, provider: &str) {
        self.provider = Some(provider.to_owned());
    }

    pub(super) fn threads(&self) -> &[String] {
        &self.threads
    }

    pub(super) fn first_time(&self) -> Timestamp {
        self.first_time.unwrap_or_default()
    }

    pub(super) fn is_numbered(&self) -> bool {
        self.is_numbered
    }

    /// Returns the payload of the header record for the repaired copy.
    pub(super) fn into_payload(self, request: &RepairRequest, note: RepairNote) -> Value {
        let time = self.first_time();
        let mut fields = self.fields;
        // These fields refer to positions in the original's files.
        fields.retain(|name, _| name != "history_base" && !name.contains("ordinal"));
        let mut payload = Value::Object(fields);
        let folder = self
            .first_folder
            .filter(Value::is_string)
            .unwrap_or_else(|| json!(""));
        for (name, default) in [
            ("cwd", folder),
            ("originator", json!("smoor")),
            ("cli_version", json!("0.0.0")),
        ] {
            if !payload[name].is_string() {
                payload[name] = default;
            }
        }
        payload["timestamp"] = json!(format!("{time:.3}"));
        // Without a provider in the header, Codex refuses a thread that it has not indexed yet.
        payload["model_provider"] = json!(self.provider);
        payload["id"] = json!(request.copy);
        payload["session_id"] = json!(request.copy);
        // Marking the copy as a fork keeps the original's aborted turns from marking the copy's
        // spend as a lower bound.
        payload["forked_from_id"] = json!(request.original);
        payload["history_mode"] = json!(if self.is_numbered {
            "paginated"
        } else {
            "legacy"
        });
        payload["smoor_repair"] = json!(note);
        payload
    }
}

/// Returns the model provider, if the record is an event that holds the thread's settings.
fn provider_in_settings(record: &SalvagedRecord) -> Option<String> {
    let json = Some(record.payload.get()).filter(|json| json.contains("\"thread_settings\""))?;
    let event: Value = serde_json::from_str(json).ok()?;
    event["thread_settings"]["model_provider_id"]
        .as_str()
        .map(str::to_owned)
}
