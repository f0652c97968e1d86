//! Reads one rollout: a header, and then a line for each item and event of the thread.

mod calls;
mod entries;
mod facts;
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
use smoor_core::Message;
use smoor_core::conversation::Entry;
use smoor_core::usage::UsageBatch;

pub(super) use self::entries::is_prompt;
pub(super) use self::view::{RolloutViewer, context_in};

use self::calls::Calls;
use self::record::{Header, Record};
use crate::common::json;
use crate::common::lines::Lines;
use crate::{BaseReference, EntryFilter, FileSummary};

/// Most of the bytes, and no part of the usage.
static BULK: LazyLock<Kinds> =
    LazyLock::new(|| Kinds::of(&["response_item", "item_completed", "exec_command_end"]));
static UNSEARCHED: LazyLock<Kinds> = LazyLock::new(|| {
    Kinds::of(&[
        "event_msg",
        "function_call_output",
        "custom_tool_call_output",
        "reasoning",
        "token_usage_record",
        "turn_context",
    ])
});

/// What a digest must remember in order to read on later.
#[derive(Default, Serialize, Deserialize)]
struct Memo {
    /// `None` until the first line has been read.
    thread: Option<String>,
    facts: facts::Gathered,
    usage: usage::Counter,
}

pub(super) fn digest(
    path: &Path,
    input: &mut dyn Read,
    memo: Option<&str>,
) -> io::Result<FileSummary> {
    let mut memo: Memo = memo
        .map(serde_json::from_str)
        .transpose()?
        .unwrap_or_default();
    let (mut lines, mut usage) = (Lines::new(input), UsageBatch::new(super::ID.into()));
    while let Some(line) = lines.next()? {
        if memo.thread.is_none() {
            match Header::parse(line.bytes) {
                Some(header) => memo.begin(header, &mut usage),
                None if line.complete => memo.thread = Some(named_by(path)),
                None => {}
            }
        }
        let Some(thread) = &memo.thread else { continue };
        if memo.facts.wants_title() {
            memo.facts
                .offer_title(entries::of_line(line.bytes, line.number));
        }
        if !BULK.opens(line.bytes)
            && let Some(record) = json::parse_object::<Record>(line.bytes, &mut String::new())
        {
            memo.facts.add(&record);
            memo.usage.add(&record, thread, &mut usage);
        }
    }
    Ok(FileSummary {
        session: memo.thread.as_deref().map(Into::into),
        findings: memo
            .thread
            .iter()
            .map(|thread| (thread.as_str().into(), memo.facts.finding()))
            .collect(),
        usage,
        has_records: lines.has_records(),
        skipped_line: lines.skipped_any(),
        consumed: lines.consumed(),
        reader_state: serde_json::to_string(&memo)?,
    })
}

pub(super) fn read_entries(
    input: &mut dyn Read,
    wanted: EntryFilter,
    each: &mut dyn FnMut(Entry),
) -> io::Result<u64> {
    let (mut lines, mut calls) = (Lines::new(input), Calls::default());
    while let Some(line) = lines.next()? {
        if wanted == EntryFilter::Conversation {
            entries::for_log(line.bytes, line.number, &mut calls)
                .into_iter()
                .for_each(&mut *each);
        } else if !UNSEARCHED.opens(line.bytes) {
            let entries = entries::of_line(line.bytes, line.number);
            entries
                .into_iter()
                .filter(|entry| entry.text != Message::IMAGE_LABEL)
                .for_each(&mut *each);
        }
    }
    Ok(lines.consumed())
}

/// The history that this file carries on from.
pub(super) fn base_of(input: &mut dyn Read) -> io::Result<Option<BaseReference>> {
    let pointer = Lines::new(input)
        .next()?
        .and_then(|line| Header::parse(line.bytes)?.history_base);
    Ok(pointer.map(|it| BaseReference {
        name_suffix: format!("{}.jsonl", it.thread_id),
        bytes: it.end_byte_offset.0,
    }))
}

pub(super) fn inherited_by(subagent: &mut dyn Read) -> io::Result<u64> {
    let mut lines = Lines::new(subagent);
    let header = lines.next()?.and_then(|line| Header::parse(line.bytes));
    let (first_own, mut end) = (
        header
            .and_then(|it| it.subagent_history_start_ordinal)
            .unwrap_or_default()
            .0,
        0,
    );
    while let Some(line) = lines.next()?
        && json::parse_object::<Record>(line.bytes, &mut String::new())
            .is_some_and(|it| it.is_before(first_own))
    {
        end = line.end;
    }
    Ok(end)
}

pub(super) fn is_numbered(input: &mut dyn Read) -> io::Result<bool> {
    let has_number = |line: &[u8]| {
        json::parse_object::<Record>(line, &mut String::new())
            .is_some_and(|it| it.ordinal.is_some())
    };
    Ok(Lines::new(input)
        .next()?
        .is_some_and(|line| has_number(line.bytes)))
}

impl Memo {
    /// A fork copies its parent's header too, so only the first counts.
    fn begin(&mut self, header: Header, usage: &mut UsageBatch) {
        let origin = header.origin();
        self.facts = facts::Gathered::new(&header, &origin);
        self.usage = usage::Counter::new(&header);
        self.thread = Some(header.id);
        usage.origin = Some(origin);
    }
}

/// For a rollout that has lost its header.
fn named_by(path: &Path) -> String {
    super::files::thread_of(path)
        .or(super::files::stem(path))
        .unwrap_or_default()
        .to_owned()
}

/// Kinds of line that can be passed over unparsed. Codex names a line's kind at its beginning. One
/// with its keys in another order is not recognised here, and so is parsed.
struct Kinds(Vec<Finder<'static>>);

impl Kinds {
    fn of(names: &[&str]) -> Self {
        Self(
            names
                .iter()
                .map(|name| Finder::new(&format!(r#""type":"{name}""#)).into_owned())
                .collect(),
        )
    }

    fn opens(&self, line: &[u8]) -> bool {
        const BEGINNING: usize = 160;
        self.0
            .iter()
            .any(|kind| kind.find(&line[..line.len().min(BEGINNING)]).is_some())
    }
}
