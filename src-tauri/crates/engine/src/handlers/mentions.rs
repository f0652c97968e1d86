//! The files that an `@` can name.

use std::path::Path;

use ignore::WalkBuilder;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher};

/// A home folder is no project, and must not take seconds at every key.
const FILES_LOOKED_AT: usize = 50_000;
const SUGGESTIONS: usize = 20;

/// Relative to `folder`, the best first. A folder ends with a slash.
pub(crate) fn files(folder: &Path, text: &str) -> Vec<String> {
    let walk = WalkBuilder::new(folder)
        .hidden(false)
        .require_git(false)
        .filter_entry(|it| it.file_name() != ".git")
        .build();
    let named = |entry: ignore::DirEntry| {
        let path = entry
            .path()
            .strip_prefix(folder)
            .ok()?
            .to_str()
            .filter(|path| !path.is_empty())?;
        Some(if entry.file_type()?.is_dir() {
            format!("{path}/")
        } else {
            path.to_owned()
        })
    };
    let mut paths: Vec<String> = walk
        .flatten()
        .take(FILES_LOOKED_AT)
        .filter_map(named)
        .collect();
    paths.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    let pattern = Pattern::new(
        text,
        CaseMatching::Ignore,
        Normalization::Smart,
        AtomKind::Fuzzy,
    );
    let best = pattern.match_list(paths, &mut Matcher::new(Config::DEFAULT.match_paths()));
    best.into_iter()
        .take(SUGGESTIONS)
        .map(|(path, _)| path)
        .collect()
}
