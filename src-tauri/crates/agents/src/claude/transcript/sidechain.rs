//! Finds the subagents that Claude Code 1 wrote into the session's own transcript.
//!
//! The records of such a subagent form a *sidechain*. They do not name the tool call that started
//! the subagent, but the first record repeats the instructions that the call gave the subagent.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Read};
use std::ops::ControlFlow;

use memchr::memmem;
use serde_json::Value;

use crate::common::json::{self, array_or_empty, string_or_empty};
use crate::common::lines::for_each_line;

/// Returns the offsets of the lines of the subagent that the tool call with the id `call` started.
pub(super) fn line_offsets(transcript: &mut dyn Read, call: &str) -> io::Result<BTreeSet<u64>> {
    let mut prompt = Value::Null;
    let mut uuids = HashSet::<String>::new();
    let mut offsets = BTreeSet::new();
    let mut offset = 0;
    for_each_line(transcript, |line, line_end| {
        // These searches are much faster than parsing every line.
        let wanted = if prompt.is_null() {
            call
        } else {
            "\"isSidechain\":true"
        };
        if memmem::find(line, wanted.as_bytes()).is_some()
            && let Some(record) = json::parse_object::<Value>(line, &mut String::new())
        {
            let content = &record["message"]["content"];
            if prompt.is_null() {
                let mut blocks = array_or_empty(content).iter();
                if let Some(block) = blocks.find(|block| block["id"] == call) {
                    prompt = block["input"]["prompt"].clone();
                }
            } else if record["parentUuid"].as_str().map_or_else(
                || uuids.is_empty() && *content == prompt,
                |parent| uuids.contains(parent),
            ) {
                uuids.insert(string_or_empty(&record["uuid"]));
                offsets.insert(offset);
            }
        }
        offset = line_end.unwrap_or(offset);
        ControlFlow::Continue(())
    })?;
    Ok(offsets)
}
