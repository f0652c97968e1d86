//! Writes a new file into an agent's home atomically.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use smoor_core::Refusal;
use smoor_system::files::{create_private_folder, sync_folder_of};
use tempfile::NamedTempFile;

/// A complete temporary file next to its destination. Dropping it deletes the temporary file.
pub(super) struct StagedFile {
    file: NamedTempFile,
    destination: PathBuf,
}

impl StagedFile {
    /// Writes `text` to disk. The file has a fresh modification time, so an agent that deletes old
    /// transcripts will not delete it soon.
    pub(super) fn write(destination: PathBuf, text: &mut dyn Read) -> Result<Self, Refusal> {
        let file = write_temporary(&destination, text).map_err(not_written(&destination))?;
        Ok(Self { file, destination })
    }

    /// Moves the file to its destination. Fails if another file is already there.
    pub(super) fn commit(self) -> Result<(), Refusal> {
        let refusal = not_written(&self.destination);
        self.file
            .persist_noclobber(&self.destination)
            .map_err(|failure| refusal(failure.error))?;
        sync_folder_of(&self.destination).map_err(refusal)
    }
}

fn write_temporary(destination: &Path, text: &mut dyn Read) -> io::Result<NamedTempFile> {
    let folder = create_parent_folder(destination)?;
    let mut file = tempfile::Builder::new()
        .prefix(".smoor-")
        .tempfile_in(folder)?;
    io::copy(text, file.as_file_mut())?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Creates the folder that `path` is in, and returns that folder.
pub(super) fn create_parent_folder(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    create_private_folder(folder)?;
    Ok(folder)
}

/// Returns a function for `map_err` that turns a failed write of `path` into a refusal. Only the
/// error's kind is shown, because its full text can name a temporary file.
pub(super) fn not_written(path: &Path) -> impl Fn(io::Error) -> Refusal {
    move |error| Refusal::NotWritten {
        path: path.into(),
        cause: error.kind().to_string(),
    }
}
