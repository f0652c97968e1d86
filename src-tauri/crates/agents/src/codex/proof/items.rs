//! The rules about what goes to the model: messages, tool calls and compactions.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use smoor_core::{ResumeLoss, Verified};

use super::bookkeeping;
use super::faults::Fault;
use crate::codex::rollout;
use crate::common::json::{Text, lenient};
use crate::common::notes::{Note, Notes};
use crate::{ScheduledWork, TranscriptVerdict};

const PHASES: [&str; 3] = ["commentary", "partial_answer", "final_answer"];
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

#[derive(Default)]
pub(super) struct Items {
    has_conversation: bool,
    prompts: u32,
    /// Each prompt also has an event, which shows that it was there when its item is not.
    prompts_shown: u32,
    undone: u32,
    recent: Recent,
}

/// Since the last compaction.
#[derive(Default)]
struct Recent {
    calls: HashSet<String>,
    outputs: HashSet<String>,
    /// The calls since the last prompt that have no output yet.
    waiting: HashSet<String>,
    undone: u32,
}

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
    item: Option<Tagged>,
    num_turns: Option<u32>,
}

#[derive(Deserialize)]
struct Tagged {
    #[serde(rename = "type")]
    kind: Option<String>,
    replacement_history: Option<IgnoredAny>,
}

impl Items {
    pub(super) fn add(&mut self, kind: &str, payload: &RawValue, line: &[u8]) -> Result<(), Fault> {
        match kind {
            "response_item" => self.add_item(
                parse(payload)
                    .filter(Item::is_well_formed)
                    .ok_or(Fault::MalformedItem)?,
                line,
            )?,
            "compacted" => {
                let is_whole = |it: &Compaction| {
                    it.replacement_history
                        .iter()
                        .flatten()
                        .all(Item::is_well_formed)
                };
                parse(payload)
                    .filter(is_whole)
                    .ok_or(Fault::MalformedCompaction)?;
                (self.has_conversation, self.recent) = (true, Recent::default());
            }
            "event_msg" => parse(payload)
                .into_iter()
                .for_each(|event| self.add_event(event)),
            // New kinds of record pass. An item under a garbled kind would be skipped with them.
            _ if intended_kind(payload).is_some() => return Err(Fault::MalformedItem),
            _ => {}
        }
        Ok(())
    }

    /// Whether there has been a user message or a compaction.
    pub(super) fn has_conversation(&self) -> bool {
        self.has_conversation
    }

    pub(super) fn loss(&self) -> ResumeLoss {
        let turns = self.prompts.max(self.prompts_shown);
        ResumeLoss::Silent {
            lost: turns - self.prompts,
            turns,
        }
    }

    /// The prompts so far, including those that were rolled back.
    pub(super) fn prompts(&self) -> u32 {
        self.prompts
    }

    pub(super) fn into_proof(
        self,
        repair_account: Vec<String>,
        mut notes: Notes,
    ) -> TranscriptVerdict {
        if !self.has_conversation {
            return TranscriptVerdict::Empty;
        }
        let Recent {
            calls,
            outputs,
            undone,
            ..
        } = self.recent;
        notes.add(Note::InterruptedCall, calls.difference(&outputs).count());
        notes.add(Note::ResultLeftOut, outputs.difference(&calls).count());
        notes.add(Note::TurnUndone, undone as usize);
        let turns = self.prompts.saturating_sub(self.undone);
        let whole = Verified {
            turns,
            notes: [repair_account, notes.into_sentences()].concat(),
            is_in_vault: false,
        };
        TranscriptVerdict::Verified(whole, ScheduledWork::default())
    }

