//! Where a thread's rollouts are. Each is named `rollout-<time>-<thread>.jsonl`, with `_<segment>`
//! after the thread if a revert began it, and `.zst` at the end once it has been compressed.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use uuid::Uuid;
use uuid::fmt::Hyphenated;
use walkdir::WalkDir;

use crate::is_compressed;

#[derive(Debug)]
pub(super) struct Rollouts {
    folders: [PathBuf; 2],
    /// As of the last search for a base. Else each of thousands of forks would walk the whole home.
    listed: Mutex<Vec<PathBuf>>,
}

impl Rollouts {
    pub(super) fn in_home(home: &Path) -> Self {
        Self {
            folders: ["sessions", "archived_sessions"].map(|name| home.join(name)),
            listed: Mutex::default(),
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

    /// The path for the rollout of a new `thread` that has the time of `neighbour`. It is in the
    /// same folder, or for an archived neighbour in the folder of that day.
    pub(super) fn place_beside(&self, neighbour: &Path, thread: &str) -> PathBuf {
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

    pub(super) fn ending_with(&self, ending: &str) -> io::Result<Option<PathBuf>> {
        let is_it = |path: &&PathBuf| name_of(path).is_some_and(|name| name.ends_with(ending));
        let still_counts = |path: &&PathBuf| path.is_file() && !is_superseded(path);
        let mut listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = listed.iter().rfind(is_it).filter(still_counts) {
            return Ok(Some(known.clone()));
        }
        *listed = self.matching(|_| true)?;
        Ok(listed.iter().rfind(is_it).cloned())
    }

    /// Oldest first.
    pub(super) fn matching(&self, is_wanted: impl Fn(&Path) -> bool) -> io::Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for entry in self
            .folders
            .iter()
            .flat_map(|folder| WalkDir::new(folder).follow_links(true))
        {
            match entry {
                Ok(entry) => found.extend(
                    Some(entry.into_path()).filter(|it| thread_of(it).is_some() && is_wanted(it)),
                ),
                Err(error)
                    if error.depth() > 0
                        || error
                            .io_error()
                            .is_some_and(|it| it.kind() == ErrorKind::NotFound) => {}
                Err(error) => return Err(error.into()),
            }
        }
        found.retain(|path| !is_superseded(path));
        found.sort_by_cached_key(|path| name_of(path));
        Ok(found)
    }
}

/// While a file is there in both forms, the plain one is the newer, and alone counts.
fn is_superseded(path: &Path) -> bool {
    is_compressed(path) && path.with_extension("").exists()
}

/// The name of a history file, without its endings.
pub(super) fn stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    name.strip_suffix(".zst")
        .unwrap_or(name)
        .strip_suffix(".jsonl")
}

pub(super) fn name_of(path: &Path) -> Option<String> {
    stem(path).map(|stem| format!("{stem}.jsonl"))
}

pub(super) fn thread_of(path: &Path) -> Option<&str> {
    let name = stem(path)?.split('_').next()?;
    name.get(name.len().checked_sub(Hyphenated::LENGTH)?..)
        .filter(|id| Uuid::try_parse(id).is_ok())
}
