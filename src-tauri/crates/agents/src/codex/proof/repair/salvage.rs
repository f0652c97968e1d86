//! Recovers every record that is still readable in a damaged rollout.

use std::collections::HashSet;
use std::io::{self, Read};

use jiff::Timestamp;
use memchr::memmem;
use serde::Deserialize;
use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::super::items::intended_kind;
use super::{RepairIssue, RepairLog};
use crate::common::json::{self, lenient};
use crate::common::lines::Lines;

/// The text with which Codex begins every record.
const RECORD_PREFIX: &str = r#"{"timestamp":"#;
/// How often parsing may fail on one line. This bounds the work, since each attempt can read to the
/// end of the line.
const MAX_FAILURES_PER_LINE: usize = 16;

/// A record recovered from a rollout. Only its payload has to be intact.
#[derive(Deserialize)]
pub(super) struct SalvagedRecord {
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
    /// Whether something is missing between this record and the previous one.
    #[serde(skip)]
    pub follows_loss: bool,
}

impl SalvagedRecord {
    /// Returns the record's kind. If the kind is corrupted, it is inferred from the payload of a
    /// message or a compaction.
    pub(super) fn kind(&self) -> Option<&str> {
        match self.kind.as_deref() {
            Some(known @ ("session_meta" | "response_item" | "compacted" | "event_msg")) => {
                Some(known)
            }
            other => intended_kind(&self.payload).or(other),
        }
    }
}

/// Returns the records of one file, in their original order and without duplicates.
pub(super) fn read(input: &mut dyn Read, log: &mut RepairLog) -> io::Result<Vec<SalvagedRecord>> {
    let mut lines = Lines::new(input);
    let mut records = Vec::new();
    let mut follows_loss = false;
    while let Some(line) = lines.next()? {
        let text = json::sanitize(line.bytes);
        let mut rest = text.trim();
        // `Lines` returns an overlong line as an empty one.
        let mut failures = usize::from(line.bytes.is_empty());
        follows_loss |= failures > 0;
        // After a crash, a record can be preceded on its line by zeros, by half a record or by a
        // whole one.
        while !rest.is_empty() && failures < MAX_FAILURES_PER_LINE {
            let end = if let Some((record, length)) = leading_record(rest) {
                records.push(SalvagedRecord {
                    line: line.number,
                    follows_loss,
                    ..record
                });
                follows_loss = false;
                length
            } else {
                failures += 1;
                follows_loss = true;
                memmem::find(&rest.as_bytes()[1..], RECORD_PREFIX.as_bytes())
                    .map_or(rest.len(), |at| at + 1)
            };
            rest = rest[end..].trim_start();
        }
        if failures > 0 {
            log.add(RepairIssue::Unreadable, line.number);
        }
    }
    let mut records = sort_by_ordinal(remove_duplicates(records));
    mark_gaps(&mut records, log);
    Ok(records)
}

/// Whether the first readable record's sequence number shows that more is missing before it than
/// the header and the unreadable lines.
pub(super) fn begins_late(records: &[SalvagedRecord]) -> bool {
    let first = records
        .iter()
        .filter_map(|record| Some((record.ordinal?, record.line)))
        .min();
    first.is_some_and(|(ordinal, line)| ordinal > 1 && ordinal >= line)
}

/// Parses the record at the start of `text`, and returns it with its length in bytes.
fn leading_record(text: &str) -> Option<(SalvagedRecord, usize)> {
    // Serde would also fill a struct from an array.
    if !text.starts_with('{') {
        return None;
    }
    let mut values = Deserializer::from_str(text).into_iter::<SalvagedRecord>();
    Some((values.next()?.ok()?, values.byte_offset()))
}

/// Removes the records that occur twice with the same sequence number. In a rollout without
/// numbers, a duplicated line cannot be told from a message that was sent twice.
fn remove_duplicates(records: Vec<SalvagedRecord>) -> Vec<SalvagedRecord> {
    let mut seen = HashSet::new();
    let is_new = |record| {
        let &SalvagedRecord {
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

/// Sorts a rollout's records by sequence number, but only if their timestamps confirm that order,
/// because a number can be corrupted too.
fn sort_by_ordinal(mut records: Vec<SalvagedRecord>) -> Vec<SalvagedRecord> {
    let mut keys: Vec<_> = records
        .iter()
        .map(|record| (record.ordinal, record.timestamp))
        .collect();
    keys.sort();
    if keys.iter().all(|(ordinal, _)| ordinal.is_some()) && keys.is_sorted_by_key(|(_, time)| *time)
    {
        records.sort_by_key(|record| record.ordinal);
    }
    records
}

/// Marks and logs each record whose sequence number shows that records are missing before it.
fn mark_gaps(records: &mut [SalvagedRecord], log: &mut RepairLog) {
    // A header's ordinal is not checked, because it is not 0 if the file has a base.
    let has_header = records
        .first()
        .is_some_and(|first| first.kind() == Some("session_meta"));
    let mut expected = if has_header { None } else { Some(0) };
    for record in records {
        if expected.is_some() && record.ordinal > expected && !record.follows_loss {
            record.follows_loss = true;
            log.add(RepairIssue::Gap, record.line);
        }
        expected = record
            .ordinal
            .or(expected)
            .map(|number| number.saturating_add(1));
    }
}
