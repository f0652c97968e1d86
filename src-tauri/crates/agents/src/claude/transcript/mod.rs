//! Reads `projects/<folder>/<id>.jsonl` and the subagents' files beside it.

mod entries;
mod facts;
mod record;
mod usage;

use std::io::{self, BufRead};
use std::path::Path;

use serde::{Deserialize, Serialize};
use smoor_core::conversation::Entry;

pub(super) use self::entries::{entries, entry_id};
pub(super) use self::record::{Block, Compaction, Kind, Message, Record};

use crate::lines::Lines;
use crate::{Digest, json};

/// What a digest must remember in order to read on later.
#[derive(Default, Serialize, Deserialize)]
struct Memo {
    facts: facts::Gathered,
    usage: usage::Counter,
}

pub(super) fn digest(path: &Path, input: &mut dyn BufRead, memo: Option<&str>) -> io::Result<Digest> {
    let (mut memo, mut lines) = match memo {
        Some(memo) => (serde_json::from_str(memo)?, Lines::from_middle(input)),
        None => (Memo::default(), Lines::from_start(input)),
    };
    let file_name = path.file_stem().unwrap_or_default().to_string_lossy();
    let project_folder = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let mut responses = Vec::new();
    while let Some(line) = lines.next()? {
        match Record::parse(&json::text(line.bytes)) {
            Some(record) => {
                memo.facts.add(&record, &project_folder);
                memo.usage.add(&record, &file_name, &mut responses);
            }
            None if line.complete => memo.facts.add_unreadable(),
            None => {}
        }
    }
    memo.usage.forget_old();
    Ok(Digest {
        facts: memo.facts.facts(),
        responses,
        ends_at: memo.facts.ends_at(),
        consumed: lines.consumed(),
        memo: serde_json::to_string(&memo)?,
    })
}

pub(super) fn read_conversation(input: &mut dyn BufRead, each: &mut dyn FnMut(Entry)) -> io::Result<()> {
    let mut lines = Lines::from_start(input);
    while let Some(line) = lines.next()? {
        if let Some(record) = Record::parse(&json::text(line.bytes)).filter(|record| !record.is_sidechain()) {
            entries(&record).into_iter().for_each(&mut *each);
        }
    }
    Ok(())
}
