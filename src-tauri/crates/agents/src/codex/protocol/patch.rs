//! A patch that waits for approval, with every line that it would remove.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;
use smoor_core::conversation::FileChange;

use crate::common::diff::{added_lines, unified_diff};
use crate::common::json::str_or_empty;

/// The contents of a larger file are not shown.
const MAX_SHOWN_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Patch {
    pub changes: Vec<FileChange>,
    pub warnings: Vec<String>,
    /// The files that an approval for the session covers.
    pub paths: Vec<String>,
}

impl Patch {
    /// Takes the `changes` of a `fileChange` item. Codex does not say when a file that it adds or moves replaces
    /// another, so those paths are read.
    pub(super) fn new(changes: &[Value], folder: &Path) -> Self {
        let mut patch = Self::default();
        for change in changes {
            patch.add(change, folder);
        }
        patch
    }

    pub(super) fn text(&self) -> String {
        let describe = |change: &FileChange| {
            format!(
                "{} ({})\n{}",
                change.path,
                change.remark.as_deref().unwrap_or("changed"),
                change.diff.trim_end()
            )
        };
        Vec::from_iter(self.changes.iter().map(describe)).join("\n")
    }

    /// For a file that is added or deleted, the "diff" is the file's text.
    fn add(&mut self, change: &Value, folder: &Path) {
        let (path, diff, kind) = (
            str_or_empty(&change["path"]),
            str_or_empty(&change["diff"]),
            &change["kind"],
        );
        self.paths.push(path.to_owned());
        match (str_or_empty(&kind["type"]), kind["move_path"].as_str()) {
            ("add", _) => {
                let change = match self.overwritten_text(path, folder) {
                    Some(old) => FileChange::new(
                        path,
                        Some("overwritten".to_owned()),
                        unified_diff(&old, diff),
                    ),
                    None => added_lines(path, Some("new"), diff),
                };
                self.changes.push(change);
            }
            ("delete", _) => self.changes.push(removed(path, "deleted", diff)),
            (_, None) => self
                .changes
                .push(FileChange::new(path, None, diff.to_owned())),
            (_, Some(target)) => {
                self.paths.push(target.to_owned());
                self.changes.push(FileChange::new(
                    path,
                    Some(format!("moved to {target}")),
                    diff.to_owned(),
                ));
                if target != path
                    && let Some(old) = self.overwritten_text(target, folder)
                {
                    self.changes.push(removed(target, "overwritten", &old));
                }
            }
        }
    }

    /// Warns if a file is at `path`, and returns its text, which is empty if it cannot be shown.
    fn overwritten_text(&mut self, path: &str, folder: &Path) -> Option<String> {
        let file = folder.join(path);
        let text = match fs::metadata(&file) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return None;
            }
            Ok(metadata) if metadata.is_file() && metadata.len() <= MAX_SHOWN_BYTES => {
                fs::read_to_string(file).ok()
            }
            _ => None,
        };
        let remark = if text.is_some() {
            ""
        } else {
            " Its contents cannot be shown."
        };
        self.warnings
            .push(format!("This overwrites the existing file {path}.{remark}"));
        Some(text.unwrap_or_default())
    }
}

fn removed(path: &str, remark: &str, text: &str) -> FileChange {
    FileChange::new(
        path,
        Some(remark.to_owned()),
        text.lines().map(|line| format!("-{line}\n")).collect(),
    )
}
