//! A file for an agent's home, written in full beside its place before it takes that place.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use smoor_core::Refusal;
use smoor_system::files::{create_private_folder, sync_folder_of};
use tempfile::NamedTempFile;

/// Dropping it leaves nothing behind.
pub(super) struct Staged {
    file: NamedTempFile,
    place: PathBuf,
}

impl Staged {
    /// It is new, and so far from the agent's next sweep.
    pub(super) fn write(place: PathBuf, text: &mut dyn Read) -> Result<Self, Refusal> {
        let mut write = || {
            let mut file = tempfile::Builder::new()
                .prefix(".smoor-")
                .tempfile_in(make_folder_for(&place)?)?;
            io::copy(text, file.as_file_mut())?;
            file.as_file().sync_all().map(|()| file)
        };
        Ok(Self {
            file: write().map_err(not_written(&place))?,
            place,
        })
    }

    /// It never replaces a file.
    pub(super) fn commit(self) -> Result<(), Refusal> {
        let persisted = self
            .file
            .persist_noclobber(&self.place)
            .map_err(|failed| failed.error);
        persisted
            .and_then(|_| sync_folder_of(&self.place))
            .map_err(not_written(&self.place))
    }
}

pub(super) fn set_aside(file: &Path, place: &Path) -> Result<(), Refusal> {
    let moved = make_folder_for(place).and_then(|_| match fs::rename(file, place) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            let copied = fs::copy(file, place)
                .and_then(|_| File::open(place)?.sync_all())
                .and_then(|()| sync_folder_of(place));
            copied
                .and_then(|()| fs::remove_file(file))
                .inspect_err(|_| drop(fs::remove_file(place)))
        }
        moved => moved.and_then(|()| sync_folder_of(place)),
    });
    moved.map_err(not_written(place))
}

fn make_folder_for(place: &Path) -> io::Result<&Path> {
    let folder = place.parent().ok_or(ErrorKind::InvalidInput)?;
    create_private_folder(folder).map(|()| folder)
}

fn not_written(path: &Path) -> impl Fn(io::Error) -> Refusal {
    // The error of a temporary file would name that file too.
    move |error| Refusal::NotWritten {
        path: path.into(),
        cause: error.kind().to_string(),
    }
}
