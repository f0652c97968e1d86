//! The shape of a transcript, without its text: which record follows which.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::ops::Index;
use std::rc::Rc;

use memchr::{memchr, memmem};
use serde::Deserialize;
use serde::de::IgnoredAny;
use uuid::Uuid;

use super::timers::Timers;
use crate::claude::transcript::{Block, Compaction, Kind, Message, Record};
use crate::common::json;
use crate::common::lines::{Line, Lines};

/// A leaf pointer of all zeros follows a prompt that was typed after a rewind.
const REWIND_MARK: &str = "00000000-0000-0000-0000-000000000000";
const MARKS_REWINDS_SINCE: [u32; 3] = [2, 1, 358];

/// A link's place in its [`Chain`]. Links are in the order of their first lines.
pub(super) type LinkId = usize;

#[derive(Default)]
pub(super) struct Chain {
    pub links: Vec<Link>,
    by_uuid: HashMap<Rc<str>, LinkId>,
    /// The uuids of records of unknown kinds that hold no message.
    bookkeeping: HashSet<String>,
    pub unreadable: Vec<Unreadable>,
    pub pointer: Option<Pointer>,
    pub timers: Timers,
    /// If this is a repaired copy that has had no turn since, what the repair could not save.
    pub repair_account: Vec<String>,
    first_kind: Option<Kind>,
    /// The last link that could be the end, not counting repeats of earlier lines.
    pub last_new: Option<LinkId>,
    last_written: Option<LinkId>,
}

/// A record that can be part of the chain. A proof's memory is mostly these, so they are kept small.
pub(super) struct Link {
    pub uuid: Rc<str>,
    /// Where it was first written, and where last.
    pub line: u64,
    pub latest_line: u64,
    pub kind: Kind,
    pub parent: Option<Rc<str>>,
    pub time: Box<str>,
    pub is_sidechain: bool,
    pub is_meta: bool,
    pub is_summary: bool,
    /// Set on the boundary of a compaction.
    pub compaction: Option<Box<Compaction>>,
    pub follows_rewind: bool,
    pub predates_rewind_marks: bool,
    /// `None` unless it is a well-formed message.
    pub content: Option<Content>,
}

pub(super) struct Content {
    /// Shared by the lines of one reply.
    pub reply_id: Box<str>,
    pub is_synthetic: bool,
    pub has_text: bool,
    pub calls: Box<[String]>,
    pub results: Box<[String]>,
}

pub(super) struct Unreadable {
    pub number: u64,
    pub is_past_limit: bool,
    pub may_be_link: bool,
    /// The tool call whose result can be made out in it.
    pub answers: Option<String>,
}

/// The last `last-prompt` record, with which Claude Code marks where to resume.
pub(super) struct Pointer {
    pub line: u64,
    pub leaf: String,
    pub explicit: bool,
}

impl Chain {
    pub(super) fn read(input: &mut dyn Read) -> io::Result<Self> {
        let mut chain = Self::default();
        let mut lines = Lines::new(input);
        while let Some(line) = lines.next()? {
            match Record::parse(&json::sanitize(line.bytes)) {
                Some(record) => chain.add(record, line.number),
                None if is_bookkeeping(line.bytes) => {}
                None => chain.unreadable.push(Unreadable::of(&line)),
            }
        }
        Ok(chain)
    }

