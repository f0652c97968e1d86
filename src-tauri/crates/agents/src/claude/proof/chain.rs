//! The tree of a transcript: which record follows which.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::ops::{Index, Range};
use std::rc::Rc;

use memchr::{memchr, memmem};
use serde::Deserialize;
use serde::de::IgnoredAny;
use uuid::Uuid;

use super::link::Link;
use super::scheduled::ScheduleLog;
use crate::claude::transcript::{Record, RecordType};
use crate::common::json;
use crate::common::lines::{Line, Lines};

/// The uuid that marks a rewind. Claude Code writes a `last-prompt` record with this uuid after a
/// message that the user typed after a rewind.
const REWIND_MARK: &str = "00000000-0000-0000-0000-000000000000";

/// The index of a transcript record ([`Link`]) in the tree of records ([`Chain`]). Records are
/// numbered in the order in which they first appear in the transcript.
pub(super) type LinkId = usize;

/// The tree of a transcript's records, each of which links to its parent, with the few other facts
/// about the file that the proof needs.
#[derive(Default)]
pub(super) struct Chain {
    links: Vec<Link>,
    by_uuid: HashMap<Rc<str>, LinkId>,
    /// The uuids of the records that have an unknown type and no message. Such records are not part
    /// of the conversation's tree.
    metadata_uuids: HashSet<String>,
    unreadable_lines: Vec<UnreadableLine>,
    leaf_pointer: Option<LeafPointer>,
    scheduled_prompts: ScheduleLog,
    repair_report: Vec<String>,
    first_record_type: Option<RecordType>,
    /// The last record in the file that could be the conversation's end.
    last_written: Option<LinkId>,
    /// The last record in the file that could be the conversation's end, not counting records that
    /// only repeat an earlier line.
    last_new: Option<LinkId>,
}

/// A line that could not be parsed as a record, and what can still be told from its bytes.
pub(super) struct UnreadableLine {
    pub number: u64,
    /// Whether the line was skipped for being longer than
    /// [`MAX_LINE_BYTES`](crate::MAX_LINE_BYTES).
    pub is_too_long: bool,
    pub may_be_link: bool,
    /// The id of a tool call, if the unreadable line appears to hold that call's result.
    pub answered_call: Option<String>,
}

/// A `last-prompt` record, with which Claude Code marks the record that a resume continues from.
pub(super) struct LeafPointer {
    pub line: u64,
    /// The uuid of the record that a resume continues from.
    pub leaf: String,
    /// Whether Claude Code resumes from the marked record even if the conversation has continued
    /// since.
    pub is_explicit: bool,
}

impl Chain {
    pub(super) fn read(input: &mut dyn Read) -> io::Result<Self> {
        let mut chain = Self::default();
        let mut lines = Lines::new(input);
        while let Some(line) = lines.next()? {
            match Record::parse(&json::sanitize(line.bytes)) {
                Some(record) => chain.add_record(record, line.number),
                None if is_unknown_metadata(line.bytes) => {}
                None => chain.unreadable_lines.push(UnreadableLine::new(&line)),
            }
        }
        Ok(chain)
    }

