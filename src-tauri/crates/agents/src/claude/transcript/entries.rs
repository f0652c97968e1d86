//! Records as a person reads them. The same shapes come on the wire and from the disk.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use smoor_core::Message;
use smoor_core::conversation::{Detail, Entry, RESULT_CHARACTERS, Role, clip};

use super::user_text::UserText;
use super::{Block, Kind, Record};
use crate::claude::tools;
use crate::common::markup::Element;

pub(crate) fn entry_id(uuid: &str, block: usize) -> String {
    format!("{uuid}:{block}")
}

pub(crate) fn entries(record: &Record) -> Vec<Entry> {
    entries_by(record, &|block, speaker| {
        of_block(block, speaker).map(|(role, text)| (role, text, None))
    })
}

type Reading<'a> = &'a dyn Fn(&Block, Role) -> Option<(Role, String, Option<Detail>)>;

pub(super) fn entries_by(record: &Record, read: Reading) -> Vec<Entry> {
    let Some(uuid) = record.uuid.as_deref() else {
        return Vec::new();
    };
    let at = record
        .timestamp
        .as_deref()
        .and_then(|time| time.parse().ok());
    if record.is_compact_boundary() {
        let text = "The conversation was compacted".to_owned();
        return vec![Entry {
            at,
            ..Entry::new(entry_id(uuid, 0), Role::Notice, text)
        }];
    }
    if let Some(queued) = QueuedPrompt::of(record) {
        let blocks = Block::list(queued.prompt).unwrap_or_default();
        return of_blocks(
            queued.source_uuid.as_deref().unwrap_or(uuid),
            &blocks,
            Role::User,
            at,
            read,
        );
    }
    let shown = record.is_message() && !record.is_meta() && !record.is_compact_summary();
    let Some(message) = record.message().filter(|_| shown) else {
        return Vec::new();
    };
    let speaker = match record.kind {
        Kind::User => Role::User,
        _ if message.is_synthetic() => Role::Notice,
        _ => Role::Assistant,
    };
    of_blocks(
        uuid,
        &message.content.unwrap_or_default(),
        speaker,
        at,
        read,
    )
}

fn of_blocks(
    uuid: &str,
    blocks: &[Block],
    speaker: Role,
    at: Option<Timestamp>,
    read: Reading,
) -> Vec<Entry> {
    let entry = |(index, block)| {
        let (role, text, detail) = read(block, speaker)?;
        (!text.trim().is_empty() || detail.is_some()).then(|| Entry {
            at,
            detail,
            ..Entry::new(entry_id(uuid, index), role, text)
        })
    };
    blocks.iter().enumerate().filter_map(entry).collect()
}

pub(super) fn of_block(block: &Block, speaker: Role) -> Option<(Role, String)> {
    match block.kind.as_str() {
        "text" if speaker == Role::User => match UserText::of(&block.text()?) {
            UserText::Prompt(text) | UserText::LocalCommand(text) => Some((Role::User, text)),
            UserText::Notice(text) => Some((Role::Notice, clip(&text, RESULT_CHARACTERS))),
            UserText::Hidden => None,
        },
        "text" => Some((speaker, block.text()?)),
        "image" => Some((speaker, Message::IMAGE_LABEL.to_owned())),
        "tool_use" => {
            let input: Value = serde_json::from_str(block.input?.get()).ok()?;
            Some((
                Role::ToolCall,
                tools::summary(block.name.as_deref()?, &input),
            ))
        }
        "tool_result" => Some((
            Role::ToolResult,
            clip(&result_text(block), RESULT_CHARACTERS),
        )),
        _ => None,
    }
}

/// The text of a tool result, without the tags that Claude Code adds for the model.
pub(super) fn result_text(block: &Block) -> String {
    let text = block.result_text();
    match Element::leading(&text) {
        Some(Element {
            name: "tool_use_error",
            content,
            rest: "",
        }) => content.to_owned(),
        _ => text,
    }
}

/// A message sent in mid-turn is recorded as an attachment.
#[derive(Deserialize)]
struct QueuedPrompt<'a> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(borrow)]
    prompt: &'a RawValue,
    source_uuid: Option<String>,
}

impl<'a> QueuedPrompt<'a> {
    fn of(record: &Record<'a>) -> Option<Self> {
        serde_json::from_str(record.attachment?.get())
            .ok()
            .filter(|queued: &Self| queued.kind == "queued_command")
    }
}
