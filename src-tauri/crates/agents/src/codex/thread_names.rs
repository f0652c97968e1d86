//! Reads `session_index.jsonl`, to which Codex appends a line whenever a thread is named.

use std::io::{self, Read};

use serde::Deserialize;
use smoor_core::SessionId;
use smoor_core::conversation::headline;
use smoor_core::session::FactsUpdate;
use smoor_core::usage::UsageBatch;

use crate::FileSummary;
use crate::common::json;
use crate::common::lines::Lines;

#[derive(Deserialize)]
struct IndexLine {
    id: SessionId,
    thread_name: String,
}

pub(super) fn summarize(input: &mut dyn Read) -> io::Result<FileSummary> {
    let mut lines = Lines::new(input);
    let mut findings = Vec::new();
    while let Some(line) = lines.next()? {
        if let Some(IndexLine { id, thread_name }) =
            json::parse_object(line.bytes, &mut String::new())
        {
            findings.push((id, FactsUpdate::Named(headline(&thread_name))));
        }
    }
    let usage = UsageBatch::new(super::ID.into());
    Ok(FileSummary {
        session: None,
        findings,
        usage,
        has_records: true,
        skipped_line: false,
        consumed: lines.consumed(),
        reader_state: String::new(),
    })
}
