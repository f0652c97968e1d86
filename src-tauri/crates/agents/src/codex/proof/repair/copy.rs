//! Selects the records for the repaired copy of a rollout, and writes them with new sequence
//! numbers.

use std::collections::{HashMap, HashSet};
use std::io;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::super::items::{CONVERSATION_ITEMS, ItemChecker};
use super::super::metadata;
use super::header::HeaderBuilder;
use super::salvage::SalvagedRecord;
use super::{RepairIssue, RepairLog, RepairNote};
use crate::RepairRequest;
use crate::common::json::{array_or_empty, str_or_empty};

const PASSTHROUGH: &str = "internal_chat_message_metadata_passthrough";
/// The user message that is inserted if a repaired rollout would otherwise have replies but no
/// message from the user.
const LOST_PROMPT_TEXT: &str = "The beginning of this conversation was lost.";
/// How many records can lie between a message and the event that repeats its text for display.
const MAX_EVENT_DISTANCE: usize = 4;

/// Collects the records of a repaired copy of a rollout, apart from its header.
#[derive(Default)]
pub(super) struct CopyBuilder {
    lines: Vec<OutputRecord>,
    /// The proof's own checker, which decides whether an item is well formed.
    checker: ItemChecker,
    /// The ids of the tool calls since the last compaction.
    calls: HashSet<String>,
    has_rebuilt_prompt: bool,
}

/// A record as it is written to the repaired copy. Its fields are in the order in which Codex
/// writes them.
#[derive(Serialize)]
struct OutputRecord {
    timestamp: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ordinal: Option<u64>,
    #[serde(rename = "type")]
    kind: String,
    payload: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Box<RawValue>>,
}

/// A record that goes into the repaired copy of a rollout, with its line number in the damaged
/// file.
struct KeptRecord {
    line: OutputRecord,
    number: u64,
    follows_loss: bool,
}

impl CopyBuilder {
    /// Adds the usable records of one damaged rollout to the repaired copy, and logs what was left
    /// out or rebuilt.
    pub(super) fn add_file(
        &mut self,
        records: Vec<SalvagedRecord>,
        log: &mut RepairLog,
    ) -> io::Result<()> {
        let single_record_lines = find_single_record_lines(&records);
        let mut kept = Vec::new();
        let mut unanswered = HashMap::new();
        let mut follows_loss = false;
        for record in records {
            let number = record.line;
            follows_loss |= record.follows_loss;
            match self.accept(record, &mut unanswered) {
                Ok(Some(line)) => kept.push(KeptRecord {
                    line,
                    number,
                    follows_loss: std::mem::take(&mut follows_loss),
                }),
                Ok(None) => {}
                Err(issue) => {
                    log.add(issue, number);
                    follows_loss = true;
                }
            }
        }
        // A call without an output can stay, because Codex tells the model that it was aborted.
        let mut unanswered: Vec<u64> = unanswered.into_values().collect();
        unanswered.sort_unstable();
        for number in unanswered {
            log.add(RepairIssue::CallWithoutOutput, number);
        }

        self.append(kept, &single_record_lines, log)
    }

    /// Appends records to the repaired copy, and rebuilds each lost message whose text survives in
    /// one of their events.
    fn append(
        &mut self,
        kept: Vec<KeptRecord>,
        single_record_lines: &HashSet<u64>,
        log: &mut RepairLog,
    ) -> io::Result<()> {
        let rebuilt: Vec<Option<Value>> = (0..kept.len())
            .map(|index| rebuild_message(&kept, index))
            .collect();
        for (KeptRecord { line, number, .. }, message) in kept.into_iter().zip(rebuilt) {
            if let Some(message) = message {
                let is_prompt = message["role"] == "user";
                let own_line = if is_prompt { number - 1 } else { number + 1 };
                if single_record_lines.contains(&own_line)
                    && log.remove(RepairIssue::Unreadable, own_line)
                {
                    log.add(RepairIssue::RebuiltLine, own_line);
                } else {
                    log.add(RepairIssue::RebuiltMessage, number);
                }
                self.has_rebuilt_prompt |= is_prompt;
                self.lines.push(OutputRecord {
                    timestamp: line.timestamp.clone(),
                    ..OutputRecord::new("response_item", &message)?
                });
            }
            self.lines.push(line);
        }
        Ok(())
    }

