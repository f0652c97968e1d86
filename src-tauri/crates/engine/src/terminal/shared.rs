//! A terminal's state as the tasks of its process and its clients share it.

use parking_lot::{Mutex, MutexGuard};
use smoor_core::board::Input;
use tokio::sync::Notify;
use tokio::sync::futures::Notified;
use tokio::time::Instant;

use super::state::TerminalState;
use crate::actor::Inbox;

/// One session's terminal, which outlives the session's processes.
pub(super) struct Terminal {
    state: Mutex<TerminalState>,
    changes: Notify,
    inbox: Inbox,
}

impl Terminal {
    pub(super) fn new(state: TerminalState, inbox: Inbox) -> Self {
        Self {
            state: Mutex::new(state),
            changes: Notify::new(),
            inbox,
        }
    }

    /// Locks the state, to read it or to make a change that no other task waits for.
    pub(super) fn lock(&self) -> MutexGuard<'_, TerminalState> {
        self.state.lock()
    }

    /// Changes the state, and wakes the tasks that wait for it to change.
    pub(super) fn update<T>(&self, change: impl FnOnce(&mut TerminalState) -> T) -> T {
        let mut state = self.lock();
        let result = change(&mut state);
        state.settle(Instant::now());
        drop(state);
        self.announce_change();
        result
    }

    pub(super) fn announce_change(&self) {
        self.changes.notify_waiters();
    }

    /// Returns a future that completes at the first change after this call.
    pub(super) fn changed(&self) -> Notified<'_> {
        self.changes.notified()
    }

    /// Runs `check` now and after every change, until it returns a value.
    pub(super) async fn wait_for<T>(
        &self,
        mut check: impl FnMut(&mut TerminalState) -> Option<T>,
    ) -> T {
        loop {
            let changed = self.changed();
            if let Some(value) = check(&mut self.lock()) {
                return value;
            }
            changed.await;
        }
    }

    /// Tells the board that the user is typing, if that is due, and waits until the board has taken
    /// note. The board has then either called off its park of the session, or has already begun to
    /// stop the process, so that the keys are held. Either way they are not lost.
    pub(super) async fn report_typing(&self) {
        if self.lock().begin_typing_report(Instant::now()) {
            self.send_typing_report();
            self.inbox.with_board(|_| ()).await.ok();
        }
    }

    /// Tells the board that the user is typing if a message is held, so that the process is not
    /// evicted before it has got the message.
    pub(super) fn report_held_message(&self) {
        if self.lock().has_held_message() {
            self.send_typing_report();
        }
    }

    fn send_typing_report(&self) {
        let id = self.lock().id().clone();
        self.inbox.input(Input::TerminalTyped { id });
    }
}
