//! Describes changes to files as diffs.

use std::time::Duration;

use similar::TextDiff;
use smoor_core::conversation::FileChange;

/// How long to search for the shortest diff. After that the diff is still correct, but longer.
const DIFF_TIMEOUT: Duration = Duration::from_millis(50);
const LINES_OF_CONTEXT: usize = 3;

/// The unified diff from `old` to `new`, without file headers.
pub(crate) fn unified_diff(old: &str, new: &str) -> String {
    TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_lines(old, new)
        .unified_diff()
        .context_radius(LINES_OF_CONTEXT)
        .missing_newline_hint(false)
        .to_string()
}

/// A change that shows every line of `content` as added to the file at `path`.
pub(crate) fn added_lines(path: &str, remark: Option<&str>, content: &str) -> FileChange {
    let diff = content.lines().map(|line| format!("+{line}\n")).collect();
    FileChange::new(path, remark.map(str::to_owned), diff).numbered()
}
