//! Stores the marker of each finished turn's last reply.
//!
//! A marker is a list of texts that identifies the reply's line in the transcript. Once a marker is
//! stored, a transcript without that line fails its proof, so a lost reply cannot go unnoticed.

use std::mem;

use smoor_core::SessionId;
use smoor_history::History;

/// The markers of one process's replies that are not in the store yet. A marker is a set of texts
/// by which a proof recognizes the reply in the transcript.
#[derive(Default)]
pub(super) struct ReplyMarkers {
    /// The texts that identify the running turn's latest reply. The list is empty before the first
    /// reply.
    current: Vec<String>,
    /// The markers of the last replies of finished turns, which have yet to be stored.
    unstored: Vec<Vec<String>>,
}

impl ReplyMarkers {
    pub(super) fn set_current(&mut self, marker: &[String]) {
        self.current = marker.to_vec();
    }

    /// Stores the texts that identify the last reply of the turn that has just ended.
    pub(super) async fn finish_turn(&mut self, history: &History, session: &SessionId) {
        if !self.current.is_empty() {
            self.unstored.push(mem::take(&mut self.current));
        }
        self.store(history, session).await;
    }

    /// Stores the reply markers of all finished turns. A full disk can lose both a reply and its
    /// marker, so a marker that cannot be stored is kept for the next call.
    pub(super) async fn store(&mut self, history: &History, session: &SessionId) {
        while let Some(marker) = self.unstored.last() {
            if let Err(error) = history.prover().expect_reply(session, marker.clone()).await {
                tracing::warn!(%session, %error, "could not store a reply marker");
                return;
            }
            self.unstored.pop();
        }
    }

    /// Drops the reply markers that are not stored yet, when the process moves on to another
    /// session.
    pub(super) fn discard_unstored(&mut self) {
        self.unstored.clear();
    }
}
