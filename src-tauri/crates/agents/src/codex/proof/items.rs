//! Checks the items that a resume sends to the model: messages, tool calls and compactions.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use smoor_core::{ResumeLoss, Verified};

use super::faults::Fault;
use super::metadata;
use crate::codex::rollout;
use crate::common::json::{Text, lenient};
use crate::common::notes::{Note, Notes};
use crate::{ScheduledWork, TranscriptVerdict};

/// The values that Codex accepts for a message's `phase`.
const PHASES: [&str; 3] = ["commentary", "partial_answer", "final_answer"];
/// The types of rollout item, such as messages and tool calls, that make up the conversation.
pub(super) const CONVERSATION_ITEMS: [&str; 10] = [
    "message",
    "agent_message",
    "function_call",
    "function_call_output",
    "custom_tool_call",
    "custom_tool_call_output",
    "local_shell_call",
    "tool_search_call",
    "tool_search_output",
    "additional_tools",
];

/// Checks the messages, tool calls and outputs of a Codex thread in order, and counts its turns.
#[derive(Default)]
pub(super) struct ItemChecker {
    has_conversation: bool,
    prompts: u32,
    /// The number of `user_message` events. Such an event is only displayed, but shows that the
    /// user sent a message even if the message's own record is lost.
    prompt_events: u32,
    /// The number of turns that were rolled back.
    rolled_back: u32,
    recent: SinceCompaction,
}

/// The call ids and rollbacks since the last compaction, which replaces all earlier history.
#[derive(Default)]
struct SinceCompaction {
    calls: HashSet<String>,
    outputs: HashSet<String>,
    /// The tool calls since the user's last message that have no output yet.
    unanswered: HashSet<String>,
    rolled_back: u32,
}

/// The fields that Codex checks when it loads a rollout item, such as a message or a tool call.
/// Each kind of item has only some of them.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Item<'a> {
    #[serde(rename = "type")]
    kind: Text<'a>,
    #[serde(rename = "id")]
    _id: Option<Text<'a>>,
    #[serde(rename = "internal_chat_message_metadata_passthrough")]
    passthrough: Option<&'a RawValue>,
    role: Option<Text<'a>>,
    phase: Option<Text<'a>>,
    content: Option<&'a RawValue>,
    call_id: Option<Text<'a>>,
    name: Option<Text<'a>>,
    arguments: Option<&'a RawValue>,
    input: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct ContentPart<'a> {
    #[serde(rename = "type")]
    kind: Text<'a>,
    text: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Compaction<'a> {
    #[serde(rename = "message")]
    _summary: Text<'a>,
    replacement_history: Option<Vec<Item<'a>>>,
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default, deserialize_with = "lenient")]
    item: Option<TypedPayload>,
    num_turns: Option<u32>,
}

/// Just enough of a payload to tell its type, and whether it is a compaction.
#[derive(Deserialize)]
struct TypedPayload {
    #[serde(rename = "type")]
    kind: Option<String>,
    replacement_history: Option<IgnoredAny>,
}

impl ItemChecker {
    /// Checks that the payload of a rollout record of this `kind` is well formed and fits the
    /// conversation so far. `line` is the whole record.
    pub(super) fn add(&mut self, kind: &str, payload: &RawValue, line: &[u8]) -> Result<(), Fault> {
        match kind {
            "response_item" => {
                let item = parse(payload).filter(Item::is_well_formed);
                self.add_item(item.ok_or(Fault::MalformedItem)?, line)?;
            }
            "compacted" => {
                let compaction: Compaction = parse(payload).ok_or(Fault::MalformedCompaction)?;
                let mut kept_items = compaction.replacement_history.iter().flatten();
                if !kept_items.all(Item::is_well_formed) {
                    return Err(Fault::MalformedCompaction);
                }
                self.has_conversation = true;
                self.recent = SinceCompaction::default();
            }
            "event_msg" => {
                if let Some(event) = parse(payload) {
                    self.add_event(event);
                }
            }
            // Unknown kinds of record are allowed, unless the payload is an item. The record's kind
            // is then corrupted, and Codex would skip the item.
            _ if intended_kind(payload).is_some() => return Err(Fault::MalformedItem),
            _ => {}
        }
        Ok(())
    }

    /// Whether there has been a user message or a compaction.
    pub(super) fn has_conversation(&self) -> bool {
        self.has_conversation
    }

    /// Returns how many turns a resume would silently lose, judging by the user messages that the
    /// rollout's display events mention.
    pub(super) fn loss(&self) -> ResumeLoss {
        let turns = self.prompts.max(self.prompt_events);
        ResumeLoss::Silent {
            lost: turns - self.prompts,
            turns,
        }
    }

    /// Returns the number of user messages so far, including those of turns that were rolled back.
    pub(super) fn prompts(&self) -> u32 {
        self.prompts
    }

