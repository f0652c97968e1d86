//! Asks the vault worker to look at sessions again, although none of their files has changed.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use smoor_core::SessionId;
use tokio::sync::Notify;

/// The sessions that need copying or proving for a reason that no file event shows, such as a
/// changed vault policy or the end of their process. The scan task passes them to the vault worker.
#[derive(Debug, Clone, Default)]
pub(crate) struct RecheckQueue {
    sessions: Arc<Mutex<BTreeSet<SessionId>>>,
    added: Arc<Notify>,
}

impl RecheckQueue {
    pub(crate) fn add(&self, ids: impl IntoIterator<Item = SessionId>) {
        for id in ids {
            self.sessions.lock().insert(id);
            self.added.notify_one();
        }
    }

    /// Waits until sessions are added, and takes them all. Cancelling the wait loses none.
    pub(crate) async fn next(&self) -> BTreeSet<SessionId> {
        self.added.notified().await;
        mem::take(&mut self.sessions.lock())
    }
}
