//! Recovers every record that is still in a damaged rollout.

use std::collections::HashSet;
use std::io::{self, Read};

use jiff::Timestamp;
use memchr::memmem;
use serde::Deserialize;
use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::super::items::intended_kind;
use super::{Loss, Losses};
use crate::common::json::{self, lenient};
use crate::common::lines::Lines;

/// How Codex begins every record.
const RECORD_OPENING: &str = r#"{"timestamp":"#;
/// Bounds the work on one line, since each try can read to the line's end.
const FAILURES_A_LINE: usize = 16;

/// One record of a rollout. Only its payload has to be intact.
#[derive(Deserialize)]
pub(super) struct Record {
    #[serde(default, deserialize_with = "lenient")]
    pub timestamp: Option<Timestamp>,
    #[serde(default, deserialize_with = "lenient")]
    pub ordinal: Option<u64>,
    #[serde(rename = "type", default, deserialize_with = "lenient")]
    kind: Option<String>,
    pub payload: Box<RawValue>,
    pub metadata: Option<Box<RawValue>>,
    #[serde(skip)]
    pub line: u64,
    /// Something is missing between this record and the one before it.
    #[serde(skip)]
    pub follows_loss: bool,
}

impl Record {
    /// The record's kind. If that was garbled, the payload of a message or a compaction still tells it.
    pub(super) fn kind(&self) -> Option<&str> {
        match self.kind.as_deref() {
            Some(known @ ("session_meta" | "response_item" | "compacted" | "event_msg")) => {
                Some(known)
            }
            other => intended_kind(&self.payload).or(other),
        }
    }
}

/// The records of one file, in their original order and without repeats.
pub(super) fn read(input: &mut dyn Read, losses: &mut Losses) -> io::Result<Vec<Record>> {
    let (mut lines, mut records, mut follows_loss) = (Lines::new(input), Vec::new(), false);
    while let Some(line) = lines.next()? {
        let text = json::sanitize(line.bytes);
        let (mut rest, mut failures) = (text.trim(), usize::from(line.bytes.is_empty()));
        follows_loss |= failures > 0;
        // A crash can glue zeros, half a record or a whole one to the front of the next.
        while !rest.is_empty() && failures < FAILURES_A_LINE {
            let end = if let Some((record, length)) = leading_record(rest) {
                records.push(Record {
                    line: line.number,
                    follows_loss,
                    ..record
                });
                follows_loss = false;
                length
            } else {
                (failures, follows_loss) = (failures + 1, true);
                memmem::find(&rest.as_bytes()[1..], RECORD_OPENING.as_bytes())
                    .map_or(rest.len(), |at| at + 1)
            };
            rest = rest[end..].trim_start();
        }
        if failures > 0 {
            losses.add(Loss::Unreadable, line.number);
        }
    }
    let mut records = in_order(without_repeats(records));
    mark_gaps(&mut records, losses);
    Ok(records)
}

/// Whether the records' numbers show more before them than a header and the lines that could not be read.
pub(super) fn begins_late(records: &[Record]) -> bool {
    let first = records
        .iter()
        .filter_map(|record| Some((record.ordinal?, record.line)))
        .min();
    first.is_some_and(|(ordinal, line)| ordinal > 1 && ordinal >= line)
}

fn leading_record(text: &str) -> Option<(Record, usize)> {
    // Serde would also fill a struct from an array.
    if !text.starts_with('{') {
        return None;
    }
    let mut values = Deserializer::from_str(text).into_iter::<Record>();
    Some((values.next()?.ok()?, values.byte_offset()))
}

/// Without a number, a repeated line cannot be told from a message that was sent twice.
fn without_repeats(records: Vec<Record>) -> Vec<Record> {
    let mut seen = HashSet::new();
    let is_new = |record| {
        let &Record {
            ordinal,
            timestamp,
            ref payload,
            ..
        } = record;
        ordinal.is_none() || seen.insert((ordinal, timestamp, payload.get()))
    };
    let are_new: Vec<bool> = records.iter().map(is_new).collect();
    records
        .into_iter()
        .zip(are_new)
        .filter(|(_, is_new)| *is_new)
        .map(|(record, _)| record)
        .collect()
}

/// Sorts the records by their numbers if their times confirm that order. A number can be garbled too.
fn in_order(mut records: Vec<Record>) -> Vec<Record> {
    let mut keys = Vec::from_iter(
        records
            .iter()
            .map(|record| (record.ordinal, record.timestamp)),
    );
    keys.sort();
    if keys.iter().all(|(ordinal, _)| ordinal.is_some()) && keys.is_sorted_by_key(|(_, time)| *time)
    {
        records.sort_by_key(|record| record.ordinal);
    }
    records
}

fn mark_gaps(records: &mut [Record], losses: &mut Losses) {
    // A header that points to a base does not have the number 0.
    let has_header = records
        .first()
        .is_some_and(|first| first.kind() == Some("session_meta"));
    let mut expected = if has_header { None } else { Some(0) };
    for record in records {
        if expected.is_some() && record.ordinal > expected && !record.follows_loss {
            record.follows_loss = true;
            losses.add(Loss::Gap, record.line);
        }
        expected = record
            .ordinal
            .or(expected)
            .map(|number| number.saturating_add(1));
    }
}
