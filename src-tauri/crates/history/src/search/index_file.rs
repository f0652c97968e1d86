//! Coordinates the searches and the index worker, which each have their own connection to the
//! search index.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use smoor_core::SessionId;
use smoor_store::{SearchIndex, SearchMatch, SearchScope, StoreError};
use tokio::sync::{Mutex, MutexGuard, RwLock, RwLockWriteGuard};

/// The search index's database file.
///
/// Its two locks are outside the crate's [lock order](crate#lock-order): no other lock is taken
/// while they are held. `to_reindex` is taken before `access`.
#[derive(Debug, Clone)]
pub(crate) struct IndexFile {
    path: PathBuf,
    /// Held shared by each search. The worker holds it exclusively to create or delete the file,
    /// because a search could otherwise pair the old file with the new write-ahead log. The worker
    /// also holds it exclusively to erase text, because a search would keep that text in the log.
    access: Arc<RwLock<()>>,
    /// Set when a search finds the index file corrupt, so that the index worker rebuilds it.
    /// Searches read database pages that the worker never reads.
    is_damaged: Arc<AtomicBool>,
    /// The sessions whose text must be erased from the index and then indexed again.
    to_reindex: Arc<Mutex<Vec<SessionId>>>,
}

impl IndexFile {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self {
            path,
            access: Arc::default(),
            is_damaged: Arc::default(),
            to_reindex: Arc::default(),
        }
    }

    /// Makes the worker erase the text of these sessions and index their files from the start.
    pub(crate) async fn request_reindex(&self, ids: Vec<SessionId>) {
        self.to_reindex.lock().await.extend(ids);
    }

    /// Runs a search on a new connection, and notes any damage that the search meets.
    pub(super) async fn search(
        &self,
        text: &str,
        scope: SearchScope,
        limit: usize,
    ) -> Result<Vec<SearchMatch>, StoreError> {
        let note_damage = |error: &StoreError| {
            if error.is_damage() {
                self.is_damaged.store(true, Ordering::SeqCst);
            }
        };
        let access = self.access.clone().read_owned().await;
        let mut index = SearchIndex::open(&self.path)
            .await
            .inspect_err(note_damage)?;
        let matches = index
            .search(text, scope, limit)
            .await
            .inspect_err(note_damage);
        // The caller does not wait for the connection to close, but the worker does.
        tokio::spawn(async move {
            index.close().await;
            drop(access);
        });
        matches
    }

    pub(super) fn is_damaged(&self) -> bool {
        self.is_damaged.load(Ordering::SeqCst)
    }

    /// Waits for the searches in progress, and keeps new searches out until the guard is dropped.
    pub(super) async fn exclusive(&self) -> ExclusiveAccess<'_> {
        ExclusiveAccess {
            file: self,
            _guard: self.access.write().await,
        }
    }

    /// Locks the list of sessions to index again. The caller clears it once their text is erased.
    pub(super) async fn reindex_requests(&self) -> MutexGuard<'_, Vec<SessionId>> {
        self.to_reindex.lock().await
    }
}

/// Access to the index file while no search is running.
pub(super) struct ExclusiveAccess<'a> {
    file: &'a IndexFile,
    _guard: RwLockWriteGuard<'a, ()>,
}

impl ExclusiveAccess<'_> {
    /// Opens the index, and creates the file if necessary.
    pub(super) async fn open(&self) -> Result<SearchIndex, StoreError> {
        SearchIndex::open(&self.file.path).await
    }

    /// Deletes the search index's file. The index worker's own connection must be closed.
    pub(super) fn delete(&self) {
        SearchIndex::delete(&self.file.path);
        self.file.is_damaged.store(false, Ordering::SeqCst);
    }
}
