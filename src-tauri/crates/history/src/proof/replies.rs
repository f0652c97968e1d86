//! Remembers an agent's last reply until a proof has found it in the transcript, or the user has accepted
//! its loss. An agent can stop writing without a word, and a transcript cannot show that by itself.

use std::time::Duration;

use smoor_agents::has_line_containing;
use smoor_core::SessionId;
use smoor_core::board::ProofRequest;
use smoor_store::{ExpectedReply, StoreError};
use tokio::time::sleep;

use super::judge::Judged;
use crate::source::Source;
use crate::{History, blocking};

/// The milliseconds to wait before each look for a reply.
const LOOK_DELAYS: [u64; 7] = [0, 50, 100, 200, 400, 800, 1600];

impl History {
    /// Stores the marker of a session's latest finished turn: the texts that one line of its transcript
    /// must have. From now on every proof requires that line.
    pub async fn expect_reply(&self, id: &SessionId, texts: Vec<String>) -> Result<(), StoreError> {
        if texts.is_empty() {
            return Ok(());
        }
        self.store
            .expect_reply(
                id,
                &ExpectedReply {
                    marker: texts,
                    is_missing: false,
                },
            )
            .await
    }

    /// An agent writes its transcript a moment after it speaks, so this waits for a running agent's last
    /// reply to be written. Returns false, and remembers the loss, if `subject.last_reply` never is.
    pub(super) async fn wait_for_last_reply(
        &self,
        subject: &ProofRequest,
    ) -> Result<bool, StoreError> {
        if !subject.last_reply.is_empty() {
            let is_saved = self.is_saved_soon(subject, &subject.last_reply).await;
            if !is_saved {
                let reply = ExpectedReply {
                    marker: subject.last_reply.clone(),
                    is_missing: true,
                };
                self.store.expect_reply(&subject.id, &reply).await?;
            }
            return Ok(is_saved);
        }
        if subject.own_pid.is_some() {
            let seen = self
                .store
                .proof_baselines(std::slice::from_ref(&subject.id))
                .await?;
            for reply in seen
                .values()
                .flat_map(|seen| &seen.replies)
                .filter(|reply| !reply.is_missing)
            {
                self.is_saved_soon(subject, &reply.marker).await;
            }
        }
        Ok(true)
    }

    async fn is_saved_soon(&self, subject: &ProofRequest, marker: &[String]) -> bool {
        for delay in LOOK_DELAYS {
            sleep(Duration::from_millis(delay)).await;
            let (history, subject, marker) = (self.clone(), subject.clone(), marker.to_vec());
            let look = move || {
                history
                    .the_transcript(&subject.agent, &subject.id)
                    .is_ok_and(|file| has_line(&file, &marker))
            };
            if blocking(look).await {
                return true;
            }
        }
        false
    }
}

/// Whether a conversation lacks any of these replies. `earlier_files` gives the files that the session was in
/// before a revert: a reply in one of those was saved, and then taken back by the user.
pub(super) fn lacks_any(
    judged: &Judged,
    replies: &[ExpectedReply],
    earlier_files: impl Fn() -> Vec<Source>,
) -> bool {
    let proved_text = Source {
        limit: judged.fingerprint.length,
        ..judged.lineage.transcript.clone()
    };
    let was_saved = |reply: &ExpectedReply| {
        has_line(&proved_text, &reply.marker)
            // A migration rewrites the lines that markers name.
            || (judged.was_migrated && !reply.is_missing)
            || earlier_files().iter().any(|file| has_line(file, &reply.marker))
    };
    !replies.iter().all(was_saved)
}

fn has_line(file: &Source, marker: &[String]) -> bool {
    file.open()
        .and_then(|mut text| has_line_containing(&mut text, marker))
        .unwrap_or(false)
}
