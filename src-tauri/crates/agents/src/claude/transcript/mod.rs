//! Reads `projects/<folder>/<id>.jsonl` and the subagents' files beside it.

mod brief;
mod entries;
mod facts;
mod folders;
mod hooks;
mod record;
mod rejection;
mod usage;
mod user_text;
mod view;

use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use smoor_core::SessionId;
use smoor_core::conversation::Entry;
use smoor_core::usage::UsageBatch;

pub(super) use self::entries::{entries, entry_id};
pub(crate) use self::folders::folder_name;
pub(super) use self::record::{Block, Compaction, Kind, Message, Record, SYNTHETIC_MODEL};
pub(super) use self::view::{TranscriptViewer, context_in};

use self::brief::Brief;
use crate::common::json;
use crate::common::lines::Lines;
use crate::{EntryFilter, FileSummary};

/// What a digest must remember in order to read on later.
#[derive(Default, Serialize, Deserialize)]
struct Memo {
    facts: facts::Gathered,
    usage: usage::Counter,
}

/// `main` is the session of which this is the main transcript.
pub(super) fn digest(
    path: &Path,
    main: Option<SessionId>,
    input: &mut dyn Read,
    memo: Option<&str>,
) -> io::Result<FileSummary> {
    let mut memo: Memo = memo
        .map(serde_json::from_str)
        .transpose()?
        .unwrap_or_default();
    let file_name = path.file_stem().unwrap_or_default().to_string_lossy();
    let project_folder = path
        .parent()
        .and_then(Path::file_name)
        .unwrap_or_default()
        .to_string_lossy();
    let (mut usage, mut has_lost_usage) = (UsageBatch::new(super::ID.into()), false);
    let add_result_folder = |memo: &mut Memo, result: &[u8]| {
        if let Some(brief) = json::parse_object::<Brief>(result, &mut String::new()) {
            memo.facts.add_folder(&brief, result, &project_folder);
        }
    };
    let mut add =
        |memo: &mut Memo, brief: Option<&Brief>, line: &[u8], is_complete: bool| match brief {
            Some(brief) => {
                memo.facts.add(brief, line);
                memo.usage.add(brief, &file_name, &mut usage);
            }
            None if is_complete => {
                has_lost_usage |= has_usage(line);
                if serde_json::from_slice::<IgnoredAny>(line).is_err() {
                    memo.facts.add_unreadable();
                }
            }
            None => {}
        };

    // Tool results are most of the bytes. Only the last can matter: for its time, and for its folder
    // if no message has followed it.
    let (mut lines, mut last_result, mut result_is_latest) = (Lines::new(input), Vec::new(), false);
    while let Some(line) = lines.next()? {
        if line.complete && memo.facts.can_skip_results() && is_tool_result(line.bytes) {
            line.bytes.clone_into(&mut last_result);
            result_is_latest = true;
            continue;
        }
        let mut spare = String::new();
        let brief = json::parse_object::<Brief>(line.bytes, &mut spare);
        if let Some(brief) = &brief {
            let is_message =
                matches!(brief.kind, Kind::User | Kind::Assistant) && !brief.is_sidechain();
            if result_is_latest && memo.facts.names_another_folder(brief) {
                add_result_folder(&mut memo, &last_result);
                result_is_latest = false;
            }
            result_is_latest &= !is_message;
            memo.facts.add_folder(brief, line.bytes, &project_folder);
        }
        add(&mut memo, brief.as_ref(), line.bytes, line.complete);
    }
    if result_is_latest {
        add_result_folder(&mut memo, &last_result);
    }
    if !last_result.is_empty() {
        // Later lines may have named another.
        let branch = memo.facts.branch.clone();
        add(
            &mut memo,
            json::parse_object::<Brief>(&last_result, &mut String::new()).as_ref(),
            &last_result,
            true,
        );
        memo.facts.branch = branch;
    }

    memo.usage.forget_old();
    usage.ends_at = memo.facts.ends_at().into();
    let finding = memo.facts.finding(main);
    Ok(FileSummary {
        session: finding.as_ref().map(|(id, _)| id.clone()),
        findings: finding.into_iter().collect(),
        usage,
        has_records: lines.has_records(),
        skipped_line: lines.skipped_any() || has_lost_usage,
        consumed: lines.consumed(),
        reader_state: serde_json::to_string(&memo)?,
    })
}

pub(super) fn read_entries(
    input: &mut dyn Read,
    wanted: EntryFilter,
    each: &mut dyn FnMut(Entry),
) -> io::Result<u64> {
    let (mut lines, is_search) = (Lines::new(input), wanted == EntryFilter::Searchable);
    while let Some(line) = lines.next()? {
        if is_search && is_tool_result(line.bytes) {
            continue;
        }
        let line = json::sanitize(line.bytes);
        match Record::parse(&line) {
            Some(record) if is_search => {
                let is_image = |entry: &Entry| entry.text == smoor_core::Message::IMAGE_LABEL;
                entries(&record)
                    .into_iter()
                    .filter(|entry| !is_image(entry))
                    .for_each(&mut *each);
            }
            Some(record) if !record.is_sidechain() => {
                view::plain(&record, &line).into_iter().for_each(&mut *each)
            }
            _ => {}
        }
    }
    Ok(lines.consumed())
}

/// Without parsing, and whatever the order of the keys. Inside a string these quotes are escaped.
fn is_tool_result(line: &[u8]) -> bool {
    static RESULT: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"tool_use_id\""));
    RESULT.find(line).is_some() && !has_usage(line)
}

fn has_usage(line: &[u8]) -> bool {
    static USAGE: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"usage\""));
    USAGE.find(line).is_some()
}
