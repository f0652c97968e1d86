//! One line of a transcript. Large values stay unparsed until they are needed. Field names are
//! Claude Code's own, except where they are renamed.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::user_text::UserText;
use crate::common::json::lenient;
use crate::common::markup::Element;

/// The model name on *synthetic* messages, which Claude Code writes in the model's name. An API
/// error is an example.
pub(crate) const SYNTHETIC_MODEL: &str = "<synthetic>";

/// The `type` field of a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum RecordType {
    User,
    Assistant,
    System,
    /// Context that Claude Code adds to the conversation, such as a hook's output.
    Attachment,
    /// A subagent's or a tool's progress. It is not sent to the model.
    Progress,
    Summary,
    /// A pointer to the record that a resume should continue from.
    LastPrompt,
    CustomTitle,
    AiTitle,
    /// The report that Smoor adds to a repaired copy. Claude Code ignores this record.
    SmoorRepair,
    #[serde(other)]
    Other,
}

/// A record of any type. Each type uses only some of the fields.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record<'a> {
    #[serde(rename = "type")]
    pub kind: RecordType,
    pub subtype: Option<String>,
    pub uuid: Option<String>,
    pub parent_uuid: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    pub timestamp: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    pub version: Option<String>,

    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    /// Whether Claude Code wrote the message in the user's name. A hosted process reports this
    /// field where a transcript has `isMeta`.
    is_synthetic: Option<bool>,
    is_compact_summary: Option<bool>,
    pub compact_metadata: Option<CompactionMetadata>,

    #[serde(borrow)]
    message: Option<&'a RawValue>,
    #[serde(borrow)]
    pub attachment: Option<&'a RawValue>,
    /// A tool's structured result, which has more detail than the text that the model gets.
    #[serde(borrow, alias = "tool_use_result")]
    pub tool_use_result: Option<&'a RawValue>,

    pub leaf_uuid: Option<String>,
    pub explicit: Option<bool>,
    /// The sentences of Smoor's report in a repaired copy of a transcript. The serialized name is
    /// the one that existing copies use.
    #[serde(default, rename = "account", deserialize_with = "lenient")]
    pub repair_report: Option<Vec<String>>,
}

/// The messages that a compaction kept. Claude Code records them as a list of uuids, as a first and
/// a last uuid, or as both.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CompactionMetadata {
    pub preserved_messages: Option<PreservedList>,
    pub preserved_segment: Option<PreservedSegment>,
}

/// The uuid of each message that a compaction kept.
#[derive(Debug, Deserialize)]
pub(crate) struct PreservedList {
    #[serde(default)]
    pub uuids: Vec<String>,
}

/// The first and the last of the consecutive messages that a compaction kept.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PreservedSegment {
    pub head_uuid: Option<String>,
    pub tail_uuid: Option<String>,
}

/// The `message` field of a user or assistant record.
#[derive(Deserialize)]
pub(crate) struct RecordMessage<Content> {
    pub id: Option<String>,
    pub role: Option<RecordType>,
    model: Option<String>,
    /// The content, or `None` if it is neither text nor a list of blocks.
    pub content: Option<Content>,
    /// Whether the content is the empty string.
    #[serde(skip)]
    pub is_empty_text: bool,
}

/// One block of a message's content, such as text, an image, a tool call or a tool result.
#[derive(Default, Deserialize)]
pub(crate) struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    pub id: Option<String>,
    pub name: Option<String>,
    #[serde(borrow)]
    pub input: Option<&'a RawValue>,
    pub tool_use_id: Option<String>,
    #[serde(borrow)]
    thinking: Option<&'a RawValue>,
    #[serde(borrow)]
    source: Option<&'a RawValue>,
    #[serde(borrow)]
    is_error: Option<&'a RawValue>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

impl RecordType {
    pub(crate) fn is_message(self) -> bool {
        matches!(self, Self::User | Self::Assistant)
    }
}

impl<'a> Record<'a> {
    pub(crate) fn parse(line: &'a str) -> Option<Self> {
        // Serde would also fill a struct from an array.
        if !line.trim_start().starts_with('{') {
            return None;
        }
        serde_json::from_str(line).ok()
    }

    pub(crate) fn time(&self) -> Option<Timestamp> {
        self.timestamp.as_deref()?.parse().ok()
    }

    pub(crate) fn is_message(&self) -> bool {
        self.kind.is_message()
    }

