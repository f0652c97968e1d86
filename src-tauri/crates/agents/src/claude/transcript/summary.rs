//! The fast scan of a transcript, for its session's details and its token usage.
//!
//! Tool results make up most of a transcript's bytes, and the scan does not parse them. Only the
//! latest result can matter: for its time, and for its folder if no message has followed it. So the
//! scan keeps a copy of the latest result, and parses that copy when it turns out to be needed.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::mem;
use std::path::Path;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use smoor_core::SessionId;
use smoor_core::usage::UsageBatch;

use super::facts::FactsCollector;
use super::outline::RecordOutline;
use super::usage::UsageCollector;
use super::{has_usage, is_tool_result};
use crate::FileSummary;
use crate::claude::ID;
use crate::common::json;
use crate::common::lines::{Line, Lines};

/// What one scan of a file passes on to the next. It is stored as JSON, so the serialized names of
/// its fields, and of their fields, must not change.
#[derive(Default, Serialize, Deserialize)]
struct ReaderState {
    facts: FactsCollector,
    usage: UsageCollector,
}

/// The state of one scan of one Claude Code history file.
struct TranscriptScan<'a> {
    state: ReaderState,
    /// The file's name without its extension. It stands in for a record's missing session id.
    file_stem: Cow<'a, str>,
    /// The name of the folder that holds the file.
    project_folder: Cow<'a, str>,
    usage: UsageBatch,
    /// Whether a line that has usage could not be parsed.
    has_lost_usage: bool,
    /// The transcript line of the latest tool result, kept unparsed in case its working folder is
    /// needed. It is empty if there has been no result.
    latest_result: Vec<u8>,
    /// Whether the working folder that the latest tool result names has yet to be read, and may
    /// still affect the session's folder.
    is_result_folder_pending: bool,
}

/// Scans the file at `path` for its session's title, usage and other details. `main_session` is the
/// session of which the file is the main transcript.
pub(super) fn summarize(
    path: &Path,
    main_session: Option<SessionId>,
    input: &mut dyn Read,
    reader_state: Option<&str>,
) -> io::Result<FileSummary> {
    let state = match reader_state {
        Some(state) => serde_json::from_str(state)?,
        None => ReaderState::default(),
    };
    let mut scan = TranscriptScan::new(path, state);
    let mut lines = Lines::new(input);
    while let Some(line) = lines.next()? {
        scan.add_line(&line);
    }
    scan.finish();

    let finding = scan.state.facts.to_update(main_session);
    Ok(FileSummary {
        session: finding.as_ref().map(|(id, _)| id.clone()),
        findings: finding.into_iter().collect(),
        has_records: lines.has_records(),
        skipped_line: lines.skipped_any() || scan.has_lost_usage,
        consumed: lines.consumed(),
        reader_state: serde_json::to_string(&scan.state)?,
        usage: scan.usage,
    })
}

impl<'a> TranscriptScan<'a> {
    fn new(path: &'a Path, state: ReaderState) -> Self {
        let to_text = |name: Option<&'a OsStr>| name.unwrap_or_default().to_string_lossy();
        Self {
            state,
            file_stem: to_text(path.file_stem()),
            project_folder: to_text(path.parent().and_then(Path::file_name)),
            usage: UsageBatch::new(ID.into()),
            has_lost_usage: false,
            latest_result: Vec::new(),
            is_result_folder_pending: false,
        }
    }

    fn add_line(&mut self, line: &Line) {
        if line.complete && self.state.facts.can_skip_results() && is_tool_result(line.bytes) {
            line.bytes.clone_into(&mut self.latest_result);
            self.is_result_folder_pending = true;
            return;
        }
        let mut buffer = String::new();
        let Some(record) = json::parse_object::<RecordOutline>(line.bytes, &mut buffer) else {
            // An incomplete line is still being written, and the next scan reads it again.
            if line.complete {
                self.add_unparsed(line.bytes);
            }
            return;
        };
        // A change of folder must be put down to the record that shows it first.
        if self.is_result_folder_pending && self.state.facts.is_in_another_folder(&record) {
            self.add_result_folder();
        }
        if record.is_main_message() {
            self.is_result_folder_pending = false;
        }
        let facts = &mut self.state.facts;
        facts.add_folder(&record, line.bytes, &self.project_folder);
        facts.add(&record, line.bytes);
        self.state
            .usage
            .add(&record, &self.file_stem, &mut self.usage);
    }

    fn add_unparsed(&mut self, line: &[u8]) {
        self.has_lost_usage |= has_usage(line);
        if serde_json::from_slice::<IgnoredAny>(line).is_err() {
            self.state.facts.add_unreadable_line();
        }
    }

    fn add_result_folder(&mut self) {
        self.is_result_folder_pending = false;
        let line = &self.latest_result;
        if let Some(record) = json::parse_object::<RecordOutline>(line, &mut String::new()) {
            self.state
                .facts
                .add_folder(&record, line, &self.project_folder);
        }
    }

    fn finish(&mut self) {
        if self.is_result_folder_pending {
            self.add_result_folder();
        }
        let result = mem::take(&mut self.latest_result);
        match json::parse_object::<RecordOutline>(&result, &mut String::new()) {
            Some(record) => {
                self.state.facts.add_out_of_order(&record, &result);
                self.state
                    .usage
                    .add(&record, &self.file_stem, &mut self.usage);
            }
            None if result.is_empty() => {}
            None => self.add_unparsed(&result),
        }
        self.state.usage.forget_old_responses();
        self.usage.ends_at = self.state.facts.ends_at().into();
    }
}
