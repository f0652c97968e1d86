//! The in-memory list of the vault's files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use smoor_core::SessionId;

use super::VaultCopy;

/// The vault's copies by session, and their total size. A session with no copies has no entry.
#[derive(Debug, Default)]
pub(super) struct CopyCatalog {
    /// Each session's copies, the most recently written first.
    sessions: BTreeMap<SessionId, Vec<VaultCopy>>,
    /// The files in the vault that cannot be read, or that lack the label which says what they are
    /// a copy of.
    unlabeled: Vec<PathBuf>,
    bytes: u64,
}

impl CopyCatalog {
    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(super) fn sessions(&self) -> impl Iterator<Item = (&SessionId, &Vec<VaultCopy>)> {
        self.sessions.iter()
    }

    pub(super) fn copies(&self, session: &SessionId) -> &[VaultCopy] {
        self.sessions.get(session).map_or(&[], Vec::as_slice)
    }

    pub(super) fn insert(&mut self, copy: VaultCopy) {
        self.bytes += copy.stored;
        let copies = self.sessions.entry(copy.label.session.clone()).or_default();
        let position = copies.partition_point(|other| other.label.written > copy.label.written);
        copies.insert(position, copy);
    }

    /// Removes `copy` from the list of the vault's copies. Its file is not deleted.
    pub(super) fn remove(&mut self, copy: &VaultCopy) {
        let Some(copies) = self.sessions.get_mut(&copy.label.session) else {
            return;
        };
        for removed in copies.extract_if(.., |other| other.file == copy.file) {
            self.bytes -= removed.stored;
        }
        if copies.is_empty() {
            self.sessions.remove(&copy.label.session);
        }
    }

    pub(super) fn unlabeled(&self) -> &[PathBuf] {
        &self.unlabeled
    }

    pub(super) fn insert_unlabeled(&mut self, file: PathBuf) {
        self.unlabeled.push(file);
    }

    pub(super) fn remove_unlabeled(&mut self, file: &Path) {
        self.unlabeled.retain(|other| other != file);
    }
}
