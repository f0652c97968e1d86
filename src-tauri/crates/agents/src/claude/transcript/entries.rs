//! Turns records into conversation entries. A hosted process sends its messages in the same shape
//! as it writes them, so the codec uses this too, and an entry has the same id either way.

use serde::Deserialize;
use serde_json::value::RawValue;
use smoor_core::Message;
use smoor_core::conversation::{Detail, Entry, RESULT_CHARACTERS, Role, clip};

use super::user_text::UserText;
use super::{Block, Record, RecordType};
use crate::claude::tools;

/// What one entry of the conversation view shows: everything but its id and its time.
pub(super) struct EntryContent {
    pub role: Role,
    pub text: String,
    pub detail: Option<Detail>,
}

/// A message that the user sent during a turn, which Claude Code records as an attachment.
#[derive(Deserialize)]
struct QueuedPrompt<'a> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(borrow)]
    prompt: &'a RawValue,
    /// The uuid under which the message was sent.
    source_uuid: Option<String>,
}

impl EntryContent {
    pub(super) fn new(role: Role, text: String) -> Self {
        Self {
            role,
            text,
            detail: None,
        }
    }

    /// The entry for block number `block` of a record, or `None` if it would show nothing.
    pub(super) fn into_entry(self, record: &Record, uuid: &str, block: usize) -> Option<Entry> {
        let has_content = !self.text.trim().is_empty() || self.detail.is_some();
        has_content.then(|| Entry {
            at: record.time(),
            detail: self.detail,
            ..Entry::new(entry_id(uuid, block), self.role, self.text)
        })
    }
}

impl<'a> QueuedPrompt<'a> {
    fn parse(record: &Record<'a>) -> Option<Self> {
        let attachment: Self = serde_json::from_str(record.attachment?.get()).ok()?;
        (attachment.kind == "queued_command").then_some(attachment)
    }
}

/// The id of the entry for one content block of the record with this uuid.
pub(crate) fn entry_id(uuid: &str, block: usize) -> String {
    format!("{uuid}:{block}")
}

/// Returns the conversation entries for a transcript record, as plain text.
pub(crate) fn entries(record: &Record) -> Vec<Entry> {
    entries_with(record, plain_content)
}

/// Returns the conversation entries for a transcript record. `content_of` is given each content
/// block and the role of the record's author, and decides what the block's entry shows.
pub(super) fn entries_with(
    record: &Record,
    content_of: impl Fn(&Block, Role) -> Option<EntryContent>,
) -> Vec<Entry> {
    let Some(uuid) = record.uuid.as_deref() else {
        return Vec::new();
    };
    if record.is_compact_boundary() {
        let notice = EntryContent::new(Role::Notice, "The conversation was compacted".to_owned());
        return notice.into_entry(record, uuid, 0).into_iter().collect();
    }
    let block_entries = |uuid: &str, blocks: Option<Vec<Block>>, author: Role| {
        let blocks = blocks.iter().flatten().enumerate();
        blocks
            .filter_map(|(index, block)| content_of(block, author)?.into_entry(record, uuid, index))
            .collect()
    };
    if let Some(queued) = QueuedPrompt::parse(record) {
        let uuid = queued.source_uuid.as_deref().unwrap_or(uuid);
        return block_entries(uuid, Block::parse_list(queued.prompt), Role::User);
    }
    if !record.is_message() || record.is_meta() || record.is_compact_summary() {
        return Vec::new();
    }
    let Some(message) = record.message() else {
        return Vec::new();
    };
    let author = match record.kind {
        RecordType::User => Role::User,
        _ if message.is_synthetic() => Role::Notice,
        _ => Role::Assistant,
    };
    block_entries(uuid, message.content, author)
}

/// A block as plain text, or `None` if the block is not shown as such.
pub(super) fn plain_content(block: &Block, author: Role) -> Option<EntryContent> {
    let (role, text) = match block.kind.as_str() {
        "text" if author == Role::User => match UserText::classify(&block.text()?) {
            UserText::Prompt(text) | UserText::LocalCommand(text) => (Role::User, text),
            UserText::Notice(text) => (Role::Notice, clip(&text, RESULT_CHARACTERS)),
            UserText::Hidden => return None,
        },
        "text" => (author, block.text()?),
        "image" => (author, Message::IMAGE_LABEL.to_owned()),
        "tool_use" => {
            let summary = tools::summary(block.name.as_deref()?, &block.parsed_input()?);
            (Role::ToolCall, summary)
        }
        "tool_result" => {
            let text = clip(&block.result_text(), RESULT_CHARACTERS);
            (Role::ToolResult, text)
        }
        _ => return None,
    };
    Some(EntryContent::new(role, text))
}
