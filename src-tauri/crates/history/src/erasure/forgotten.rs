//! Finishes forgetting sessions: removes their text from the vault, from the set-aside folder and
//! from the database's files.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use smoor_core::SessionId;
use smoor_store::{Store, StoreError};
use smoor_system::tasks::run_blocking;
use tokio::sync::Mutex;

use crate::proof::BaselineLock;
use crate::remedies::SetAsideFolder;
use crate::state::SharedScanState;
use crate::vault::VaultWriter;

/// Finishes erasing the text of the sessions that the user has told Smoor to forget. The database
/// lists the erasures that are pending.
#[derive(Debug, Clone)]
pub(crate) struct Eraser {
    store: Store,
    state: SharedScanState,
    baseline_lock: BaselineLock,
    vault: VaultWriter,
    set_aside: SetAsideFolder,
    /// Held for the whole of an erasure, so that a second caller waits until the text is really
    /// gone. This lock is first in the [lock order](crate#lock-order).
    erasing: Arc<Mutex<()>>,
}

impl Eraser {
    pub(crate) fn new(
        store: &Store,
        state: &SharedScanState,
        baseline_lock: &BaselineLock,
        vault: &VaultWriter,
        set_aside: &SetAsideFolder,
    ) -> Self {
        Self {
            store: store.clone(),
            state: state.clone(),
            baseline_lock: baseline_lock.clone(),
            vault: vault.clone(),
            set_aside: set_aside.clone(),
            erasing: Arc::default(),
        }
    }

    /// Finishes erasing the text of every forgotten session, even if Smoor was killed midway.
    pub(crate) async fn finish_pending(&self) -> Result<(), StoreError> {
        let _erasing = self.erasing.lock().await;
        let mut pending = self.store.pending_erasures().await?;
        // The scan state learns of an erasure a moment after the store. An erasure that is between
        // the two is finished by the caller who asked for it.
        pending.retain(|id| {
            self.state
                .lock()
                .facts_of(id)
                .is_none_or(|facts| facts.is_forgotten)
        });
        if pending.is_empty() {
            return Ok(());
        }
        // Taking the lock waits for proofs that began before the session was forgotten, because
        // such a proof may still store its verdict.
        drop(self.baseline_lock.exclusive().await);

        let (this, ids) = (self.clone(), pending.iter().cloned().collect());
        run_blocking(move || this.remove_files(ids)).await?;
        self.vault.retry_left_out();
        self.store.scrub(&pending).await
    }

    fn remove_files(&self, ids: BTreeSet<SessionId>) -> Result<(), StoreError> {
        let not_erased = |path, error: io::Error| StoreError::NotErased {
            path,
            cause: error.to_string(),
        };
        for file in self.set_aside.files_of(&ids) {
            self.set_aside
                .remove(&file)
                .map_err(|error| not_erased(file, error))?;
        }
        self.vault
            .remove_forgotten(ids)
            .map_err(|error| not_erased(self.vault.folder().into(), error))
    }
}
