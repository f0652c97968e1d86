//! Tells the board of an on-demand engine whether any client is connected.

use std::sync::Arc;

use parking_lot::Mutex;
use smoor_core::board::Input;

use crate::actor::Inbox;

/// Counts the open connections, and reports each time that their number reaches or leaves zero.
///
/// A connection is reported before its first request is read. So if the engine answers a request
/// without saying that it is quitting, it does not quit for lack of clients while that connection
/// is open, or just afterwards.
pub(crate) struct Attendance {
    connections: Mutex<usize>,
    inbox: Inbox,
}

/// Counts as one connected client until it is dropped.
pub(super) struct Visit(Arc<Attendance>);

impl Attendance {
    /// Starts counting, with no client connected.
    pub(crate) fn new(inbox: Inbox) -> Arc<Self> {
        inbox.input(Input::Unattended(true));
        Arc::new(Self {
            connections: Mutex::new(0),
            inbox,
        })
    }

    pub(super) fn begin_visit(self: &Arc<Self>) -> Visit {
        // The report is sent under the lock, so that the reports arrive in order.
        let mut connections = self.connections.lock();
        *connections += 1;
        if *connections == 1 {
            self.inbox.input(Input::Unattended(false));
        }
        Visit(self.clone())
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let mut connections = self.0.connections.lock();
        *connections -= 1;
        if *connections == 0 {
            self.0.inbox.input(Input::Unattended(true));
        }
    }
}
