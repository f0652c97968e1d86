//! A process that leaves one conversation for another, as after `/clear` or `/resume`.
//!
//! The agent has already moved when the board hears of it. The process, with its slot, must follow
//! it to the other session or be stopped.

use super::{park, prove, refuse_on_card, start, stop_process};
use crate::board::rules::{keep_warm, messages, saving};
use crate::board::session::{Goal, Handover, StopReason};
use crate::board::{Context, ProofPurpose, ProofRequest, Session};
use crate::session::{CloseCause, ParkCause};
use crate::warm::WarmEnd;
use crate::{Refusal, SessionId};

/// Closes a conversation that the user has cleared, and returns the session with the id `new_id`
/// that continues in the same process.
pub(crate) fn on_cleared(
    session: &mut Session,
    new_id: SessionId,
    cx: &mut Context,
) -> Option<Session> {
    let handover = release_process(session, &new_id, cx)?;
    session.warm_state_mut().invalidate_cache(WarmEnd::Changed);
    close(session, CloseCause::Cleared, &handover, cx);
    session.record_mut().set_unfinished_turn(false);

    let mut successor = session.successor(new_id, handover, cx.now);
    saving::save(&mut successor, cx);
    Some(successor)
}

/// Closes or parks the conversation that the user has left for `target`, and returns its process.
/// If `availability` says that `target` cannot have the process, the process is stopped instead.
pub(crate) fn leave(
    session: &mut Session,
    target: &SessionId,
    availability: Result<(), Refusal>,
    cx: &mut Context,
) -> Option<Handover> {
    if let Err(refusal) = availability {
        stop_process(session, StopReason::Unusable(refusal), cx);
        return None;
    }
    let handover = release_process(session, target, cx)?;
    if session.is_pinned() {
        let now = cx.now.wall;
        session.record_mut().set_parked(ParkCause::Exited, now);
    } else {
        close(session, CloseCause::Left, &handover, cx);
    }
    Some(handover)
}

/// Gives a session the process in which the user has just resumed it, and requests the proof that
/// any restore needs.
pub(crate) fn enter(session: &mut Session, handover: Handover, cx: &mut Context) {
    session.take_over(handover, cx.now);
    session.record_mut().clear_unseen();
    saving::save(session, cx);
    // The agent has already read its own transcript, so the vault's copy cannot stand in for it.
    let request = ProofRequest {
        purpose: ProofPurpose::Stop,
        ..session.proof_request(None)
    };
    prove(session, None, Goal::CheckAfterHandover, request, cx);
}

/// Stops a process that has resumed a conversation with a faulty transcript, so that the
/// conversation does not go on with part of its history missing.
pub(super) fn on_proof_failed(session: &mut Session, refusal: Refusal, cx: &mut Context) {
    if refusal.is_about_transcript() {
        stop_process(session, StopReason::Unusable(refusal.clone()), cx);
        refuse_on_card(session, None, refusal, cx);
    }
}

/// Ends the session's state change in progress, and detaches its process. A process that is not
/// ready yet, or is about to be stopped, is stopped instead.
fn release_process(
    session: &mut Session,
    target: &SessionId,
    cx: &mut Context,
) -> Option<Handover> {
    if session.is_process_stopping() || session.transitions().is_saving_park_or_close() {
        stop_process(session, StopReason::Planned, cx);
        return None;
    }
    let refusal = Refusal::opened_another(target);
    if session.process()?.pid().is_none() {
        stop_process(session, StopReason::Unusable(refusal), cx);
        return None;
    }
    match session.transitions_mut().take() {
        Some(transition) if transition.goal.is_run() => {
            messages::hold_all(session, &refusal, cx);
            start::finish(session, transition.caller, cx);
        }
        Some(transition) => park::call_off(
            transition.caller,
            transition.goal.park_cause(),
            Refusal::Live,
            cx,
        ),
        None => {}
    }
    keep_warm::cancel_pings(session, cx);
    session.hand_over()
}

/// Closes the session that a process has left. A session that seems blank is discarded only after a
/// proof, because its transcript can have a message that the model never answered.
fn close(session: &mut Session, cause: CloseCause, handover: &Handover, cx: &mut Context) {
    let record = session.record_mut();
    record.set_closed(cause, cx.now.wall);
    record.clear_unseen();
    record.move_unconfirmed_to_unsent();
    if session.is_discarded() && !session.is_new() {
        let request = ProofRequest {
            purpose: ProofPurpose::Inform,
            own_pid: handover.pid(),
            ..session.proof_request(None)
        };
        prove(session, None, Goal::CheckAfterClose, request, cx);
    }
}
