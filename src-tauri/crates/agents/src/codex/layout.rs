//! Finds the rollouts in a Codex home.
//!
//! A rollout is named `rollout-<time>-<thread>.jsonl`. If a revert started the file, `_<segment>`
//! follows the thread's id. A compressed rollout has `.zst` appended.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use uuid::Uuid;
use uuid::fmt::Hyphenated;
use walkdir::WalkDir;

use crate::is_compressed;

/// The two folders that hold a home's rollouts.
#[derive(Debug)]
pub(super) struct RolloutFolders {
    /// The folder of the active rollouts, and the folder of the archived ones.
    folders: [PathBuf; 2],
    /// The paths of all rollouts, as of the last search for one by name. Without this cache, each
    /// of thousands of forks would walk the whole home to find the rollout that it was forked from.
    cached_paths: Mutex<Vec<PathBuf>>,
}

impl RolloutFolders {
    pub(super) fn in_home(home: &Path) -> Self {
        Self {
            folders: ["sessions", "archived_sessions"].map(|name| home.join(name)),
            cached_paths: Mutex::default(),
        }
    }

    pub(super) fn folders(&self) -> &[PathBuf] {
        &self.folders
    }

    pub(super) fn is_archived(&self, rollout: &Path) -> bool {
        rollout.starts_with(&self.folders[1])
    }

    /// The folder of the rollouts that are not archived.
    pub(super) fn active_folder(&self) -> &Path {
        &self.folders[0]
    }

    /// Returns the path for the rollout of a new `thread`, dated like `neighbour`. The path is in
    /// the same folder, unless `neighbour` is archived, in which case it is in the active folder
    /// for that day.
    pub(super) fn path_beside(&self, neighbour: &Path, thread: &str) -> PathBuf {
        let before_id = stem(neighbour)
            .zip(thread_of(neighbour))
            .and_then(|(stem, id)| stem.split_once(id));
        let prefix = before_id.map_or("rollout-", |(prefix, _)| prefix);
        let name = format!("{prefix}{thread}.jsonl");
        if !self.is_archived(neighbour) {
            return neighbour.with_file_name(name);
        }
        let day: PathBuf = prefix.split(['-', 'T']).skip(1).take(3).collect();
        self.active_folder().join(day).join(name)
    }

    /// Returns the newest rollout whose [`stable_name`] ends with `suffix`.
    pub(super) fn find_by_suffix(&self, suffix: &str) -> io::Result<Option<PathBuf>> {
        let has_suffix =
            |path: &&PathBuf| stable_name(path).is_some_and(|name| name.ends_with(suffix));
        let is_current = |path: &&PathBuf| path.is_file() && !is_superseded(path);
        let mut cached_paths = self.cached_paths.lock();
        if let Some(known) = cached_paths.iter().rfind(has_suffix).filter(is_current) {
            return Ok(Some(known.clone()));
        }
        *cached_paths = self.matching(|_| true)?;
        Ok(cached_paths.iter().rfind(has_suffix).cloned())
    }

    /// Returns the rollouts that `is_wanted` accepts, oldest first.
    pub(super) fn matching(&self, is_wanted: impl Fn(&Path) -> bool) -> io::Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for folder in &self.folders {
            for entry in WalkDir::new(folder).follow_links(true) {
                match entry {
                    Ok(entry) if thread_of(entry.path()).is_some() && is_wanted(entry.path()) => {
                        found.push(entry.into_path());
                    }
                    Err(error) if is_unreadable_root(&error) => return Err(error.into()),
                    _ => {}
                }
            }
        }
        found.retain(|path| !is_superseded(path));
        found.sort_by_cached_key(|path| stable_name(path));
        Ok(found)
    }
}

/// Whether a walk failed because the folder of active or archived rollouts exists but cannot be
/// read. Errors further down are skipped.
fn is_unreadable_root(error: &walkdir::Error) -> bool {
    error.depth() == 0 && error.io_error().map(io::Error::kind) != Some(ErrorKind::NotFound)
}

/// Whether a compressed rollout also exists uncompressed, in which case that file is the newer one.
fn is_superseded(path: &Path) -> bool {
    is_compressed(path) && path.with_extension("").exists()
}

/// Returns the name of a history file without `.jsonl` and `.zst`, or `None` for any other file.
pub(super) fn stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    name.strip_suffix(".zst")
        .unwrap_or(name)
        .strip_suffix(".jsonl")
}

/// Returns the name that a history file has when it is not compressed.
pub(super) fn stable_name(path: &Path) -> Option<String> {
    stem(path).map(|stem| format!("{stem}.jsonl"))
}

/// Returns the id of the thread in a rollout's file name, or `None` if the file is not a rollout.
pub(super) fn thread_of(path: &Path) -> Option<&str> {
    let name = stem(path)?.split('_').next()?;
    name.get(name.len().checked_sub(Hyphenated::LENGTH)?..)
        .filter(|id| Uuid::try_parse(id).is_ok())
}
