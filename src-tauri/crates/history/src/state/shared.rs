//! The lock around the scan state.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Mutex, MutexGuard};
use smoor_core::SessionId;
use smoor_core::session::SessionSummary;

use super::ScanState;
use crate::threads::run_in_place;

/// A shared handle on everything that scans have found.
///
/// Its lock is fourth in the [lock order](crate#lock-order), and is not reentrant: release the
/// guard before calling another part of this crate. Summaries are reported while the lock is held,
/// so that an older summary can never arrive after a newer one.
#[derive(Debug, Clone)]
pub struct SharedScanState {
    state: Arc<Mutex<ScanState>>,
    revision: Arc<AtomicU64>,
}

impl SharedScanState {
    pub(crate) fn new(state: ScanState) -> Self {
        Self {
            state: Arc::new(Mutex::new(state)),
            revision: Arc::default(),
        }
    }

    /// Summarizes every session as of the last scan, whether or not its files still exist.
    pub fn summaries(&self) -> Vec<SessionSummary> {
        run_in_place(|| self.lock().summaries(|_| true))
    }

    /// Returns every folder that any session has worked in.
    pub fn folders(&self) -> BTreeSet<PathBuf> {
        let state = self.lock();
        let mut folders: HashSet<&Path> = HashSet::new();
        for (_, facts) in state.sessions() {
            folders.extend(facts.folder.as_deref());
            folders.extend(facts.folder_history.folders());
        }
        folders.into_iter().map(Path::to_owned).collect()
    }

    /// Sets or clears the name that search results and spend rows show for a session.
    pub fn set_name(&self, id: &SessionId, name: Option<String>) {
        self.lock().set_name(id, name);
    }

    /// Returns a counter that rises whenever a scan, the search index or the settings change what
    /// a query would return.
    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::SeqCst)
    }

    pub(crate) fn bump_revision(&self) {
        self.revision.fetch_add(1, Ordering::SeqCst);
    }

    /// Locks the state. A spend report can hold the lock for a long time, so a caller that has to
    /// wait first hands its runtime thread's other tasks to another thread.
    pub(crate) fn lock(&self) -> MutexGuard<'_, ScanState> {
        self.state
            .try_lock()
            .unwrap_or_else(|| run_in_place(|| self.state.lock()))
    }
}