    /// Of records that can all be read, one a line. A message that has lost its uuid gets a new one.
    pub(super) fn of<'a>(records: impl Iterator<Item = &'a str>) -> Self {
        let mut chain = Self::default();
        for (mut record, line) in records
            .zip(1..)
            .filter_map(|(text, line)| Some((Record::parse(text)?, line)))
        {
            if record.is_message() {
                record
                    .uuid
                    .get_or_insert_with(|| Uuid::new_v4().to_string());
            }
            chain.add(record, line);
        }
        chain
    }

    pub(super) fn set_parent(&mut self, link: LinkId, parent: Option<LinkId>) {
        self.links[link].parent = parent.map(|parent| self[parent].uuid.clone());
    }

    pub(super) fn find(&self, uuid: &str) -> Option<LinkId> {
        self.by_uuid.get(uuid).copied()
    }

    pub(super) fn parent_of(&self, link: LinkId) -> Option<LinkId> {
        self.find(self[link].parent.as_ref()?)
    }

    /// `link`, its parent and so on, as far as a start, a compaction, a gap or a loop.
    pub(super) fn ancestry(&self, link: LinkId) -> Vec<LinkId> {
        let mut seen = vec![false; self.links.len()];
        let up = |&link: &LinkId| {
            self.parent_of(link)
                .filter(|_| self[link].compaction.is_none())
        };
        std::iter::successors(Some(link), up)
            .take_while(|&link| !std::mem::replace(&mut seen[link], true))
            .collect()
    }

    /// The messages of the main conversation, in the order of the file.
    pub(super) fn messages(&self) -> impl Iterator<Item = LinkId> {
        (0..self.links.len()).filter(|&link| self[link].is_message() && !self[link].is_sidechain)
    }

    /// The last link written. A repeat of one of its ancestors does not count.
    pub(super) fn natural_end(&self) -> Option<LinkId> {
        let written = self.last_written?;
        Some(
            self.last_new
                .filter(|&new| self.ancestry(new).contains(&written))
                .unwrap_or(written),
        )
    }

    /// Old versions began a continued session with summaries of the one before.
    pub(super) fn opens_with_summary(&self) -> bool {
        self.first_kind == Some(Kind::Summary)
    }

    fn add(&mut self, mut record: Record, line: u64) {
        self.first_kind.get_or_insert(record.kind);
        match (record.kind, record.leaf_uuid.take(), record.uuid.take()) {
            (Kind::LastPrompt, Some(leaf), _) if leaf == REWIND_MARK => {
                self.pointer = None;
                if let Some(last) = self.last_new {
                    self.links[last].follows_rewind = true;
                }
            }
            // Claude Code ignores a pointer to a record that is no link.
            (Kind::LastPrompt, Some(leaf), _) if self.bookkeeping.contains(&leaf) => {
                self.pointer = None
            }
            (Kind::LastPrompt, Some(leaf), _) if !leaf.is_empty() => {
                self.pointer = Some(Pointer {
                    line,
                    leaf,
                    explicit: record.explicit == Some(true),
                });
            }
            (
                Kind::User | Kind::Assistant | Kind::System | Kind::Attachment | Kind::Progress,
                _,
                Some(uuid),
            ) => {
                if record.kind == Kind::Assistant {
                    self.repair_account.clear();
                }
                let message = record.message().filter(|_| record.is_message());
                let blocks = message
                    .as_ref()
                    .and_then(|message| message.content.as_deref());
                let id = self.find(&uuid).unwrap_or(self.links.len());
                self.timers.add(id, &record, blocks.unwrap_or_default());
                let content = message.and_then(|message| Content::of(&message, record.kind, &uuid));
                let parent = record.parent_uuid.as_deref().map(|uuid| self.share(uuid));
                self.add_link(Link::of(record, uuid.into(), parent, content, line));
            }
            (Kind::SmoorRepair, ..) => self.repair_account = record.account.unwrap_or_default(),
            (Kind::Other, _, Some(uuid)) if !record.has_message() => {
                self.bookkeeping.insert(uuid);
            }
            _ => {}
        }
    }

    fn share(&self, uuid: &str) -> Rc<str> {
        self.by_uuid
            .get_key_value(uuid)
            .map_or_else(|| uuid.into(), |(known, _)| known.clone())
    }

    /// A repeated uuid keeps its first place and takes its last content.
    fn add_link(&mut self, link: Link) {
        let next = self.links.len();
        let id = *self.by_uuid.entry(link.uuid.clone()).or_insert(next);
        if !link.is_sidechain && link.kind != Kind::Progress {
            self.last_written = Some(id);
            self.last_new = if id == next { Some(id) } else { self.last_new };
            if link.compaction.is_some() {
                self.pointer = None;
            }
        }
        match self.links.get_mut(id) {
            Some(first) => {
                *first = Link {
                    line: first.line,
                    follows_rewind: first.follows_rewind,
                    ..link
                }
            }
            None => self.links.push(link),
        }
    }
}

impl Index<LinkId> for Chain {
    type Output = Link;