    /// Returns a recovered record as it goes into the repaired rollout, or `None` if that rollout
    /// does not need it. `unanswered` has the line number of each tool call that has no output yet.
    fn accept(
        &mut self,
        record: SalvagedRecord,
        unanswered: &mut HashMap<String, u64>,
    ) -> Result<Option<OutputRecord>, RepairIssue> {
        let kind = record.kind().ok_or(RepairIssue::Unreadable)?.to_owned();
        let mut fields: Value =
            serde_json::from_str(record.payload.get()).map_err(|_| RepairIssue::Unreadable)?;
        let is_usage = kind == "token_usage_record"
            || (kind == "event_msg" && fields["type"] == "token_count");
        if is_usage || kind == "session_meta" {
            return Ok(None);
        }
        if kind == "event_msg" && !fields.is_object() {
            return Err(RepairIssue::Unreadable);
        }
        let mut payload = record.payload;
        if kind == "response_item"
            && let Some(intended) = corrected_item_type(str_or_empty(&fields["type"]))
        {
            fields["type"] = json!(intended);
            payload = to_raw_value(&fields).map_err(|_| RepairIssue::Malformed)?;
        }
        let item = str_or_empty(&fields["type"]).to_owned();
        let call = fields["call_id"].as_str().map(str::to_owned);
        let (is_call, is_output) = (item.ends_with("_call"), item.ends_with("_output"));
        if kind == "response_item" {
            let stands_alone = call.is_none() && fields["name"].is_string();
            let is_result = matches!(&*item, "function_call_output" | "custom_tool_call_output")
                && !stands_alone;
            if is_result && !call.as_ref().is_some_and(|call| self.calls.contains(call)) {
                return Err(RepairIssue::OutputWithoutCall);
            }
            // Drop invalid metadata, for which Codex would skip the whole item.
            if let Some(passthrough) = fields
                .as_object_mut()
                .and_then(|fields| fields.remove(PASSTHROUGH))
                && !to_raw_value(&passthrough)
                    .is_ok_and(|json| metadata::is_valid_passthrough(&json))
            {
                payload = to_raw_value(&fields).map_err(|_| RepairIssue::Malformed)?;
            }
        }
        let malformed = if kind == "compacted" {
            RepairIssue::MalformedCompaction
        } else {
            RepairIssue::Malformed
        };
        self.checker
            .add(&kind, &payload, &[])
            .map_err(|_| malformed)?;

        match (&*kind, call) {
            ("compacted", _) => {
                self.calls.clear();
                unanswered.clear();
            }
            ("response_item", Some(call)) if is_call => {
                unanswered.insert(call.clone(), record.line);
                self.calls.insert(call);
            }
            ("response_item", Some(call)) if is_output => {
                unanswered.remove(&call);
            }
            _ => {}
        }
        let metadata = record
            .metadata
            .filter(|json| kind != "response_item" || metadata::is_valid_record_metadata(json));
        Ok(Some(OutputRecord {
            timestamp: record.timestamp.map(format_time),
            ordinal: None,
            kind,
            payload,
            metadata,
        }))
    }

    /// Inserts a placeholder user message if all of the user's messages were lost, since replies
    /// alone cannot be resumed.
    fn ensure_prompt(&mut self) -> io::Result<()> {
        if self.checker.has_conversation() || self.has_rebuilt_prompt {
            return Ok(());
        }
        let is_reply = |line: &OutputRecord| {
            line.payload_of("response_item")
                .is_some_and(|item| is_from_model(&item))
        };
        if let Some(first_reply) = self.lines.iter().position(is_reply) {
            let prompt = message("user", "input_text", LOST_PROMPT_TEXT);
            self.lines
                .insert(first_reply, OutputRecord::new("response_item", &prompt)?);
        }
        Ok(())
    }

