//! Edits of files as diffs, and what else both agents' tools have in common.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use similar::TextDiff;
use smoor_core::conversation::{FileChange, Todo, TodoStatus};

/// Past this the diff is still right, only not the shortest.
const PATIENCE: Duration = Duration::from_millis(50);
const LINES_OF_CONTEXT: usize = 3;
const SMALL_FILE_BYTES: u64 = 1 << 20;

pub(crate) fn between(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
    diff.unified_diff()
        .context_radius(LINES_OF_CONTEXT)
        .missing_newline_hint(false)
        .to_string()
}

pub(crate) fn written(path: &str, remark: Option<&str>, content: &str) -> FileChange {
    FileChange::new(
        path,
        remark.map(str::to_owned),
        content.lines().map(|line| format!("+{line}\n")).collect(),
    )
}

/// The text of a regular file of at most 1 MiB. Anything else, such as a pipe, could keep a codec waiting.
pub(crate) fn read_small_file(path: &Path) -> io::Result<String> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?
        .take(SMALL_FILE_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > SMALL_FILE_BYTES {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not text"))
}

/// `text` names the field that has an item's words.
pub(crate) fn todos(items: &Value, text: &str) -> Vec<Todo> {
    let todo = |item: &Value| {
        let status = TodoStatus::deserialize(&item["status"]).unwrap_or(TodoStatus::Pending);
        Some(Todo {
            text: item[text].as_str()?.to_owned(),
            status,
        })
    };
    items
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(todo)
        .collect()
}

/// A command's output, without the colours that it meant for a terminal.
pub(crate) fn uncoloured(output: &str) -> String {
    anstream::adapter::strip_str(output).to_string()
}
