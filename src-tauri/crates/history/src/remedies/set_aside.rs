//! The folder that keeps the files that a restore from the vault has displaced.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use smoor_core::{Refusal, SessionId};
use smoor_system::files::sync_folder_of;
use walkdir::{DirEntry, WalkDir};

use super::staged_file::{create_parent_folder, not_written};

/// The `set-aside` folder in Smoor's data folder, which keeps the transcripts that a restore
/// replaced with vault copies. It has a dated subfolder for each restore.
#[derive(Debug, Clone)]
pub(crate) struct SetAsideFolder {
    path: PathBuf,
}

impl SetAsideFolder {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path }
    }

    /// Moves `file` into the subfolder for the restore that began at `time`, if `file` exists.
    /// Returns the file's new path.
    pub(super) fn move_in(&self, file: &Path, time: Timestamp) -> Result<Option<PathBuf>, Refusal> {
        let (Ok(_), Some(name)) = (file.symlink_metadata(), file.file_name()) else {
            return Ok(None);
        };
        let subfolder = time.strftime("%Y-%m-%dT%H-%M-%S%.3fZ").to_string();
        let destination = self.path.join(subfolder).join(name);
        move_file(file, &destination).map_err(not_written(&destination))?;
        Ok(Some(destination))
    }

    /// Lists the transcripts of these sessions that a restore replaced and moved to the `set-aside`
    /// folder.
    pub(crate) fn files_of(&self, ids: &BTreeSet<SessionId>) -> Vec<PathBuf> {
        let belongs_to_sessions = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            !entry.file_type().is_dir() && ids.iter().any(|id| name.contains(id.as_str()))
        };
        WalkDir::new(&self.path)
            .into_iter()
            .flatten()
            .filter(belongs_to_sessions)
            .map(DirEntry::into_path)
            .collect()
    }

    /// Deletes a set-aside file, and its dated subfolder if that is then empty.
    pub(crate) fn remove(&self, file: &Path) -> io::Result<()> {
        fs::remove_file(file)?;
        if let Some(subfolder) = file.parent() {
            fs::remove_dir(subfolder).ok();
        }
        Ok(())
    }
}

/// Moves a file durably, even to another file system.
fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    create_parent_folder(to)?;
    match fs::rename(from, to) {
        Ok(()) => sync_folder_of(to),
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            let moved = copy_and_delete(from, to);
            if moved.is_err() {
                fs::remove_file(to).ok();
            }
            moved
        }
        Err(error) => Err(error),
    }
}

fn copy_and_delete(from: &Path, to: &Path) -> io::Result<()> {
    fs::copy(from, to)?;
    File::open(to)?.sync_all()?;
    sync_folder_of(to)?;
    fs::remove_file(from)
}