    /// Whether the record has a `message` field, whatever the record's type.
    pub(crate) fn has_message(&self) -> bool {
        self.message.is_some()
    }

    /// Whether the record belongs to a subagent.
    pub(crate) fn is_sidechain(&self) -> bool {
        self.is_sidechain == Some(true)
    }

    /// Whether Claude Code wrote this message for the model, in the user's name.
    pub(crate) fn is_meta(&self) -> bool {
        self.is_meta.or(self.is_synthetic) == Some(true)
    }

    pub(crate) fn is_compact_summary(&self) -> bool {
        self.is_compact_summary == Some(true)
    }

    pub(crate) fn is_compact_boundary(&self) -> bool {
        self.subtype.as_deref() == Some("compact_boundary")
    }

    /// Parses the record's message. Content that is a plain string becomes one text block.
    pub(crate) fn message(&self) -> Option<RecordMessage<Vec<Block<'a>>>> {
        let json = self.message?.get();
        // Nearly all of a transcript's bytes are in lists of blocks. Trying that form first reads
        // those bytes only once.
        if let Ok(message) = serde_json::from_str(json) {
            return Some(message);
        }
        let message: RecordMessage<&RawValue> = serde_json::from_str(json).ok()?;
        Some(RecordMessage {
            id: message.id,
            role: message.role,
            model: message.model,
            content: message.content.and_then(Block::parse_list),
            is_empty_text: message.content.is_some_and(|text| text.get() == r#""""#),
        })
    }
}

impl<Content> RecordMessage<Content> {
    /// Whether Claude Code wrote this message in the model's name.
    pub(crate) fn is_synthetic(&self) -> bool {
        self.model.as_deref() == Some(SYNTHETIC_MODEL)
    }
}

impl<'a> Block<'a> {
    /// Parses a message's content. A plain string counts as one text block.
    pub(crate) fn parse_list(content: &'a RawValue) -> Option<Vec<Self>> {
        if content.get().starts_with('"') {
            return Some(vec![Self {
                kind: "text".to_owned(),
                text: Some(content),
                ..Self::default()
            }]);
        }
        serde_json::from_str(content.get()).ok()
    }

    /// Whether the block has the fields that its type needs. A block of an unknown type counts as
    /// well formed, because new types appear often.
    pub(crate) fn is_well_formed(&self) -> bool {
        match self.kind.as_str() {
            "text" => self.text.is_some_and(|text| text.get().starts_with('"')),
            _ => true,
        }
    }

    pub(crate) fn text(&self) -> Option<String> {
        serde_json::from_str(self.text?.get()).ok()
    }

    /// Whether this block of a user message is a report by Claude Code, such as an interrupt or a
    /// command's output.
    pub(crate) fn is_notice(&self) -> bool {
        self.text()
            .is_some_and(|text| matches!(UserText::classify(&text), UserText::Notice(_)))
    }

    pub(crate) fn thinking(&self) -> Option<String> {
        serde_json::from_str(self.thinking?.get()).ok()
    }

    pub(crate) fn is_error(&self) -> bool {
        self.is_error.is_some_and(|flag| flag.get() == "true")
    }

    /// The input of a tool call.
    pub(crate) fn parsed_input(&self) -> Option<Value> {
        serde_json::from_str(self.input?.get()).ok()
    }

    /// An embedded image as a `data:` URL. An image that is only referred to by its address gives
    /// `None`, and is never fetched.
    pub(crate) fn image_url(&self) -> Option<String> {
        if self.kind != "image" {
            return None;
        }
        let source: Value = serde_json::from_str(self.source?.get()).ok()?;
        let media_type = source["media_type"].as_str()?;
        let data = source["data"].as_str()?;
        Some(format!("data:{media_type};base64,{data}"))
    }

    /// The blocks inside a tool result.
    pub(crate) fn result_blocks(&self) -> Vec<Self> {
        self.content.and_then(Self::parse_list).unwrap_or_default()
    }

    /// The text of a tool result, without the tags that Claude Code puts around an error.
    pub(crate) fn result_text(&self) -> String {
        let texts: Vec<String> = self.result_blocks().iter().filter_map(Self::text).collect();
        let text = texts.join("\n");
        match Element::leading(&text) {
            Some(Element {
                name: "tool_use_error",
                content,
                rest: "",
            }) => content.to_owned(),
            _ => text,
        }
    }
}
