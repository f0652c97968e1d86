//! Suggests the files and folders that an `@` mention in a message can refer to.

use std::path::Path;

use ignore::{DirEntry, WalkBuilder};
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher};

/// The most directory entries to consider when suggesting paths for an `@` mention. Suggestions are
/// computed on every keystroke, and the session's folder may be as large as the user's home.
const MAX_ENTRIES: usize = 50_000;
const MAX_SUGGESTIONS: usize = 20;

/// Returns the paths under `folder` that best match `query`, best first. The paths are relative to
/// `folder`, and the path of a folder ends with a slash.
pub(super) fn suggest_paths(folder: &Path, query: &str) -> Vec<String> {
    let walk = WalkBuilder::new(folder)
        .hidden(false)
        .require_git(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let mut paths: Vec<String> = walk
        .flatten()
        .take(MAX_ENTRIES)
        .filter_map(|entry| relative_path(&entry, folder))
        .collect();
    // The matcher's sort is stable, so the shortest path wins among equally good matches.
    paths.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));

    let pattern = Pattern::new(
        query,
        CaseMatching::Ignore,
        Normalization::Smart,
        AtomKind::Fuzzy,
    );
    let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
    pattern
        .match_list(paths, &mut matcher)
        .into_iter()
        .take(MAX_SUGGESTIONS)
        .map(|(path, _score)| path)
        .collect()
}

/// Returns a path relative to `folder`, or `None` for `folder` itself and for a path that is not
/// valid UTF-8.
fn relative_path(entry: &DirEntry, folder: &Path) -> Option<String> {
    let path = entry.path().strip_prefix(folder).ok()?.to_str()?;
    if path.is_empty() {
        None
    } else if entry.file_type()?.is_dir() {
        Some(format!("{path}/"))
    } else {
        Some(path.to_owned())
    }
}
