//! What the findings of scans and background proofs do to a session.

use super::external;
use crate::BackgroundVerdict;
use crate::board::{Context, Session};
use crate::session::SessionSummary;

/// Updates the session from the latest scan of its transcripts.
pub(crate) fn on_summary(session: &mut Session, summary: SessionSummary, cx: &mut Context) {
    let has_process = session.process().is_some();
    // A process writes to the transcript as soon as it starts, but the notes of its restore still
    // apply until its first turn.
    if !has_process && let Some(changed_at) = summary.changed_at {
        session.checks_mut().note_transcript_changed(changed_at);
    }
    session.record_mut().reconcile_with(&summary.facts);
    if !has_process {
        session.record_mut().note_answer(summary.facts.answered_at);
    }
    let invalidated_at = session.record().cache_invalidated_at;
    session.warm_state_mut().update_from_scan(
        &summary.cache_history,
        has_process,
        invalidated_at,
        cx.now,
    );

    let former_activity = session.external_activity();
    let has_failure_changed = session.facts().turn_failure != summary.facts.turn_failure;
    session
        .transcript_mut()
        .update(summary.facts, summary.spend);
    external::track_turn(session, former_activity, cx);
    if has_failure_changed {
        external::correct_result(session, cx);
    }
}

/// Notes whether the session's folder is among those that were last found to be missing.
pub(super) fn update_folder(session: &mut Session, cx: &Context) {
    let is_missing = session
        .folder()
        .is_some_and(|folder| cx.is_folder_missing(folder));
    session.checks_mut().set_folder_missing(is_missing);
}

/// Stores the verdict of a background proof on the session, unless that verdict may be out of date:
/// a process can be writing to the transcript, and a start, park or close has a proof of its own.
pub(crate) fn on_verdict(session: &mut Session, verdict: BackgroundVerdict, cx: &mut Context) {
    if !session.has_work_in_flight() && !session.external().is_open() && !session.may_be_unwritten()
    {
        session
            .checks_mut()
            .set_background_verdict(verdict, cx.now.wall);
    }
}
