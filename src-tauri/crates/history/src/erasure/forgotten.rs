//! Finishes forgetting sessions: removes their text from the vault, from `set-aside/` and from the
//! database's files. The indexer does the same for the search index.

use std::collections::BTreeSet;
use std::io;

use smoor_core::SessionId;
use smoor_store::StoreError;

use crate::versions::remove_set_aside;
use crate::{History, blocking};

impl History {
    /// Finishes every erasure that is pending, including one that a kill interrupted.
    pub(crate) async fn finish_erasures(&self) -> Result<(), StoreError> {
        let _erasing = self.erasing.lock().await;
        let mut pending = self.store.pending_erasures().await?;
        // The books learn of an erasure a moment after the store. Whoever asked for it finishes it then.
        pending.retain(|id| {
            self.books()
                .facts_of(id)
                .is_none_or(|facts| facts.is_forgotten)
        });
        if pending.is_empty() {
            return Ok(());
        }
        // A proof that began before the session was forgotten may still store its verdict.
        drop(self.seeing.write().await);
        let (history, ids) = (self.clone(), BTreeSet::from_iter(pending.iter().cloned()));
        blocking(move || history.remove_files_of(ids)).await?;
        self.refill_vault();
        self.store.scrub(&pending).await
    }

    fn remove_files_of(&self, ids: BTreeSet<SessionId>) -> Result<(), StoreError> {
        let not_erased = |path, error: io::Error| StoreError::NotErased {
            path,
            cause: error.to_string(),
        };
        for file in self.set_aside_files(&ids) {
            remove_set_aside(&file).map_err(|error| not_erased(file, error))?;
        }
        self.remove_forgotten(ids)
            .map_err(|error| not_erased(self.paths.vault(), error))
    }
}
