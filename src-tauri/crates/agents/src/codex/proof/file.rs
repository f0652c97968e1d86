//! The rules about one file's lines: its header, their numbers, and those that cannot be read.

use std::cmp::Ordering;
use std::io;

use memchr::{memchr, memmem};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::faults::Fault;
use super::{Findings, RepairNote, bookkeeping};
use crate::TranscriptPart;
use crate::common::json::{self, Text};
use crate::common::lines::{Line, Lines};
use crate::common::notes::Note;

#[derive(Clone, Copy, Default)]
pub(super) struct Ending {
    pub line: u64,
    /// `None` if its lines have no numbers.
    next_number: Option<u64>,
    bytes: u64,
    /// Where its own base must end.
    pub cut_off: Option<CutOff>,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct CutOff {
    end_ordinal_exclusive: u64,
    end_byte_offset: u64,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Record<'a> {
    #[serde(rename = "timestamp")]
    _time: Text<'a>,
    ordinal: Option<u64>,
    #[serde(rename = "type")]
    kind: Text<'a>,
    /// Only a record of a kind that Smoor does not know may lack this.
    payload: Option<&'a RawValue>,
    metadata: Option<&'a RawValue>,
}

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
    history_base: Option<CutOff>,
    smoor_repair: Option<RepairNote>,
}

/// Since the last line that could be read.
#[derive(Default)]
struct Skipped {
    first: Option<u64>,
    may_be_message: Option<u64>,
    is_no_event: Option<u64>,
}

pub(super) fn read(part: &mut TranscriptPart, findings: &mut Findings) -> io::Result<Ending> {
    let (mut lines, mut ending) = (Lines::new(part.input), Ending::default());
    let Some(first) = lines.next()? else {
        return Ok(ending);
    };
    ending.line = first.number;
    let header = Record::parse(first.bytes).filter(|record| &*record.kind == "session_meta");
    let header = header.and_then(|it| {
        Some((
            it.ordinal,
            serde_json::from_str::<Header>(it.payload?.get()).ok()?,
        ))
    });
    let Some((number, header)) = header else {
        findings.flaws.add(Fault::NoHeader, ending.line);
        return Ok(ending);
    };
    if lines.had_mark() {
        findings.flaws.add(Fault::MarkBeforeHeader, ending.line);
    } else if header.id.is_empty() || !part.name.contains(&header.id) {
        findings.flaws.add(Fault::HeaderOfAnother, ending.line);
    }
    findings.repair = header.smoor_repair.or(findings.repair.take());
    ending.cut_off = header.history_base;
    ending.next_number = number.map(|_| {
        ending
            .cut_off
            .map_or(0, |cut_off| cut_off.end_ordinal_exclusive)
    });
    numbers_run_on(&mut ending.next_number, number, ending.line, findings);

    let mut skipped = Skipped::default();
    while let Some(line) = lines.next()? {
        ending.line = line.number;
        let Some(record) = Record::parse(line.bytes) else {
            if line.bytes.is_empty() {
                findings.flaws.add(Fault::LineTooLong, line.number);
            } else if number.is_none() && str::from_utf8(line.bytes).is_err() {
                findings.flaws.add(Fault::NotUtf8, line.number);
            }
            findings.notes.add(Note::UnreadableLine, 1);
            skipped.add(&line);
            continue;
        };
        let Skipped {
            first,
            may_be_message,
            is_no_event,
        } = std::mem::take(&mut skipped);
        // With no numbers to vouch for it, a line in the middle can only be a display event.
        if let Some(line) = may_be_message.or(is_no_event).filter(|_| number.is_none()) {
            findings.flaws.add(Fault::UnreadableLine, line);
        }
        numbers_run_on(
            &mut ending.next_number,
            record.ordinal,
            first.unwrap_or(line.number),
            findings,
        );
        if &*record.kind == "response_item"
            && !record.metadata.is_none_or(bookkeeping::metadata_is_sound)
        {
            findings.flaws.add(Fault::MalformedItem, line.number);
        }
        if let Some(payload) = record.payload
            && let Err(fault) = findings.items.add(&record.kind, payload, line.bytes)
        {
            findings.flaws.add(fault, line.number);
        }
    }
    if let Some(line) = skipped.may_be_message {
        findings.flaws.add(Fault::LastMessageTorn, line);
    }
    Ok(Ending {
        bytes: lines.consumed(),
        ..ending
    })
}

fn numbers_run_on(next: &mut Option<u64>, number: Option<u64>, line: u64, findings: &mut Findings) {
    let Some(expected) = *next else { return };
    let Some(number) = number else {
        return findings.flaws.add(Fault::NumberMissing, line);
    };
    match number.cmp(&expected) {
        Ordering::Equal => {}
        Ordering::Less if number + 1 == expected && line > 1 => {
            findings.notes.add(Note::NumberRepeated, 1)
        }
        Ordering::Less => findings.flaws.add(Fault::NumbersFall, line),
        Ordering::Greater => findings
            .flaws
            .add(Fault::RecordsMissing(number - expected), line),
    }
    *next = Some(number.saturating_add(1));
}

impl Ending {
    pub(super) fn reaches(&self, cut_off: Option<CutOff>) -> bool {
        cut_off.is_none_or(
            |CutOff {
                 end_ordinal_exclusive,
                 end_byte_offset,
             }| {
                self.bytes == end_byte_offset
                    && self
                        .next_number
                        .is_none_or(|next| next == end_ordinal_exclusive)
            },
        )
    }
}

impl<'a> Record<'a> {
    /// Codex takes neither invalid UTF-8 nor half of a surrogate pair.
    fn parse(line: &'a [u8]) -> Option<Self> {
        let is_sound =
            line.trim_ascii_start().starts_with(b"{") && json::sanitize(line).as_bytes() == line;
        let record: Self = serde_json::from_slice(is_sound.then_some(line)?).ok()?;
        let needs_payload = matches!(
            &*record.kind,
            "session_meta" | "response_item" | "compacted" | "event_msg"
        );
        (record.payload.is_some() || !needs_payload).then_some(record)
    }
}

impl Skipped {
    fn add(&mut self, &Line { number, bytes, .. }: &Line) {
        let has = |text: &str| memmem::find(bytes, text.as_bytes()).is_some();
        self.first.get_or_insert(number);
        if has("\"response_item\"") || has("\"compacted\"") {
            self.may_be_message.get_or_insert(number);
        }
        if !is_cut_off_event(bytes) {
            self.is_no_event.get_or_insert(number);
        }
    }
}

/// Zeros could have taken the place of the lines that followed.
fn is_cut_off_event(line: &[u8]) -> bool {
    let after_time = line
        .strip_prefix(br#"{"timestamp":""#)
        .and_then(|rest| rest.get(memchr(b'"', rest)?..));
    after_time.is_some_and(|rest| rest.starts_with(br#"","type":"event_msg""#))
        && memchr(0, line).is_none()
}
