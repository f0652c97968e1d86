//! The request that the agent has sent to the model most recently.

use crate::board::Now;

/// What keep-warm must know about a model request before that request's usage is reported.
#[derive(Debug, Default)]
pub(crate) struct ModelRequest {
    /// The earliest time at which the model request can have been sent. A cache entry's lifetime
    /// runs from the sending.
    sent_at: Option<Now>,
    is_stale: bool,
}

impl ModelRequest {
    pub(crate) fn begin(&mut self, now: Now) {
        self.sent_at = Some(now);
        self.is_stale = false;
    }

    /// Returns when the model request was sent. Only the first call for each request returns a
    /// time.
    pub(crate) fn take_sent_at(&mut self) -> Option<Now> {
        self.sent_at.take()
    }

    /// Records that the beginning of what is sent to the model has changed, so that the prompt
    /// cache no longer matches. During a turn, a request with the old beginning may still be in
    /// flight.
    pub(crate) fn note_prefix_changed(&mut self, is_turn_running: bool) {
        self.is_stale = is_turn_running;
    }

    /// Whether the beginning of what is sent to the model has changed since this request was sent,
    /// which makes the request's entry in the prompt cache useless.
    pub(crate) fn is_stale(&self) -> bool {
        self.is_stale
    }
}
