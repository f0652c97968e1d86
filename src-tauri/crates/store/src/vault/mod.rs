//! The vault: compressed copies of the agents' files, stored as `<agent>/<name>.zst`.
//!
//! Each copy carries its own label, so the vault survives the loss of the database, and any zstd
//! tool can extract the text. A file that has no readable label is never overwritten. This module
//! only stores copies; the `history` crate decides which files are copied and which copies are
//! dropped.

mod catalog;
mod copy;
mod label;

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use smoor_core::SessionId;
use smoor_system::files::{create_private_folder, private_options, sync_folder_of};
use walkdir::WalkDir;

pub use self::copy::VaultCopy;
pub use self::label::VaultLabel;

use self::catalog::CopyCatalog;
use crate::FilePosition;

/// The extension that a new vault file has until its first write is complete.
const PARTIAL_EXTENSION: &str = "part";

/// The vault's folder, and a list of the copies in it.
///
/// No lock is held while a copy is written, so the caller must make sure that only one thread at a
/// time writes the copies of one session.
#[derive(Debug)]
pub struct Vault {
    folder: PathBuf,
    catalog: Mutex<CopyCatalog>,
}

impl Vault {
    /// Reads the labels of all copies in `folder`, which need not exist yet.
    pub fn open(folder: PathBuf) -> Self {
        let mut catalog = CopyCatalog::default();
        let entries = WalkDir::new(&folder).into_iter().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_file()) {
            let file = entry.into_path();
            if file.extension() == Some(PARTIAL_EXTENSION.as_ref()) {
                // The first write of this copy was interrupted. Its original will be copied again.
                fs::remove_file(file).ok();
            } else if let Ok(Some(copy)) = VaultCopy::load(file.clone()) {
                catalog.insert(copy);
            } else {
                catalog.insert_unlabeled(file);
            }
        }
        Self {
            folder,
            catalog: Mutex::new(catalog),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Returns the total size of all copies.
    pub fn bytes(&self) -> u64 {
        self.catalog.lock().bytes()
    }

    /// Returns the files in the vault that cannot be read, or that lack the label which says what
    /// they are a copy of.
    pub fn unlabeled_files(&self) -> Vec<PathBuf> {
        self.catalog.lock().unlabeled().to_vec()
    }

    /// Returns the vault's unreadable or unidentified files that seem to belong to a session,
    /// because their path contains the session's id.
    pub fn unlabeled_files_of(&self, session: &SessionId) -> Vec<PathBuf> {
        let has_id = |relative: &Path| relative.to_string_lossy().contains(session.as_str());
        let mut files = self.unlabeled_files();
        files.retain(|file| file.strip_prefix(&self.folder).is_ok_and(has_id));
        files
    }

    /// Deletes the files that [`unlabeled_files_of`](Self::unlabeled_files_of) returns.
    pub fn remove_unlabeled_files_of(&self, session: &SessionId) -> io::Result<()> {
        for file in self.unlabeled_files_of(session) {
            remove_if_present(&file)?;
            self.catalog.lock().remove_unlabeled(&file);
        }
        Ok(())
    }

    /// Returns the sessions that have at least one copy.
    pub fn sessions(&self) -> Vec<SessionId> {
        self.summarize(|id, _| Some(id.clone()))
    }

    /// Calls `summarize` with the copies of each session, and collects its results. The closure
    /// runs under the vault's lock, so it must be quick and must not use the vault.
    pub fn summarize<T>(
        &self,
        summarize: impl Fn(&SessionId, &[VaultCopy]) -> Option<T>,
    ) -> Vec<T> {
        self.catalog
            .lock()
            .sessions()
            .filter_map(|(id, copies)| summarize(id, copies))
            .collect()
    }

    /// Returns a session's copies, the most recently written first.
    pub fn copies(&self, session: &SessionId) -> Vec<VaultCopy> {
        self.catalog.lock().copies(session).to_vec()
    }

    /// Returns the copies of one of a session's files, the most recently written first.
    pub fn copies_of_file(&self, session: &SessionId, name: &str) -> Vec<VaultCopy> {
        let catalog = self.catalog.lock();
        let copies = catalog.copies(session).iter();
        copies
            .filter(|copy| copy.label.name == name)
            .cloned()
            .collect()
    }

    /// Creates a new copy of `text`, beside any other copies with the same name. Returns the number
    /// of bytes that the copy takes.
    pub fn add(&self, text: &mut dyn Read, label: VaultLabel) -> io::Result<u64> {
        let file = self.unused_path(&label);
        let partial = self.path_for(&label, PARTIAL_EXTENSION);
        self.create_empty_file(&partial)?;

        let mut copy = VaultCopy {
            file: partial.clone(),
            stored: 0,
            label: VaultLabel {
                end: FilePosition::default(),
                ..label.clone()
            },
        };
        let written = copy
            .append(text, Vec::new(), label)
            .and_then(|()| fs::rename(&partial, &file));
        if let Err(error) = written {
            fs::remove_file(&partial).ok();
            return Err(error);
        }
        let stored = copy.stored;
        copy.file = file.clone();
        self.catalog.lock().insert(copy);
        sync_folder_of(&file)?;
        Ok(stored)
    }

    /// Appends `more` to a copy whose text ends with `tail`. Returns the number of bytes by which
    /// the copy grew.
    pub fn extend(
        &self,
        copy: &VaultCopy,
        more: &mut dyn Read,
        tail: Vec<u8>,
        label: VaultLabel,
    ) -> io::Result<u64> {
        let mut extended = copy.clone();
        extended.append(more, tail, label)?;
        let added = extended.stored - copy.stored;
        let mut catalog = self.catalog.lock();
        catalog.remove(copy);
        catalog.insert(extended);
        Ok(added)
    }

    /// Deletes a copy, and any folders of the vault that this leaves empty.
    pub fn remove(&self, copy: &VaultCopy) -> io::Result<()> {
        remove_if_present(&copy.file)?;
        self.catalog.lock().remove(copy);
        for folder in copy.file.ancestors().skip(1) {
            if folder == self.folder || fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Reloads those of a session's copies that another program has shortened or deleted.
    pub fn refresh(&self, session: &SessionId) {
        for copy in self.copies(session) {
            let metadata = copy.file.metadata();
            if metadata.is_ok_and(|metadata| metadata.len() >= copy.stored) {
                continue;
            }
            let mut catalog = self.catalog.lock();
            catalog.remove(&copy);
            if let Ok(Some(shorter)) = VaultCopy::load(copy.file.clone()) {
                catalog.insert(shorter);
            } else if copy.file.exists() {
                catalog.insert_unlabeled(copy.file);
            }
        }
    }

    fn path_for(&self, label: &VaultLabel, extension: &str) -> PathBuf {
        let folder = self.folder.join(label.agent.as_str());
        folder.join(format!("{}.{extension}", label.name))
    }

    /// Returns `<name>.zst`, or if that exists, the first free path of the form `<name>.2.zst`.
    fn unused_path(&self, label: &VaultLabel) -> PathBuf {
        let mut path = self.path_for(label, "zst");
        let mut number = 1;
        while path.exists() {
            number += 1;
            path = self.path_for(label, &format!("{number}.zst"));
        }
        path
    }

    fn create_empty_file(&self, file: &Path) -> io::Result<()> {
        let create = || {
            create_private_folder(file.parent().unwrap_or(&self.folder))?;
            private_options().create(true).append(true).open(file)?;
            io::Result::Ok(())
        };
        match create() {
            // The removal of another session's last copy can delete the empty folder in between.
            Err(error) if error.kind() == ErrorKind::NotFound => create(),
            outcome => outcome,
        }
    }
}

fn remove_if_present(file: &Path) -> io::Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
