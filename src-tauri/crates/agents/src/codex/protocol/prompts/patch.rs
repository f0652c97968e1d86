//! Builds the preview of a patch that waits for approval, including every line that the patch would
//! remove.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;
use smoor_core::conversation::FileChange;

use crate::common::diff::{added_lines, unified_diff};
use crate::common::json::str_or_empty;

/// The size of the largest file whose contents are shown when a patch overwrites it.
const MAX_SHOWN_BYTES: u64 = 1 << 20;

/// What a patch would do to the files on disk.
#[derive(Default)]
pub(super) struct PatchPreview {
    pub changes: Vec<FileChange>,
    pub warnings: Vec<String>,
    /// The files that the user would allow Codex to change by answering "Allow for this session".
    pub paths: Vec<String>,
}

impl PatchPreview {
    /// Builds the preview from the `changes` of a `fileChange` item. Codex does not say when an
    /// added or moved file replaces an existing one, so those paths are read from disk.
    pub(super) fn new(changes: &[Value], folder: &Path) -> Self {
        let mut patch = Self::default();
        for change in changes {
            patch.add(change, folder);
        }
        patch
    }

    /// Returns what the patch would change, as plain text.
    pub(super) fn text(&self) -> String {
        let describe = |change: &FileChange| {
            format!(
                "{} ({})\n{}",
                change.path,
                change.remark.as_deref().unwrap_or("changed"),
                change.diff.trim_end()
            )
        };
        let files: Vec<String> = self.changes.iter().map(describe).collect();
        files.join("\n")
    }

    /// Adds one file's change to the preview of a patch. If the file is added or deleted, Codex's
    /// `diff` is the file's text.
    fn add(&mut self, change: &Value, folder: &Path) {
        let path = str_or_empty(&change["path"]);
        let diff = str_or_empty(&change["diff"]);
        let kind = &change["kind"];
        self.paths.push(path.to_owned());
        match (str_or_empty(&kind["type"]), kind["move_path"].as_str()) {
            ("add", _) => {
                let change = match self.overwritten_text(path, folder) {
                    Some(old) => FileChange::new(
                        path,
                        Some("overwritten".to_owned()),
                        unified_diff(&old, diff),
                    )
                    .numbered(),
                    None => added_lines(path, Some("new"), diff),
                };
                self.changes.push(change);
            }
            ("delete", _) => self.changes.push(removed(path, "deleted", diff)),
            (_, None) => self
                .changes
                .push(FileChange::new(path, None, diff.to_owned()).numbered()),
            (_, Some(target)) => {
                self.paths.push(target.to_owned());
                self.changes.push(
                    FileChange::new(path, Some(format!("moved to {target}")), diff.to_owned())
                        .numbered(),
                );
                if target != path
                    && let Some(old) = self.overwritten_text(target, folder)
                {
                    self.changes.push(removed(target, "overwritten", &old));
                }
            }
        }
    }

    /// If a patch would overwrite a file at `path`, adds a warning to the preview and returns the
    /// file's text. That text is empty if it cannot be shown.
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
    .numbered()
}
