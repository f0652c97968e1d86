//! Reads a rollout: a header, followed by one line for each item and event of the thread.
//!
//! An *item* (`response_item`) is something that is sent to the model, such as a message or a tool
//! call. An *event* (`event_msg`) is for display and accounting only. A rollout is read in three
//! ways:
//!
//! - [`summarize`] collects the session's facts and usage, and can continue where it stopped.
//! - [`read_entries`] returns plain entries for logs and search.
//! - [`RolloutViewer`] returns entries with all the detail that the window shows.
//!
//! None of them fails on a line that cannot be parsed. Finding such damage is the proof's job.

mod activity;
mod calls;
mod entries;
mod facts;
mod outcome_text;
mod record;
mod scripts;
mod usage;
mod user_text;
mod view;

use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};
use smoor_core::conversation::Entry;
use smoor_core::usage::UsageBatch;

pub(super) use self::activity::line_activity;
pub(super) use self::entries::is_prompt;
pub(super) use self::view::{RolloutViewer, context_use};

use self::calls::CallTracker;
use self::facts::FactsCollector;
use self::record::{Header, Record};
use self::usage::UsageCollector;
use super::layout;
use crate::common::json;
use crate::common::lines::Lines;
use crate::{BaseReference, EntryFilter, FileSummary};

/// The types of line that the scan for titles and usage skips. They hold most of a rollout's bytes,
/// and none of its token usage.
static SKIPPED_BY_SUMMARY: LazyLock<LineTypes> =
    LazyLock::new(|| LineTypes::new(&["response_item", "item_completed", "exec_command_end"]));

/// The lines that hold nothing for the search index.
static SKIPPED_BY_SEARCH: LazyLock<LineTypes> = LazyLock::new(|| {
    LineTypes::new(&[
        "event_msg",
        "function_call_output",
        "custom_tool_call_output",
        "reasoning",
        "token_usage_record",
        "turn_context",
    ])
});

/// What [`summarize`] remembers in order to continue later. This is stored in the database as JSON,
/// so the field names must not change.
#[derive(Default, Serialize, Deserialize)]
struct ReaderState {
    /// The thread's id, or `None` until the first line has been read.
    thread: Option<String>,
    facts: FactsCollector,
    usage: UsageCollector,
}

impl ReaderState {
    /// Reads the file's first header. A fork can also hold a copy of its parent's, which is
    /// ignored.
    fn read_header(&mut self, header: Header, usage: &mut UsageBatch) {
        let origin = header.origin();
        self.facts = FactsCollector::new(&header, &origin);
        self.usage = UsageCollector::new(&header);
        self.thread = Some(header.id);
        usage.origin = Some(origin);
    }
}

/// Collects a rollout's facts and usage, continuing from `reader_state` if there is one.
pub(super) fn summarize(
    path: &Path,
    input: &mut dyn Read,
    reader_state: Option<&str>,
) -> io::Result<FileSummary> {
    let mut state: ReaderState = match reader_state {
        Some(json) => serde_json::from_str(json)?,
        None => ReaderState::default(),
    };
    let mut lines = Lines::new(input);
    let mut usage = UsageBatch::new(super::ID.into());
    while let Some(line) = lines.next()? {
        if state.thread.is_none() {
            match Header::parse(line.bytes) {
                Some(header) => state.read_header(header, &mut usage),
                None if line.complete => state.thread = Some(thread_from_file_name(path)),
                None => {}
            }
        }
        let Some(thread) = &state.thread else {
            continue;
        };
        if state.facts.needs_title() {
            state.facts.offer_title(entries::user_content(line.bytes));
        }
        if !SKIPPED_BY_SUMMARY.matches(line.bytes)
            && let Some(record) = json::parse_object::<Record>(line.bytes, &mut String::new())
        {
            state.facts.add(&record);
            state.usage.add(&record, thread, &mut usage);
        }
    }
    let session = state.thread.as_deref().map(Into::into);
    Ok(FileSummary {
        findings: session
            .clone()
            .map(|id| (id, state.facts.to_update()))
            .into_iter()
            .collect(),
        session,
        usage,
        has_records: lines.has_records(),
        skipped_line: lines.skipped_any(),
        consumed: lines.consumed(),
        reader_state: serde_json::to_string(&state)?,
    })
}

/// Passes a rollout's entries to `each`, and returns the number of bytes that were consumed.
pub(super) fn read_entries(
    input: &mut dyn Read,
    filter: EntryFilter,
    each: &mut dyn FnMut(Entry),
) -> io::Result<u64> {
    let mut lines = Lines::new(input);
    let mut calls = CallTracker::default();
    while let Some(line) = lines.next()? {
        if filter == EntryFilter::Conversation {
            for entry in entries::with_results(line.bytes, line.number, &mut calls) {
                each(entry);
            }
        } else if !SKIPPED_BY_SEARCH.matches(line.bytes) {
            for entry in entries::searchable(line.bytes, line.number) {
                each(entry);
            }
        }
    }
    Ok(lines.consumed())
}

/// Returns the reference to the history that this rollout continues, if its header has one.
pub(super) fn base_of(input: &mut dyn Read) -> io::Result<Option<BaseReference>> {
    let header = Lines::new(input)
        .next()?
        .and_then(|line| Header::parse(line.bytes));
    let base = header.and_then(|header| header.history_base);
    Ok(base.map(|base| BaseReference {
        name_suffix: format!("{}.jsonl", base.thread_id),
        bytes: base.end_byte_offset.0,
    }))
}

/// Returns the number of bytes at the start of a subagent's rollout that repeat its parent's.
pub(super) fn inherited_bytes(subagent: &mut dyn Read) -> io::Result<u64> {
    let mut lines = Lines::new(subagent);
    let header = lines.next()?.and_then(|line| Header::parse(line.bytes));
    let first_own = header
        .and_then(|header| header.subagent_history_start_ordinal)
        .unwrap_or_default();
    let mut end = 0;
    while let Some(line) = lines.next()?
        && json::parse_object::<Record>(line.bytes, &mut String::new())
            .is_some_and(|record| record.is_before(first_own.0))
    {
        end = line.end;
    }
    Ok(end)
}

/// Whether the rollout's lines are numbered, judging by its first line.
pub(super) fn is_numbered(input: &mut dyn Read) -> io::Result<bool> {
    let has_number = |line: &[u8]| {
        json::parse_object::<Record>(line, &mut String::new())
            .is_some_and(|record| record.ordinal.is_some())
    };
    Ok(Lines::new(input)
        .next()?
        .is_some_and(|line| has_number(line.bytes)))
}

/// Returns the thread id to use for a rollout that has lost its header.
fn thread_from_file_name(path: &Path) -> String {
    layout::thread_of(path)
        .or(layout::stem(path))
        .unwrap_or_default()
        .to_owned()
}

/// A set of line types that can be recognised without parsing the line.
///
/// Codex writes a line's type near its start. A line whose keys are in another order does not
/// match, and so is parsed.
struct LineTypes(Vec<Finder<'static>>);

impl LineTypes {
    /// How many bytes at the start of a line are searched.
    const PREFIX_BYTES: usize = 160;

    fn new(names: &[&str]) -> Self {
        let finder = |name| Finder::new(&format!(r#""type":"{name}""#)).into_owned();
        Self(names.iter().map(finder).collect())
    }

    fn matches(&self, line: &[u8]) -> bool {
        let prefix = &line[..line.len().min(Self::PREFIX_BYTES)];
        self.0.iter().any(|finder| finder.find(prefix).is_some())
    }
}
