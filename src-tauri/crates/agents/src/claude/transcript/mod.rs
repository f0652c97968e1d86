//! Reads Claude Code's transcripts, and the subagents' transcripts beside them.
//!
//! A transcript is an append-only JSONL file with one *record* on each line. It is read in two
//! ways:
//!
//! - `summary` scans every transcript for its title, folder and token usage. That must be fast, so
//!   it parses only a `RecordOutline` of each line, and continues where its last scan stopped.
//! - `entries` and `view` parse a whole [`Record`] and turn it into conversation entries, for
//!   search and for display.

mod activity;
mod context;
mod entries;
mod facts;
mod folders;
mod hooks;
mod outline;
mod record;
mod rejection;
mod sidechain;
mod summary;
mod usage;
mod user_text;
mod view;

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use smoor_core::conversation::{ContextUse, Entry};

pub(super) use self::entries::{entries, entry_id};
pub(super) use self::hooks::turn_ended_by_hook;
pub(super) use self::record::{
    Block, CompactionMetadata, PreservedSegment, Record, RecordMessage, RecordType, SYNTHETIC_MODEL,
};

use self::view::TranscriptViewer;
use super::layout::ClaudeLayout;
use crate::common::json;
use crate::common::lines::Lines;
use crate::{EntryFilter, FileSummary, LineActivity, TranscriptReader, Viewer};

/// The [`TranscriptReader`] of one Claude Code home.
#[derive(Debug)]
pub(super) struct ClaudeReader {
    layout: ClaudeLayout,
}

impl ClaudeReader {
    pub(super) fn new(layout: ClaudeLayout) -> Self {
        Self { layout }
    }
}

impl TranscriptReader for ClaudeReader {
    fn summarize(
        &self,
        path: &Path,
        input: &mut dyn Read,
        reader_state: Option<&str>,
    ) -> io::Result<FileSummary> {
        summary::summarize(path, self.layout.main_session(path), input, reader_state)
    }

    fn read_entries(
        &self,
        input: &mut dyn Read,
        filter: EntryFilter,
        each: &mut dyn FnMut(Entry),
    ) -> io::Result<u64> {
        let mut lines = Lines::new(input);
        while let Some(line) = lines.next()? {
            let entries = match filter {
                EntryFilter::Conversation => view::log_entries(line.bytes),
                EntryFilter::Searchable => searchable_entries(line.bytes),
            };
            for entry in entries {
                each(entry);
            }
        }
        Ok(lines.consumed())
    }

    fn viewer(&self, is_subagent: bool) -> Box<dyn Viewer> {
        Box::new(TranscriptViewer::new(is_subagent))
    }

    fn inline_subagent(&self, transcript: &mut dyn Read, call: &str) -> io::Result<BTreeSet<u64>> {
        sidechain::line_offsets(transcript, call)
    }

    fn context_use(&self, line: &[u8]) -> Option<ContextUse> {
        context::context_use(line)
    }

    fn activity(&self, line: &[u8]) -> Option<LineActivity> {
        activity::line_activity(line)
    }
}

/// The entries of a line that belong in the search index: neither tool results nor images.
fn searchable_entries(line: &[u8]) -> Vec<Entry> {
    if is_tool_result(line) {
        return Vec::new();
    }
    let line = json::sanitize(line);
    let Some(record) = Record::parse(&line) else {
        return Vec::new();
    };
    entries::entries_with(&record, |block, author| match block.kind.as_str() {
        "image" => None,
        _ => entries::plain_content(block, author),
    })
}

/// Whether a line is a tool result that records no usage, judged without parsing the line. The
/// search cannot match inside a JSON string, where the quotes around the key would be escaped.
fn is_tool_result(line: &[u8]) -> bool {
    static KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"tool_use_id\""));
    KEY.find(line).is_some() && !has_usage(line)
}

/// Whether a line has a `usage` key, judged without parsing the line.
fn has_usage(line: &[u8]) -> bool {
    static KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"usage\""));
    KEY.find(line).is_some()
}
