//! The request that the agent has sent to the model most recently.

use crate::board::Now;

/// What keep-warm must know about a model request before that request's usage is reported.
#[derive(Debug, Default)]
pub(crate) struct ModelRequest {
    /// The request was sent no earlier than this. A cache's lifetime runs from the sending.
    sent_at: Option<Now>,
    is_stale: bool,
}

impl ModelRequest {
    pub(crate) fn begin(&mut self, now: Now) {
        self.sent_at = Some(now);
        self.is_stale = false;
    }

    /// Returns the time of the sending once, for the first usage that is reported.
    pub(crate) fn take_sent_at(&mut self) -> Option<Now> {
        self.sent_at.take()
    }

    /// Notes that the prompt's prefix has changed. Only a running turn can have a request in flight
    /// that still has the old prefix.
    pub(crate) fn note_prefix_changed(&mut self, is_turn_running: bool) {
        self.is_stale = is_turn_running;
    }

    /// Whether the prefix has changed since the request was sent, which makes its cache useless.
    pub(crate) fn is_stale(&self) -> bool {
        self.is_stale
    }
}