    /// Builds the tree of records for a repair, from the records that could be recovered. The
    /// records are numbered from 1 as if each were a line, and a message that has lost its uuid
    /// gets a new uuid.
    pub(super) fn from_salvaged<'a>(records: impl Iterator<Item = &'a str>) -> Self {
        let mut chain = Self::default();
        for (text, number) in records.zip(1..) {
            let Some(mut record) = Record::parse(text) else {
                continue;
            };
            if record.is_message() && record.uuid.is_none() {
                record.uuid = Some(Uuid::new_v4().to_string());
            }
            chain.add_record(record, number);
        }
        chain
    }

    /// Returns the ids of all records in the transcript's tree, in the order of the file.
    pub(super) fn ids(&self) -> Range<LinkId> {
        0..self.links.len()
    }

    /// The messages of the main conversation, in the order of the file.
    pub(super) fn messages(&self) -> impl Iterator<Item = LinkId> {
        self.ids()
            .filter(|&link| self[link].is_message() && !self[link].is_sidechain)
    }

    pub(super) fn find(&self, uuid: &str) -> Option<LinkId> {
        self.by_uuid.get(uuid).copied()
    }

    pub(super) fn parent_of(&self, link: LinkId) -> Option<LinkId> {
        self.find(self[link].parent.as_ref()?)
    }

    /// Returns a record followed by its parent and each further ancestor. The list ends at a record
    /// without a parent, at a compaction, at a record whose parent is missing, or before a record
    /// would repeat.
    pub(super) fn ancestry(&self, link: LinkId) -> Vec<LinkId> {
        let mut is_visited = vec![false; self.links.len()];
        let mut ancestry = Vec::new();
        let mut next = Some(link);
        while let Some(link) = next.filter(|&link| !is_visited[link]) {
            is_visited[link] = true;
            ancestry.push(link);
            next = self.parent_of(link).filter(|_| !self[link].is_compaction());
        }
        ancestry
    }

    /// Returns the record that a resume continues from if the transcript marks none. That is the
    /// last record written, unless it only repeats an ancestor of the newest record.
    pub(super) fn natural_end(&self) -> Option<LinkId> {
        let last_written = self.last_written?;
        match self.last_new {
            Some(last_new) if self.ancestry(last_new).contains(&last_written) => Some(last_new),
            _ => Some(last_written),
        }
    }

    /// Returns the line number of the newest record that could be the conversation's end, or 0 if
    /// there is none.
    pub(super) fn last_link_line(&self) -> u64 {
        self.last_new.map_or(0, |link| self[link].line)
    }

    /// Returns the transcript's last mark of where to resume, unless a rewind or a compaction has
    /// cancelled the mark.
    pub(super) fn leaf_pointer(&self) -> Option<&LeafPointer> {
        self.leaf_pointer.as_ref()
    }

    pub(super) fn unreadable_lines(&self) -> &[UnreadableLine] {
        &self.unreadable_lines
    }

    pub(super) fn scheduled_prompts(&self) -> &ScheduleLog {
        &self.scheduled_prompts
    }

    /// Returns the report of what a repair could not save, if the transcript is a repaired copy
    /// that has had no reply since.
    pub(super) fn repair_report(&self) -> &[String] {
        &self.repair_report
    }

    /// Whether the first record is a summary. Old versions began a continued session that way.
    pub(super) fn opens_with_summary(&self) -> bool {
        self.first_record_type == Some(RecordType::Summary)
    }

    /// Gives a record another parent in the transcript's tree, for a repair.
    pub(super) fn set_parent(&mut self, link: LinkId, parent: Option<LinkId>) {
        self.links[link].parent = parent.map(|parent| self[parent].uuid.clone());
    }

    /// Turns the record that marks a compaction into an ordinary record, so that a repaired copy
    /// resumes the history from before the compaction.
    pub(super) fn undo_compaction(&mut self, boundary: LinkId) {
        self.links[boundary].compaction = None;
    }

    fn add_record(&mut self, mut record: Record, line: u64) {
        self.first_record_type.get_or_insert(record.kind);
        match (record.kind, record.uuid.take()) {
            (RecordType::LastPrompt, _) => self.add_leaf_pointer(record, line),
            (
                RecordType::User
                | RecordType::Assistant
                | RecordType::System
                | RecordType::Attachment
                | RecordType::Progress,
                Some(uuid),
            ) => self.add_link(record, uuid, line),
            (RecordType::SmoorRepair, _) => {
                self.repair_report = record.repair_report.unwrap_or_default();
            }
            (RecordType::Other, Some(uuid)) if !record.has_message() => {
                self.metadata_uuids.insert(uuid);
            }
            _ => {}
        }
    }

    fn add_leaf_pointer(&mut self, record: Record, line: u64) {
        let Some(leaf) = record.leaf_uuid else {
            return;
        };
        if leaf == REWIND_MARK {
            self.leaf_pointer = None;
            if let Some(prompt) = self.last_new {
                self.links[prompt].follows_rewind = true;
            }
        } else if self.metadata_uuids.contains(&leaf) {
            // Claude Code ignores a pointer to a record that is not a link.
            self.leaf_pointer = None;
        } else if !leaf.is_empty() {
            self.leaf_pointer = Some(LeafPointer {
                line,
                leaf,
                is_explicit: record.explicit == Some(true),
            });
        }
    }

    fn add_link(&mut self, record: Record, uuid: String, line: u64) {
        if record.kind == RecordType::Assistant {
            self.repair_report.clear();
        }
        let earlier_copy = self.find(&uuid);
        let id = earlier_copy.unwrap_or(self.links.len());
        let message = record.message().filter(|_| record.is_message());
        let blocks = message
            .as_ref()
            .and_then(|message| message.content.as_deref());
        self.scheduled_prompts
            .add(id, &record, blocks.unwrap_or_default());
        let parent = record.parent_uuid.as_deref().map(|uuid| self.intern(uuid));
        let link = Link::new(record, message.as_ref(), uuid.into(), parent, line);

        let can_be_end = !link.is_sidechain && link.kind != RecordType::Progress;
        if can_be_end {
            self.last_written = Some(id);
            if earlier_copy.is_none() {
                self.last_new = Some(id);
            }
            if link.is_compaction() {
                self.leaf_pointer = None;
            }
        }
        if earlier_copy.is_some() {
            self.links[id].replace_with(link);
        } else {
            self.by_uuid.insert(link.uuid.clone(), id);
            self.links.push(link);
        }
    }

    /// Returns a shared copy of a uuid if a record already has that uuid, which saves memory, and
    /// otherwise a new copy.
    fn intern(&self, uuid: &str) -> Rc<str> {
        match self.by_uuid.get_key_value(uuid) {
            Some((known, _)) => known.clone(),
            None => uuid.into(),
        }
    }
}

impl Index<LinkId> for Chain {
    type Output = Link;

    fn index(&self, link: LinkId) -> &Link {
        &self.links[link]
    }
}

impl UnreadableLine {
    fn new(line: &Line) -> Self {
        let is_too_long = line.bytes.is_empty();
        let has_parent_key = memmem::find(line.bytes, br#""parentUuid""#).is_some();
        Self {
            number: line.number,
            is_too_long,
            may_be_link: is_too_long || has_parent_key,
            answered_call: find_answered_call(line.bytes).map(str::to_owned),
        }
    }
}

/// Finds the value of `tool_use_id` in a line that is not valid JSON.
fn find_answered_call(line: &[u8]) -> Option<&str> {
    const KEY: &[u8] = br#""tool_use_id":""#;
    let value = &line[memmem::find(line, KEY)? + KEY.len()..];
    str::from_utf8(&value[..memchr(b'"', value)?]).ok()
}

/// Whether a line is a record with an unknown type and no message. Such a record is harmless even
/// if its other fields have types that [`Record`] does not accept.
fn is_unknown_metadata(line: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct TypeAndMessage {
        #[serde(rename = "type")]
        kind: RecordType,
        message: Option<IgnoredAny>,
    }
    json::parse_object::<TypeAndMessage>(line, &mut String::new())
        .is_some_and(|record| record.kind == RecordType::Other && record.message.is_none())
}
