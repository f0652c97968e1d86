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
    /// For each finished turn, the texts that identify its last reply in the transcript, until they
    /// have been written to the store.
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

    /// Stores the texts by which a proof recognizes each finished turn's last reply. A full disk
    /// can lose both a reply and these texts, so texts that cannot be stored are kept for the next
    /// call.
    pub(super) async fn store(&mut self, history: &History, session: &SessionId) {
        while let Some(marker) = self.unstored.last() {
            if let Err(error) = history.prover().expect_reply(session, marker.clone()).await {
                tracing::warn!(%session, %error, "could not store a reply marker");
                return;
            }
            self.unstored.pop();
        }
    }

    /// Drops the texts that identify the agent's replies and are not stored yet, when the process
    /// moves on to another session.
    pub(super) fn discard_unstored(&mut self) {
        self.unstored.clear();
    }
}