    /// Returns the text of the repaired copy: its header, and its records with the new thread's id.
    pub(super) fn into_text(
        mut self,
        header: HeaderBuilder,
        request: &RepairRequest,
        report: Vec<String>,
    ) -> io::Result<Vec<u8>> {
        self.ensure_prompt()?;
        let thread_field = |thread: &str| format!(r#""thread_id":"{thread}""#);
        let mut old_fields: Vec<String> = header
            .threads()
            .iter()
            .map(|thread| thread_field(thread))
            .collect();
        old_fields.push(thread_field(request.original.as_str()));
        let new_field = thread_field(request.copy.as_str());
        let with_new_id = |json: String| {
            old_fields
                .iter()
                .fold(json, |json, old| json.replace(old, &new_field))
        };
        let is_numbered = header.is_numbered();
        let first_time = format_time(header.first_time());
        let mut time = first_time.clone();
        let mut text = Vec::new();
        let mut items = ItemChecker::default();
        for (mut line, ordinal) in self.lines.into_iter().zip(1..) {
            time = line.timestamp.take().unwrap_or(time);
            line.timestamp = Some(time.clone());
            line.ordinal = is_numbered.then_some(ordinal);
            let mut json = serde_json::to_string(&line)?;
            if line.kind != "response_item" {
                json = with_new_id(json);
            }
            // The checker is used only to count prompts. Any fault is reported when the copy is
            // proved.
            items.add(&line.kind, &line.payload, json.as_bytes()).ok();
            text.extend(json.as_bytes());
            text.push(b'\n');
        }
        let note = RepairNote {
            title: request.title.clone(),
            report,
            prompts: items.prompts(),
        };
        let first = OutputRecord::new("session_meta", &header.into_payload(request, note))?;
        let first = OutputRecord {
            timestamp: Some(first_time),
            ordinal: is_numbered.then_some(0),
            ..first
        };
        let header_line = with_new_id(serde_json::to_string(&first)?);
        Ok([header_line.as_bytes(), b"\n", &text].concat())
    }
}

impl OutputRecord {
    fn new(kind: &str, payload: &Value) -> io::Result<Self> {
        Ok(Self {
            timestamp: None,
            ordinal: None,
            kind: kind.to_owned(),
            payload: to_raw_value(payload)?,
            metadata: None,
        })
    }

    /// Returns the payload, if this record is of that `kind`.
    fn payload_of(&self, kind: &str) -> Option<Value> {
        if self.kind == kind {
            serde_json::from_str(self.payload.get()).ok()
        } else {
            None
        }
    }
}

/// Returns the numbers of the unreadable lines that held exactly one record, judging by the
/// sequence numbers of the records around them. The line after the last record is always included.
fn find_single_record_lines(records: &[SalvagedRecord]) -> HashSet<u64> {
    let lacks_one = |pair: &&[SalvagedRecord]| {
        pair[1].line == pair[0].line + 2
            && pair[1].ordinal == pair[0].ordinal.map(|number| number.saturating_add(2))
    };
    records
        .windows(2)
        .filter(lacks_one)
        .map(|pair| &pair[0])
        .chain(records.last())
        .map(|last| last.line + 1)
        .collect()
}

/// Rebuilds a lost message, if the record at `index` is the event that repeats that message's text
/// for display.
fn rebuild_message(kept: &[KeptRecord], index: usize) -> Option<Value> {
    // Codex writes a prompt before its event, and a reply after its event.
    let loss_before = kept[index].follows_loss;
    let loss_after = kept.get(index + 1).is_none_or(|next| next.follows_loss);
    if !loss_before && !loss_after {
        return None;
    }
    let event = kept[index].line.payload_of("event_msg")?;
    let item = &event["item"];
    let (role, part, text) = match (str_or_empty(&event["type"]), str_or_empty(&item["type"])) {
        ("user_message", _) if loss_before => (
            "user",
            "input_text",
            str_or_empty(&event["message"]).to_owned(),
        ),
        ("item_completed", "UserMessage") if loss_before => ("user", "input_text", text_of(item)),
        ("agent_message", _) if loss_after => (
            "assistant",
            "output_text",
            str_or_empty(&event["message"]).to_owned(),
        ),
        ("item_completed", "AgentMessage") if loss_after => {
            ("assistant", "output_text", text_of(item))
        }
        _ => return None,
    };
    let nearby = &kept
        [index.saturating_sub(MAX_EVENT_DISTANCE)..kept.len().min(index + MAX_EVENT_DISTANCE + 1)];
    let mut items = nearby
        .iter()
        .filter_map(|other| other.line.payload_of("response_item"));
    let is_lost = !items.any(|item| item["role"] == role && text_of(&item).contains(&text));
    (is_lost && !text.is_empty()).then(|| message(role, part, &text))
}

fn message(role: &str, part: &str, text: &str) -> Value {
    json!({"type": "message", "role": role, "content": [{"type": part, "text": text}]})
}

fn is_from_model(item: &Value) -> bool {
    item["role"] == "assistant" || item["call_id"].is_string()
}

/// Returns the known item type from which `kind` differs in exactly one character. Codex would skip
/// an item with the corrupted type.
fn corrected_item_type(kind: &str) -> Option<&'static str> {
    CONVERSATION_ITEMS.into_iter().find(|known| {
        known.len() == kind.chars().count()
            && known
                .chars()
                .zip(kind.chars())
                .filter(|(a, b)| a != b)
                .count()
                == 1
    })
}

fn text_of(message: &Value) -> String {
    array_or_empty(&message["content"])
        .iter()
        .map(|part| str_or_empty(&part["text"]))
        .collect()
}

fn format_time(time: Timestamp) -> String {
    format!("{time:.3}")
}
