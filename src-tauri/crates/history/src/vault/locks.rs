//! A lock for each session, so that work on one session's copies never waits for another's.

use std::collections::HashSet;

use parking_lot::{Condvar, Mutex};
use smoor_core::SessionId;

/// The locks that are held while a session's copies are written or removed.
///
/// These locks are third in the [lock order](crate#lock-order). A thread may hold only one
/// session's lock at a time, because the sessions have no order among themselves.
#[derive(Debug, Default)]
pub(super) struct SessionLocks {
    locked: Mutex<HashSet<SessionId>>,
    released: Condvar,
}

/// Releases a session's lock when it is dropped.
pub(super) struct SessionGuard<'a> {
    locks: &'a SessionLocks,
    id: SessionId,
}

impl SessionLocks {
    /// Blocks until the session's lock is free, and takes the lock.
    pub(super) fn lock(&self, id: &SessionId) -> SessionGuard<'_> {
        let mut locked = self.locked.lock();
        self.released
            .wait_while(&mut locked, |locked| locked.contains(id));
        locked.insert(id.clone());
        SessionGuard {
            locks: self,
            id: id.clone(),
        }
    }
}

impl Drop for SessionGuard<'_> {
    fn drop(&mut self) {
        self.locks.locked.lock().remove(&self.id);
        self.locks.released.notify_all();
    }
}