    fn index(&self, link: LinkId) -> &Link {
        &self.links[link]
    }
}

impl Link {
    fn of(
        record: Record,
        uuid: Rc<str>,
        parent: Option<Rc<str>>,
        content: Option<Content>,
        line: u64,
    ) -> Self {
        Self {
            uuid,
            line,
            latest_line: line,
            kind: record.kind,
            is_sidechain: record.is_sidechain(),
            is_meta: record.is_meta(),
            is_summary: record.is_compact_summary(),
            follows_rewind: false,
            predates_rewind_marks: record.version.as_deref().is_some_and(predates_rewind_marks),
            content,
            compaction: record
                .is_compact_boundary()
                .then(|| record.compact_metadata.unwrap_or_default().into()),
            parent,
            time: record.timestamp.unwrap_or_default().into(),
        }
    }

    pub(super) fn is_message(&self) -> bool {
        matches!(self.kind, Kind::User | Kind::Assistant)
    }

    pub(super) fn is_prompt(&self) -> bool {
        self.kind == Kind::User && self.results().is_empty()
    }

    /// The reply that this line is part of, whoever wrote it.
    pub(super) fn reply_id(&self) -> Option<&str> {
        self.content
            .as_ref()
            .filter(|_| self.kind == Kind::Assistant)
            .map(|content| &*content.reply_id)
    }

    /// Written by the model, and not by Claude Code in its name.
    pub(super) fn is_from_model(&self) -> bool {
        self.kind == Kind::Assistant
            && self
                .content
                .as_ref()
                .is_some_and(|content| !content.is_synthetic)
    }

    pub(super) fn has_text(&self) -> bool {
        self.content
            .as_ref()
            .is_some_and(|content| content.has_text)
    }

    pub(super) fn calls(&self) -> &[String] {
        self.content.as_ref().map_or(&[], |content| &content.calls)
    }

    pub(super) fn results(&self) -> &[String] {
        self.content
            .as_ref()
            .map_or(&[], |content| &content.results)
    }
}

impl Content {
    fn of(message: &Message<Vec<Block>>, kind: Kind, uuid: &str) -> Option<Self> {
        let blocks = message.content.as_deref()?;
        let is_hollow = kind == Kind::Assistant && (blocks.is_empty() || message.is_empty_text);
        if message.role != Some(kind) || is_hollow || !blocks.iter().all(Block::is_well_formed) {
            return None;
        }
        let of_kind = |kind| blocks.iter().filter(move |block| block.kind == kind);
        Some(Self {
            is_synthetic: message.is_synthetic(),
            has_text: of_kind("text").next().is_some(),
            calls: of_kind("tool_use")
                .map(|call| call.id.clone().unwrap_or_default())
                .collect(),
            results: of_kind("tool_result")
                .map(|result| result.tool_use_id.clone().unwrap_or_default())
                .collect(),
            reply_id: message.id.as_deref().unwrap_or(uuid).into(),
        })
    }
}

impl Unreadable {
    fn of(line: &Line) -> Self {
        let is_past_limit = line.bytes.is_empty();
        let after =
            |key: &[u8]| memmem::find(line.bytes, key).map(|at| &line.bytes[at + key.len()..]);
        let answers = after(br#""tool_use_id":""#)
            .and_then(|rest| str::from_utf8(&rest[..memchr(b'"', rest)?]).ok());
        let may_be_link = is_past_limit || after(br#""parentUuid""#).is_some();
        Self {
            number: line.number,
            is_past_limit,
            may_be_link,
            answers: answers.map(str::to_owned),
        }
    }
}

/// Whether a line is a record of an unknown kind without a message. Its other fields may have any type.
fn is_bookkeeping(line: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Outline {
        #[serde(rename = "type")]
        kind: Kind,
        message: Option<IgnoredAny>,
    }
    matches!(
        json::parse_object(line, &mut String::new()),
        Some(Outline {
            kind: Kind::Other,
            message: None
        })
    )
}

fn predates_rewind_marks(version: &str) -> bool {
    let numbers = version
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|number| number.parse::<u32>().ok());
    numbers.take(3).lt(MARKS_REWINDS_SINCE)
}
