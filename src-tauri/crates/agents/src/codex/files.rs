//! Where a thread's rollouts are. Each is named `rollout-<time>-<thread>.jsonl`, with `_<segment>`
//! after the thread if a revert began it, and `.zst` at the end once it has been compressed.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use smoor_core::SessionId;
use uuid::Uuid;
use uuid::fmt::Hyphenated;
use walkdir::WalkDir;

use super::rollout;
use crate::{is_compressed, open};

#[derive(Debug)]
pub(super) struct Rollouts([PathBuf; 2]);

impl Rollouts {
    pub(super) fn in_home(home: &Path) -> Self {
        Self(["sessions", "archived_sessions"].map(|name| home.join(name)))
    }

    pub(super) fn folders(&self) -> &[PathBuf] {
        &self.0
    }

    pub(super) fn newest_of(&self, thread: &SessionId) -> io::Result<Option<PathBuf>> {
        Ok(self.all()?.into_iter().rfind(|path| thread_of(path) == Some(thread.as_str())))
    }

    /// A fork or a revert holds no history, only a pointer to where it ends in another file.
    pub(super) fn open_with_ancestors(&self, rollout: &Path) -> io::Result<Box<dyn Read>> {
        let (mut text, mut base) = (open(rollout)?, rollout::base_of(rollout)?);
        let mut others = if base.is_some() { self.all()? } else { Vec::new() };
        while let Some(pointer) = base {
            // Each is taken out, so that pointers in a circle come to an end.
            let is_base = |path: &PathBuf| stem(path).is_some_and(|stem| stem.ends_with(&pointer.thread_id));
            let Some(path) = others.iter().rposition(is_base).map(|index| others.remove(index)) else {
                return Err(io::Error::other(format!(
                    "it carries on from thread {}, whose rollout is gone",
                    pointer.thread_id
                )));
            };
            text = Box::new(open(&path)?.take(pointer.end_byte_offset.0).chain(&b"\n"[..]).chain(text));
            base = rollout::base_of(&path)?;
        }
        Ok(text)
    }

    /// Oldest first. While a file is there in both forms, the plain one is the newer.
    fn all(&self) -> io::Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for entry in self.0.iter().flat_map(|folder| WalkDir::new(folder).follow_links(true)) {
            match entry {
                Ok(entry) => found.extend(thread_of(entry.path()).is_some().then(|| entry.into_path())),
                Err(error)
                    if error.depth() > 0 || error.io_error().is_some_and(|it| it.kind() == ErrorKind::NotFound) => {}
                Err(error) => return Err(error.into()),
            }
        }
        found.sort_by_cached_key(|path| (stem(path).map(str::to_owned), !is_compressed(path)));
        Ok(found)
    }
}

/// The name of a history file, without its endings.
pub(super) fn stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    name.strip_suffix(".zst").unwrap_or(name).strip_suffix(".jsonl")
}

pub(super) fn thread_of(path: &Path) -> Option<&str> {
    let name = stem(path)?.split('_').next()?;
    name.get(name.len().checked_sub(Hyphenated::LENGTH)?..).filter(|id| Uuid::try_parse(id).is_ok())
}
