//! Checks the lines of one rollout file: its header, its line numbers, and any unreadable lines.

use std::cmp::Ordering;
use std::{io, mem};

use memchr::{memchr, memmem};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::faults::Fault;
use super::{ProofState, RepairNote, metadata};
use crate::TranscriptPart;
use crate::common::json::{self, Text};
use crate::common::lines::{Line, Lines};
use crate::common::notes::Note;

/// Where a rollout file ends, and where the earlier file that it continues is supposed to end.
#[derive(Clone, Copy, Default)]
pub(super) struct FileBounds {
    pub last_line: u64,
    /// The line number that Codex would give the next record, or `None` if the rollout's records
    /// are not numbered.
    next_ordinal: Option<u64>,
    bytes: u64,
    /// The place at which the earlier file must end, if this rollout is a fork or a revert that
    /// continues one.
    pub base_end: Option<BaseEnd>,
}

/// The place in an earlier rollout at which a fork or a revert branched off.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct BaseEnd {
    end_ordinal_exclusive: u64,
    end_byte_offset: u64,
}

/// A rollout line with the fields that Codex requires. The fields whose names begin with an
/// underscore only have to be present.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Record<'a> {
    #[serde(rename = "timestamp")]
    _time: Text<'a>,
    ordinal: Option<u64>,
    #[serde(rename = "type")]
    kind: Text<'a>,
    /// The payload, which may be missing only from a kind of record that Smoor does not know.
    payload: Option<&'a RawValue>,
    metadata: Option<&'a RawValue>,
}

/// The payload of the first record, with the fields that Codex requires.
#[derive(Deserialize)]
struct Header {
    id: String,
    #[serde(rename = "timestamp")]
    _time: String,
    #[serde(rename = "cwd")]
    _folder: String,
    #[serde(rename = "originator")]
    _originator: String,
    #[serde(rename = "cli_version")]
    _version: String,
    history_base: Option<BaseEnd>,
    smoor_repair: Option<RepairNote>,
}

/// A run of consecutive unreadable lines in a rollout. Each field is a line number.
#[derive(Default)]
struct UnreadableRun {
    first: Option<u64>,
    /// The first unreadable line that appears to have held a conversation item or a compaction.
    first_possible_message: Option<u64>,
    /// The first unreadable line that is anything other than a cut-off event. Events are only
    /// displayed, so losing one does not affect a resume.
    first_non_event: Option<u64>,
}

/// Checks one of the rollouts that make up a Codex session, and adds the damage, irregularities and
/// conversation items that it finds to `state`.
pub(super) fn check(part: &mut TranscriptPart, state: &mut ProofState) -> io::Result<FileBounds> {
    let mut lines = Lines::new(part.input);
    let mut bounds = FileBounds::default();
    let Some(first) = lines.next()? else {
        return Ok(bounds);
    };
    bounds.last_line = first.number;
    let Some((header_ordinal, header)) = parse_header(first.bytes) else {
        state.faults.add(Fault::NoHeader, bounds.last_line);
        return Ok(bounds);
    };
    if lines.had_mark() {
        state.faults.add(Fault::ByteOrderMark, bounds.last_line);
    } else if header.id.is_empty() || !part.name.contains(&header.id) {
        state.faults.add(Fault::WrongThread, bounds.last_line);
    }
    state.repair = header.smoor_repair.or(state.repair.take());
    bounds.base_end = header.history_base;
    let is_numbered = header_ordinal.is_some();
    if is_numbered {
        bounds.next_ordinal = Some(bounds.base_end.map_or(0, |end| end.end_ordinal_exclusive));
    }
    bounds.check_ordinal(header_ordinal, bounds.last_line, state);

    let mut unreadable = UnreadableRun::default();
    while let Some(line) = lines.next()? {
        bounds.last_line = line.number;
        let Some(record) = Record::parse(line.bytes) else {
            // `Lines` returns an overlong line as an empty one.
            if line.bytes.is_empty() {
                state.faults.add(Fault::LineTooLong, line.number);
            } else if !is_numbered && str::from_utf8(line.bytes).is_err() {
                state.faults.add(Fault::NotUtf8, line.number);
            }
            state.notes.add(Note::UnreadableLine, 1);
            unreadable.add(&line);
            continue;
        };
        let skipped = mem::take(&mut unreadable);
        // Without ordinals to show that nothing is missing, only a display event may be skipped.
        if !is_numbered
            && let Some(line) = skipped.first_possible_message.or(skipped.first_non_event)
        {
            state.faults.add(Fault::UnreadableLine, line);
        }
        bounds.check_ordinal(record.ordinal, skipped.first.unwrap_or(line.number), state);
        if &*record.kind == "response_item"
            && !record
                .metadata
                .is_none_or(metadata::is_valid_record_metadata)
        {
            state.faults.add(Fault::MalformedItem, line.number);
        }
        if let Some(payload) = record.payload
            && let Err(fault) = state.items.add(&record.kind, payload, line.bytes)
        {
            state.faults.add(fault, line.number);
        }
    }
    if let Some(line) = unreadable.first_possible_message {
        state.faults.add(Fault::LastMessageTruncated, line);
    }
    bounds.bytes = lines.consumed();
    Ok(bounds)
}

