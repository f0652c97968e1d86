//! Discards the first message on a `run` command line when the user has called that command off.
//!
//! The message waits in [`Callers`] until the agent starts, which can be long after the command if
//! the pool is full, or if nothing wakes a resumed session. Sending it then would be spending that
//! the user does not expect.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use smoor_core::SessionId;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::callers::Callers;

/// How long a first message waits for its client to attach. A client attaches as soon as its `run`
/// request is answered, so a client that takes this long has been interrupted.
const ATTACH_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(super) struct FirstMessages {
    callers: Callers,
    /// For each session whose client has yet to attach, the task that will discard its message.
    timers: Arc<Mutex<HashMap<SessionId, AbortOnDropHandle<()>>>>,
}

impl FirstMessages {
    pub(super) fn new(callers: Callers) -> Self {
        Self {
            callers,
            timers: Arc::default(),
        }
    }

    /// Discards a session's first message unless a client attaches soon.
    pub(super) fn await_client(&self, id: &SessionId) {
        let (callers, session) = (self.callers.clone(), id.clone());
        let timer = tokio::spawn(async move {
            sleep(ATTACH_TIMEOUT).await;
            callers.take_prompt(&session);
        });
        let mut timers = self.timers.lock();
        timers.retain(|_, earlier| !earlier.is_finished());
        timers.insert(id.clone(), AbortOnDropHandle::new(timer));
    }

    /// Keeps a session's first message, because its client has attached.
    pub(super) fn note_client(&self, id: &SessionId) {
        self.timers.lock().remove(id);
    }

    /// Discards a session's first message, unless its agent has already been given it.
    pub(super) fn discard(&self, id: &SessionId) {
        self.callers.take_prompt(id);
    }
}

#[cfg(test)]
mod tests {
    use smoor_agents::Environment;

    use super::*;
    use crate::callers::Caller;

    #[tokio::test]
    async fn a_message_is_kept_only_if_its_client_attaches_and_does_not_cancel() {
        let callers = Callers::default();
        let messages = FirstMessages::new(callers.clone());
        let ids = ["attached", "cancelled", "interrupted"].map(SessionId::from);
        for id in &ids {
            let caller = Caller {
                environment: Environment::new(),
                prompt: vec!["hello".to_owned()],
            };
            callers.set(id, caller);
            messages.await_client(id);
        }
        let [attached, cancelled, _] = &ids;
        messages.note_client(attached);
        messages.note_client(cancelled);
        messages.discard(cancelled);

        let timers = std::mem::take(&mut *messages.timers.lock());
        for timer in timers.into_values() {
            timer.await.expect("the timer runs to its end");
        }
        let is_kept = ids.map(|id| !callers.take_prompt(&id).is_empty());
        assert_eq!(is_kept, [true, false, false]);
    }
}
