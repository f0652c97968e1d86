//! What the proof keeps of each record in a transcript's tree: its place and its shape, but no
//! text.

use std::rc::Rc;

use crate::claude::transcript::{Block, CompactionMetadata, Record, RecordMessage, RecordType};

/// The first version of Claude Code that marks a rewind in the transcript.
const FIRST_VERSION_TO_MARK_REWINDS: [u32; 3] = [2, 1, 358];

/// A record that has a place in the transcript's tree, by linking to its parent. These make up most
/// of a proof's memory, so the type is kept small.
pub(super) struct Link {
    pub uuid: Rc<str>,
    pub parent: Option<Rc<str>>,
    /// The number of the line on which the record first appears.
    pub line: u64,
    /// The number of the line on which the record last appears. A record can be written again.
    pub latest_line: u64,
    pub kind: RecordType,
    /// The timestamp as written. Timestamps are only compared, which works on the text.
    pub time: Box<str>,
    /// Whether the record belongs to a subagent.
    pub is_sidechain: bool,
    /// Whether Claude Code wrote this message for the model, in the user's name.
    pub is_meta: bool,
    /// Whether this message is the summary that a compaction made.
    pub is_summary: bool,
    /// The earlier messages that a compaction kept, if this is the record that marks a compaction,
    /// just before its summary.
    pub compaction: Option<Box<CompactionMetadata>>,
    /// Whether this record is a message that the user typed after rewinding the conversation.
    pub follows_rewind: bool,
    /// Whether the record was written by a version of Claude Code that did not yet mark rewinds in
    /// the transcript.
    pub predates_rewind_marks: bool,
    /// The facts about the record's message, if the record is a well-formed message.
    content: Option<MessageShape>,
}

/// The facts about a message's content that the proof needs.
struct MessageShape {
    /// The id of the model response. A response with several blocks spans several records.
    reply_id: Box<str>,
    is_synthetic: bool,
    /// Whether Claude Code wrote this user message to report something, such as an interrupt.
    is_notice: bool,
    has_text: bool,
    /// The ids of the tool calls that the message makes.
    calls: Box<[String]>,
    /// The ids of the tool calls that the message answers.
    results: Box<[String]>,
}

impl Link {
    /// Extracts what the proof needs from a transcript record. `message` is the record's parsed
    /// message, if the record is a user's or the assistant's.
    pub(super) fn new(
        record: Record,
        message: Option<&RecordMessage<Vec<Block>>>,
        uuid: Rc<str>,
        parent: Option<Rc<str>>,
        line: u64,
    ) -> Self {
        Self {
            content: message.and_then(|message| MessageShape::new(message, record.kind, &uuid)),
            uuid,
            parent,
            line,
            latest_line: line,
            kind: record.kind,
            is_sidechain: record.is_sidechain(),
            is_meta: record.is_meta(),
            is_summary: record.is_compact_summary(),
            follows_rewind: false,
            predates_rewind_marks: record.version.as_deref().is_some_and(predates_rewind_marks),
            compaction: record
                .is_compact_boundary()
                .then(|| record.compact_metadata.unwrap_or_default().into()),
            time: record.timestamp.unwrap_or_default().into(),
        }
    }

    /// Takes the content of a later copy of the same record, but keeps the first copy's place in
    /// the file.
    pub(super) fn replace_with(&mut self, later_copy: Self) {
        *self = Self {
            line: self.line,
            follows_rewind: self.follows_rewind,
            ..later_copy
        };
    }

    pub(super) fn is_message(&self) -> bool {
        self.kind.is_message()
    }

    pub(super) fn is_well_formed_message(&self) -> bool {
        self.content.is_some()
    }

    pub(super) fn is_compaction(&self) -> bool {
        self.compaction.is_some()
    }

    /// Whether this is a user message other than a tool result.
    pub(super) fn is_prompt(&self) -> bool {
        self.kind == RecordType::User && self.results().is_empty()
    }

    /// Whether this is a message from the user, rather than one that Claude Code wrote in their
    /// name.
    pub(super) fn begins_turn(&self) -> bool {
        let is_notice = self.content.as_ref().is_some_and(|shape| shape.is_notice);
        self.is_prompt() && !self.is_meta && !is_notice
    }

    /// The id of the response that this record is part of, if it is an assistant message.
    pub(super) fn reply_id(&self) -> Option<&str> {
        Some(&self.assistant_content()?.reply_id)
    }

    /// Whether the model wrote this message, rather than Claude Code in the model's name.
    pub(super) fn is_from_model(&self) -> bool {
        self.assistant_content()
            .is_some_and(|content| !content.is_synthetic)
    }

    pub(super) fn has_text(&self) -> bool {
        self.content
            .as_ref()
            .is_some_and(|content| content.has_text)
    }

    /// The ids of the tool calls that this message makes.
    pub(super) fn calls(&self) -> &[String] {
        self.content.as_ref().map_or(&[], |content| &content.calls)
    }

    /// The ids of the tool calls that this message answers.
    pub(super) fn results(&self) -> &[String] {
        self.content
            .as_ref()
            .map_or(&[], |content| &content.results)
    }

    fn assistant_content(&self) -> Option<&MessageShape> {
        let is_assistant = self.kind == RecordType::Assistant;
        self.content.as_ref().filter(|_| is_assistant)
    }
}

impl MessageShape {
    /// Extracts the facts that the proof needs from a message. Returns `None` if the message is
    /// malformed.
    fn new(message: &RecordMessage<Vec<Block>>, kind: RecordType, uuid: &str) -> Option<Self> {
        let blocks = message.content.as_deref()?;
        let is_empty_reply =
            kind == RecordType::Assistant && (blocks.is_empty() || message.is_empty_text);
        if message.role != Some(kind) || is_empty_reply || !blocks.iter().all(Block::is_well_formed)
        {
            return None;
        }
        let blocks_of = |kind| blocks.iter().filter(move |block| block.kind == kind);
        Some(Self {
            reply_id: message.id.as_deref().unwrap_or(uuid).into(),
            is_synthetic: message.is_synthetic(),
            is_notice: kind == RecordType::User && blocks.first().is_some_and(Block::is_notice),
            has_text: blocks_of("text").next().is_some(),
            calls: blocks_of("tool_use")
                .map(|call| call.id.clone().unwrap_or_default())
                .collect(),
            results: blocks_of("tool_result")
                .map(|result| result.tool_use_id.clone().unwrap_or_default())
                .collect(),
        })
    }
}

fn predates_rewind_marks(version: &str) -> bool {
    let numbers = version
        .split(|character: char| !character.is_ascii_digit())
        .filter_map(|number| number.parse::<u32>().ok());
    numbers.take(3).lt(FIRST_VERSION_TO_MARK_REWINDS)
}