/// Parses a rollout's first line into the record's sequence number and the thread's header.
fn parse_header(line: &[u8]) -> Option<(Option<u64>, Header)> {
    let record = Record::parse(line).filter(|record| &*record.kind == "session_meta")?;
    let header = serde_json::from_str(record.payload?.get()).ok()?;
    Some((record.ordinal, header))
}

impl FileBounds {
    /// Whether the file ends exactly where a fork or a revert of this file expects it to.
    pub(super) fn ends_at(&self, end: BaseEnd) -> bool {
        self.bytes == end.end_byte_offset
            && self
                .next_ordinal
                .is_none_or(|next| next == end.end_ordinal_exclusive)
    }

    /// Checks that a record's sequence number follows the previous record's, in a rollout whose
    /// records are numbered.
    fn check_ordinal(&mut self, ordinal: Option<u64>, line: u64, state: &mut ProofState) {
        let Some(expected) = self.next_ordinal else {
            return;
        };
        let Some(ordinal) = ordinal else {
            state.faults.add(Fault::OrdinalMissing, line);
            return;
        };
        match ordinal.cmp(&expected) {
            Ordering::Equal => {}
            // After a crash, Codex can use the last ordinal a second time.
            Ordering::Less if ordinal + 1 == expected && line > 1 => {
                state.notes.add(Note::NumberRepeated, 1)
            }
            Ordering::Less => state.faults.add(Fault::OutOfOrder, line),
            Ordering::Greater => state
                .faults
                .add(Fault::RecordsMissing(ordinal - expected), line),
        }
        self.next_ordinal = Some(ordinal.saturating_add(1));
    }
}

impl<'a> Record<'a> {
    /// Parses a line as strictly as Codex does, which rejects invalid UTF-8 and lone surrogates.
    fn parse(line: &'a [u8]) -> Option<Self> {
        let is_object = line.trim_ascii_start().starts_with(b"{");
        if !is_object || json::sanitize(line).as_bytes() != line {
            return None;
        }
        let record: Self = serde_json::from_slice(line).ok()?;
        let needs_payload = matches!(
            &*record.kind,
            "session_meta" | "response_item" | "compacted" | "event_msg"
        );
        (record.payload.is_some() || !needs_payload).then_some(record)
    }
}

impl UnreadableRun {
    fn add(&mut self, line: &Line) {
        let contains = |text: &str| memmem::find(line.bytes, text.as_bytes()).is_some();
        self.first.get_or_insert(line.number);
        if contains("\"response_item\"") || contains("\"compacted\"") {
            self.first_possible_message.get_or_insert(line.number);
        }
        if !is_truncated_event(line.bytes) {
            self.first_non_event.get_or_insert(line.number);
        }
    }
}

/// Whether a line is the beginning of a display event and nothing else. A line with a zero byte is
/// not, because zeros could have overwritten the lines that followed the event.
fn is_truncated_event(line: &[u8]) -> bool {
    let after_time = line
        .strip_prefix(br#"{"timestamp":""#)
        .and_then(|rest| rest.get(memchr(b'"', rest)?..));
    after_time.is_some_and(|rest| rest.starts_with(br#"","type":"event_msg""#))
        && memchr(0, line).is_none()
}