    /// Returns the verdict for a thread in which no fault was found.
    pub(super) fn into_verdict(
        self,
        repair_report: Vec<String>,
        mut notes: Notes,
    ) -> TranscriptVerdict {
        if !self.has_conversation {
            return TranscriptVerdict::Empty;
        }
        let SinceCompaction {
            calls,
            outputs,
            rolled_back,
            ..
        } = self.recent;
        notes.add(Note::InterruptedCall, calls.difference(&outputs).count());
        notes.add(Note::ResultLeftOut, outputs.difference(&calls).count());
        notes.add(Note::TurnUndone, rolled_back as usize);
        let turns = self.prompts.saturating_sub(self.rolled_back);
        let verified = Verified {
            turns,
            notes: [repair_report, notes.into_sentences()].concat(),
            is_in_vault: false,
        };
        TranscriptVerdict::Verified(verified, ScheduledWork::default())
    }

    fn add_item(&mut self, item: Item, line: &[u8]) -> Result<(), Fault> {
        let recent = &mut self.recent;
        let call = item.call_id.as_deref().map(str::to_owned);
        let answers_open_call = call
            .as_ref()
            .is_some_and(|call| recent.unanswered.remove(call));
        match &*item.kind {
            "message" if item.role.as_deref() == Some("user") => {
                self.has_conversation = true;
                self.prompts += u32::from(rollout::is_prompt(line));
                recent.unanswered.clear();
            }
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                recent.calls.extend(call.clone());
                recent.unanswered.extend(call);
            }
            // An output that names a tool instead of a call does not need a call.
            "function_call_output" if call.is_none() && item.name.is_some() => {}
            // A crash can lose a call or its output. But an output without a call, in a turn that
            // also has a call without an output, means that an id is corrupted.
            "function_call_output" | "custom_tool_call_output" => {
                let has_call = call
                    .as_ref()
                    .is_some_and(|call| recent.calls.contains(call));
                if !has_call && !recent.unanswered.is_empty() {
                    return Err(Fault::OutputMismatch);
                }
                recent.outputs.extend(call);
            }
            // This is an output whose type is corrupted.
            _ if answers_open_call && item.output.is_some() => return Err(Fault::OutputMismatch),
            _ => {}
        }
        Ok(())
    }

    fn add_event(&mut self, event: Event) {
        let item_kind = event.item.and_then(|item| item.kind);
        match (event.kind.as_str(), item_kind.as_deref()) {
            ("user_message", _) | ("item_completed", Some("UserMessage")) => {
                self.prompt_events += 1
            }
            ("thread_rolled_back", _) => {
                for rolled_back in [&mut self.rolled_back, &mut self.recent.rolled_back] {
                    *rolled_back = rolled_back.saturating_add(event.num_turns.unwrap_or(1));
                }
            }
            _ => {}
        }
    }
}

impl Item<'_> {
    fn is_well_formed(&self) -> bool {
        if !self.passthrough.is_none_or(metadata::is_valid_passthrough) {
            return false;
        }
        let is_call = self.call_id.is_some() && self.name.is_some();
        match &*self.kind {
            "message" => {
                let parts = self.content.and_then(parse::<Vec<ContentPart>>);
                self.role.is_some()
                    && self
                        .phase
                        .as_deref()
                        .is_none_or(|phase| PHASES.contains(&phase))
                    && parts.is_some_and(|parts| parts.iter().all(ContentPart::is_known))
            }
            "function_call" => is_call && is_string(self.arguments),
            "custom_tool_call" => is_call && is_string(self.input),
            "function_call_output" | "custom_tool_call_output" => {
                self.output.is_some_and(is_valid_output)
            }
            // Unknown kinds of item are allowed, but only a message can be from the user or the
            // model.
            _ => !matches!(self.role.as_deref(), Some("user" | "assistant")),
        }
    }
}

impl ContentPart<'_> {
    fn is_known(&self) -> bool {
        match &*self.kind {
            "input_text" | "output_text" => is_string(self.text),
            kind => matches!(kind, "input_image" | "input_audio"),
        }
    }
}

/// Whether a tool's output is a string, an object or a list of parts. An output can have kinds of
/// part that a message cannot, so only its text parts are checked strictly.
fn is_valid_output(output: &RawValue) -> bool {
    if !output.get().starts_with('[') {
        return output.get().starts_with(['"', '{']);
    }
    let is_valid = |part: &ContentPart| {
        part.is_known() || (part.text.is_none() && !part.kind.ends_with("_text"))
    };
    parse::<Vec<ContentPart>>(output).is_some_and(|parts| parts.iter().all(is_valid))
}

/// Infers from a record's payload what kind of record it should be, if the payload is meant for the
/// model. Other records can mention a call or a role too, so only a well-formed message, call,
/// output or compaction counts.
pub(super) fn intended_kind(payload: &RawValue) -> Option<&'static str> {
    if parse::<TypedPayload>(payload)?
        .replacement_history
        .is_some()
    {
        return Some("compacted");
    }
    let item: Item = parse(payload)?;
    (CONVERSATION_ITEMS.contains(&&*item.kind) && item.is_well_formed()).then_some("response_item")
}

fn parse<'a, T: Deserialize<'a>>(json: &'a RawValue) -> Option<T> {
    serde_json::from_str(json.get()).ok()
}

fn is_string(json: Option<&RawValue>) -> bool {
    json.is_some_and(|json| json.get().starts_with('"'))
}
