//! The files in which the window keeps drafts for as long as no engine can store them.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;
use smoor_api::Paths;
use smoor_system::files::{create_private_folder, private_options};

const EXTENSION: &str = "json";
/// The extension of a backup that is being written.
const PARTIAL_EXTENSION: &str = "partial";

/// The folder of draft backups, which has one private file for each draft. Only the window knows
/// what a backup's JSON means.
#[derive(Debug, Clone)]
pub struct DraftBackups {
    folder: PathBuf,
}

impl DraftBackups {
    pub fn new(paths: &Paths) -> Self {
        Self {
            folder: paths.draft_backups(),
        }
    }

    /// Returns every readable backup by the key of its draft.
    pub fn read_all(&self) -> BTreeMap<String, Value> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|found| found == EXTENSION))
            .filter_map(|path| {
                let backup = read_json(&path)
                    .inspect_err(|error| tracing::warn!(%error, "could not read a draft backup"))
                    .ok()?;
                Some((path.file_stem()?.to_str()?.to_owned(), backup))
            })
            .collect()
    }

    /// Replaces a draft's backup. After a failure, the earlier backup is still whole.
    pub fn write(&self, key: &str, backup: &Value) -> io::Result<()> {
        let path = self.path_of(key).ok_or(ErrorKind::InvalidFilename)?;
        let partial = path.with_extension(PARTIAL_EXTENSION);
        create_private_folder(&self.folder)?;
        let mut options = private_options();
        options.write(true).create(true).truncate(true);
        options
            .open(&partial)?
            .write_all(backup.to_string().as_bytes())?;
        fs::rename(partial, path)
    }

    /// Deletes a draft's backup, if it has one.
    pub fn delete(&self, key: &str) -> io::Result<()> {
        let Some(path) = self.path_of(key) else {
            return Ok(());
        };
        for file in [path.with_extension(PARTIAL_EXTENSION), path] {
            if let Err(error) = fs::remove_file(file)
                && error.kind() != ErrorKind::NotFound
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Returns the path of a draft's backup, or `None` if the key is not a plain file name.
    fn path_of(&self, key: &str) -> Option<PathBuf> {
        let is_plain = Path::new(key).file_name().is_some_and(|name| name == key);
        is_plain.then(|| self.folder.join(format!("{key}.{EXTENSION}")))
    }
}

fn read_json(path: &Path) -> io::Result<Value> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}
