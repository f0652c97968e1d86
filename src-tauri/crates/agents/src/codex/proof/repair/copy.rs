//! Decides which records a repaired copy holds, and writes them with new numbers.

use std::collections::{HashMap, HashSet};
use std::io;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::super::bookkeeping;
use super::super::items::{CONVERSATION_ITEMS, Items};
use super::header::Header;
use super::salvage::Record;
use super::{Loss, Losses, RepairNote};
use crate::RepairRequest;
use crate::common::json::{array_or_empty, str_or_empty};

const PASSTHROUGH: &str = "internal_chat_message_metadata_passthrough";
const LOST_OPENING: &str = "The beginning of this conversation was lost.";
/// How many records can lie between a message and the event that shows it.
const EVENT_DISTANCE: usize = 4;

/// The records of the copy, without its header.
#[derive(Default)]
pub(super) struct Copy {
    lines: Vec<Line>,
    /// The proof's own rules, which decide whether an item is well formed.
    rules: Items,
    /// The tool calls since the last compaction.
    calls: HashSet<String>,
    has_rebuilt_prompt: bool,
}

/// A record, with its keys in Codex's order.
#[derive(Serialize)]
struct Line {
    timestamp: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ordinal: Option<u64>,
    #[serde(rename = "type")]
    kind: String,
    payload: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Box<RawValue>>,
}

/// A record that goes into the copy, with its place in the damaged file.
struct Kept {
    line: Line,
    number: u64,
    follows_loss: bool,
}

impl Copy {
    pub(super) fn add_file(&mut self, records: Vec<Record>, losses: &mut Losses) -> io::Result<()> {
        let lone_lines = lines_of_one_record(&records);
        let (mut kept, mut unanswered, mut follows_loss) = (Vec::new(), HashMap::new(), false);
        for record in records {
            let number = record.line;
            follows_loss |= record.follows_loss;
            match self.accept(record, &mut unanswered) {
                Ok(Some(line)) => kept.push(Kept {
                    line,
                    number,
                    follows_loss: std::mem::take(&mut follows_loss),
                }),
                Ok(None) => {}
                Err(loss) => {
                    losses.add(loss, number);
                    follows_loss = true;
                }
            }
        }
        // Codex tells the model that such a call was aborted.
        let mut unanswered = Vec::from_iter(unanswered.into_values());
        unanswered.sort_unstable();
        for number in unanswered {
            losses.add(Loss::CallWithoutOutput, number);
        }

        let rebuilt: Vec<Option<Value>> = (0..kept.len())
            .map(|index| lost_message(&kept, index))
            .collect();
        for (Kept { line, number, .. }, message) in kept.into_iter().zip(rebuilt) {
            if let Some(message) = message {
                let is_prompt = message["role"] == "user";
                let own_line = if is_prompt { number - 1 } else { number + 1 };
                if lone_lines.contains(&own_line) && losses.remove(Loss::Unreadable, own_line) {
                    losses.add(Loss::RebuiltLine, own_line);
                } else {
                    losses.add(Loss::RebuiltMessage, number);
                }
                self.has_rebuilt_prompt |= is_prompt;
                self.lines.push(Line {
                    timestamp: line.timestamp.clone(),
                    ..Line::new("response_item", &message)?
                });
            }
            self.lines.push(line);
        }
        Ok(())
    }

