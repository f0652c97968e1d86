//! Opens the vault on first use.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use smoor_core::SessionId;
use smoor_store::{SessionHome, Vault, VaultCopy};

/// The vault's files. Opening the vault lists all of them, so that is put off until a copy is
/// needed.
#[derive(Debug, Clone)]
pub(crate) struct LazyVault {
    folder: Arc<PathBuf>,
    vault: Arc<OnceLock<Vault>>,
}

impl LazyVault {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self {
            folder: Arc::new(folder),
            vault: Arc::default(),
        }
    }

    pub(crate) fn get(&self) -> &Vault {
        self.vault
            .get_or_init(|| Vault::open(self.folder().to_owned()))
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether `path` is inside the vault's folder.
    pub(crate) fn contains(&self, path: &Path) -> bool {
        path.starts_with(self.folder())
    }

    /// Returns the home that a session's newest copy was taken from.
    pub(crate) fn home_of(&self, id: &SessionId) -> Option<SessionHome> {
        self.get().copies(id).first().map(home_in_label)
    }

    /// Returns every session in the vault, with the home that its newest copy was taken from.
    pub(crate) fn homes(&self) -> Vec<(SessionId, SessionHome)> {
        self.get()
            .summarize(|id, copies| Some((id.clone(), home_in_label(copies.first()?))))
    }
}

fn home_in_label(copy: &VaultCopy) -> SessionHome {
    SessionHome::new(copy.label.agent.clone(), copy.label.home.clone())
}
