//! A lock for each session, so that work on one session's copies never waits for another's.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex, PoisonError};

use smoor_core::SessionId;

#[derive(Debug, Default)]
pub(super) struct SessionLocks {
    held: Mutex<HashSet<SessionId>>,
    released: Condvar,
}

/// Releases the session's lock when it is dropped.
pub(super) struct SessionGuard<'a> {
    locks: &'a SessionLocks,
    id: SessionId,
}

impl SessionLocks {
    /// Blocks until the session's lock is free. A thread must hold only one session's lock at a time.
    pub(super) fn lock(&self, id: &SessionId) -> SessionGuard<'_> {
        let held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        let mut held = self
            .released
            .wait_while(held, |held| held.contains(id))
            .unwrap_or_else(PoisonError::into_inner);
        held.insert(id.clone());
        SessionGuard {
            locks: self,
            id: id.clone(),
        }
    }
}

impl Drop for SessionGuard<'_> {
    fn drop(&mut self) {
        self.locks
            .held
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .remove(&self.id);
        self.locks.released.notify_all();
    }
}