    /// The line for this record, or `None` if the copy has no use for it. `unanswered` has the line of each open call.
    fn accept(
        &mut self,
        record: Record,
        unanswered: &mut HashMap<String, u64>,
    ) -> Result<Option<Line>, Loss> {
        let kind = record.kind().ok_or(Loss::Unreadable)?.to_owned();
        let mut fields: Value =
            serde_json::from_str(record.payload.get()).map_err(|_| Loss::Unreadable)?;
        let is_usage = kind == "token_usage_record"
            || (kind == "event_msg" && fields["type"] == "token_count");
        if is_usage || kind == "session_meta" {
            return Ok(None);
        }
        if kind == "event_msg" && !fields.is_object() {
            return Err(Loss::Unreadable);
        }
        let mut payload = record.payload;
        if kind == "response_item"
            && let Some(intended) = misspelt_item(str_or_empty(&fields["type"]))
        {
            fields["type"] = json!(intended);
            payload = to_raw_value(&fields).map_err(|_| Loss::Malformed)?;
        }
        let (item, call) = (
            str_or_empty(&fields["type"]).to_owned(),
            fields["call_id"].as_str().map(str::to_owned),
        );
        let (is_call, is_output) = (item.ends_with("_call"), item.ends_with("_output"));
        if kind == "response_item" {
            let stands_alone = call.is_none() && fields["name"].is_string();
            let is_result = matches!(&*item, "function_call_output" | "custom_tool_call_output")
                && !stands_alone;
            if is_result && !call.as_ref().is_some_and(|call| self.calls.contains(call)) {
                return Err(Loss::OutputWithoutCall);
            }
            // An item is worth more than the garbled bookkeeping for which Codex would skip it.
            if let Some(passthrough) = fields
                .as_object_mut()
                .and_then(|fields| fields.remove(PASSTHROUGH))
                && !to_raw_value(&passthrough)
                    .is_ok_and(|json| bookkeeping::passthrough_is_sound(&json))
            {
                payload = to_raw_value(&fields).map_err(|_| Loss::Malformed)?;
            }
        }
        let malformed = if kind == "compacted" {
            Loss::MalformedCompaction
        } else {
            Loss::Malformed
        };
        self.rules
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
            ("response_item", Some(call)) if is_output => drop(unanswered.remove(&call)),
            _ => {}
        }
        let metadata = record
            .metadata
            .filter(|json| kind != "response_item" || bookkeeping::metadata_is_sound(json));
        Ok(Some(Line {
            timestamp: record.timestamp.map(in_milliseconds),
            ordinal: None,
            kind,
            payload,
            metadata,
        }))
    }

    pub(super) fn into_text(
        mut self,
        header: Header,
        names: &RepairRequest,
        account: Vec<String>,
    ) -> io::Result<Vec<u8>> {
        // Replies alone are no conversation, so a message in the user's name stands in for the lost prompt.
        let is_item = |line: &Line| {
            line.payload_of("response_item")
                .is_some_and(|item| is_from_model(&item))
        };
        if !(self.rules.has_conversation() || self.has_rebuilt_prompt)
            && let Some(first) = self.lines.iter().position(is_item)
        {
            self.lines.insert(
                first,
                Line::new(
                    "response_item",
                    &message("user", "input_text", LOST_OPENING),
                )?,
            );
        }
        let naming = |thread: &str| format!(r#""thread_id":"{thread}""#);
        let mut old_names = Vec::from_iter(header.threads().iter().map(|thread| naming(thread)));
        old_names.push(naming(names.original.as_str()));
        let new_name = naming(names.copy.as_str());
        let renamed = |json: String| {
            old_names
                .iter()
                .fold(json, |json, old| json.replace(old, &new_name))
        };
        let (is_numbered, first_time) =
            (header.is_numbered(), in_milliseconds(header.first_time()));

        let (mut text, mut items, mut time) = (Vec::new(), Items::default(), first_time.clone());
        for (mut line, ordinal) in self.lines.into_iter().zip(1..) {
            time = line.timestamp.take().unwrap_or(time);
            line.timestamp = Some(time.clone());
            line.ordinal = is_numbered.then_some(ordinal);
            let mut json = serde_json::to_string(&line)?;
            if line.kind != "response_item" {
                json = renamed(json);
            }
            // This only counts the prompts. The proof of the copy reports any fault.
            items.add(&line.kind, &line.payload, json.as_bytes()).ok();
            text.extend(json.as_bytes());
            text.push(b'\n');
        }
        let note = RepairNote {
            title: names.title.clone(),
            account,
            prompts: items.prompts(),
        };
        let first = Line::new("session_meta", &header.into_payload(names, note))?;
        let first = Line {
            timestamp: Some(first_time),
            ordinal: is_numbered.then_some(0),
            ..first
        };
        Ok([
            renamed(serde_json::to_string(&first)?).as_bytes(),
            b"\n",
            &text,
        ]
        .concat())
    }
}

impl Line {
    fn new(kind: &str, payload: &Value) -> io::Result<Self> {
        Ok(Self {
            timestamp: None,
            ordinal: None,
            kind: kind.to_owned(),
            payload: to_raw_value(payload)?,
            metadata: None,
        })
    }

    /// The payload, if this is a record of that `kind`.
    fn payload_of(&self, kind: &str) -> Option<Value> {
        if self.kind == kind {
            serde_json::from_str(self.payload.get()).ok()
        } else {
            None
        }
    }
}

/// The lines without a readable record where, as far as the numbers show, only one record is missing.
fn lines_of_one_record(records: &[Record]) -> HashSet<u64> {
    let lacks_one = |pair: &&[Record]| {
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

/// If the record at `index` is the event that showed a message, and that message was lost, the message rebuilt.
fn lost_message(kept: &[Kept], index: usize) -> Option<Value> {
    // Codex writes a prompt before its event, and a reply after its event.
    let (loss_before, loss_after) = (
        kept[index].follows_loss,
        kept.get(index + 1).is_none_or(|next| next.follows_loss),
    );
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
    let nearby =
        &kept[index.saturating_sub(EVENT_DISTANCE)..kept.len().min(index + EVENT_DISTANCE + 1)];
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

/// The kind of item from which `kind` differs in exactly one character. Codex would skip such an item.
fn misspelt_item(kind: &str) -> Option<&'static str> {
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

fn in_milliseconds(time: Timestamp) -> String {
    format!("{time:.3}")
}
