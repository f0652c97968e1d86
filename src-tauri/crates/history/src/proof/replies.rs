//! Detects a reply that an agent gave but never saved.
//!
//! An agent can stop writing its transcript without any error, and the transcript cannot show that
//! by itself. So Smoor remembers a *marker* for the agent's last reply: a few strings that one line
//! of the transcript must contain. The marker stays until a proof finds that line, or until the
//! user accepts the loss.

use std::time::Duration;

use smoor_agents::has_line_containing;
use smoor_core::board::ProofRequest;
use smoor_store::ExpectedReply;
use smoor_system::tasks::run_blocking;
use tokio::time::sleep;

use super::VerifiedTranscript;
use crate::transcript::{Locator, SessionFile};

/// How long to wait before each attempt to find a reply in the transcript, in milliseconds.
const RETRY_DELAYS_MS: [u64; 7] = [0, 50, 100, 200, 400, 800, 1600];

/// Waits about three seconds at most for a reply to appear in a session's transcript, and returns
/// whether it did. An agent writes its transcript a moment after it replies.
pub(super) async fn wait_until_saved(
    locator: &Locator,
    request: &ProofRequest,
    marker: &[String],
) -> bool {
    for delay in RETRY_DELAYS_MS {
        sleep(Duration::from_millis(delay)).await;
        let (locator, request, marker) = (locator.clone(), request.clone(), marker.to_vec());
        let is_saved = run_blocking(move || {
            let transcript = locator.current_transcript(&request.agent, &request.id);
            transcript.is_ok_and(|transcript| has_marker(&transcript, &marker))
        });
        if is_saved.await {
            return true;
        }
    }
    false
}

/// Whether a verified conversation lacks any of the expected `replies`.
///
/// A reply in one of the session's earlier transcripts is not lost: it was saved, and the user then
/// reverted it. `session_transcripts` lists all transcripts of the session.
pub(super) fn lacks_expected_reply(
    verified: &VerifiedTranscript,
    replies: &[ExpectedReply],
    session_transcripts: impl Fn() -> Vec<SessionFile>,
) -> bool {
    let verified_text = verified
        .lineage
        .transcript
        .limited_to(verified.fingerprint.length);
    let was_reverted = |reply: &ExpectedReply| {
        session_transcripts()
            .iter()
            .any(|file| file.name < verified_text.name && has_marker(file, &reply.marker))
    };
    // A migration rewrites the lines that markers refer to.
    let was_rewritten = |reply: &ExpectedReply| verified.was_migrated && !reply.is_missing;
    let was_saved = |reply: &ExpectedReply| {
        has_marker(&verified_text, &reply.marker) || was_rewritten(reply) || was_reverted(reply)
    };
    !replies.iter().all(was_saved)
}

fn has_marker(file: &SessionFile, marker: &[String]) -> bool {
    file.open()
        .and_then(|mut text| has_line_containing(&mut text, marker))
        .unwrap_or(false)
}