    fn add_item(&mut self, item: Item, line: &[u8]) -> Result<(), Fault> {
        let (recent, call) = (&mut self.recent, item.call_id.as_deref().map(str::to_owned));
        let answers_one = call
            .as_ref()
            .is_some_and(|call| recent.waiting.remove(call));
        match &*item.kind {
            "message" if item.role.as_deref() == Some("user") => {
                self.has_conversation = true;
                self.prompts += u32::from(rollout::is_prompt(line));
                recent.waiting.clear();
            }
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                recent.calls.extend(call.clone());
                recent.waiting.extend(call);
            }
            // An output that names its tool in place of a call stands by itself.
            "function_call_output" if call.is_none() && item.name.is_some() => {}
            // Either half can be missing after a crash, but not both from one turn.
            "function_call_output" | "custom_tool_call_output" => {
                if !recent.waiting.is_empty()
                    && !call
                        .as_ref()
                        .is_some_and(|call| recent.calls.contains(call))
                {
                    return Err(Fault::OutputGarbled);
                }
                recent.outputs.extend(call);
            }
            _ if answers_one && item.output.is_some() => return Err(Fault::OutputGarbled),
            _ => {}
        }
        Ok(())
    }

    fn add_event(&mut self, event: Event) {
        match (
            event.kind.as_str(),
            event.item.and_then(|item| item.kind).as_deref(),
        ) {
            ("user_message", _) | ("item_completed", Some("UserMessage")) => {
                self.prompts_shown += 1
            }
            ("thread_rolled_back", _) => {
                for undone in [&mut self.undone, &mut self.recent.undone] {
                    *undone = undone.saturating_add(event.num_turns.unwrap_or(1));
                }
            }
            _ => {}
        }
    }
}

impl Item<'_> {
    fn is_well_formed(&self) -> bool {
        let is_call = self.call_id.is_some() && self.name.is_some();
        match &*self.kind {
            _ if !self
                .passthrough
                .is_none_or(bookkeeping::passthrough_is_sound) =>
            {
                false
            }
            "message" => {
                let parts = self.content.and_then(parse::<Vec<ContentPart>>);
                self.role.is_some()
                    && self
                        .phase
                        .as_deref()
                        .is_none_or(|phase| PHASES.contains(&phase))
                    && parts.is_some_and(|parts| parts.iter().all(ContentPart::is_known))
            }
            "function_call" => is_call && is_text(self.arguments),
            "custom_tool_call" => is_call && is_text(self.input),
            "function_call_output" | "custom_tool_call_output" => {
                // An output can have more kinds of part than a message.
                let is_sound = |part: &ContentPart| {
                    part.is_known() || (part.text.is_none() && !part.kind.ends_with("_text"))
                };
                let parts = self
                    .output
                    .filter(|output| output.get().starts_with('['))
                    .map(parse::<Vec<ContentPart>>);
                parts.map_or(
                    self.output
                        .is_some_and(|it| it.get().starts_with(['"', '{'])),
                    |parts| parts.is_some_and(|it| it.iter().all(is_sound)),
                )
            }
            // New kinds of item pass, but only a message is the user's or the model's.
            _ => !matches!(self.role.as_deref(), Some("user" | "assistant")),
        }
    }
}

impl ContentPart<'_> {
    fn is_known(&self) -> bool {
        match &*self.kind {
            "input_text" | "output_text" => is_text(self.text),
            kind => matches!(kind, "input_image" | "input_audio"),
        }
    }
}

/// The kind of record that this payload belongs in, if it is meant for the model. Bookkeeping can
/// name a call or a role too, so only the whole shape of a message, call, output or compaction counts.
pub(super) fn intended_kind(payload: &RawValue) -> Option<&'static str> {
    if parse::<Tagged>(payload)?.replacement_history.is_some() {
        return Some("compacted");
    }
    let item: Item = parse(payload)?;
    (CONVERSATION_ITEMS.contains(&&*item.kind) && item.is_well_formed()).then_some("response_item")
}

fn parse<'a, T: Deserialize<'a>>(json: &'a RawValue) -> Option<T> {
    serde_json::from_str(json.get()).ok()
}

fn is_text(json: Option<&RawValue>) -> bool {
    json.is_some_and(|json| json.get().starts_with('"'))
}
