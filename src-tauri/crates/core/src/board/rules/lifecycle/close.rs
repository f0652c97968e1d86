//! Closing a session, removing a session that never began, and forgetting a closed session.

use super::{prove, refuse_on_card, save_state, start};
use crate::Refusal;
use crate::board::rules::terminal;
use crate::board::session::{Awaiting, Goal};
use crate::board::{Caller, Context, Effect, ProofPurpose, ProofRequest, Session, Ticket};
use crate::session::{CloseCause, InactiveState, SessionRecord, State};

/// Serves a request to close the session. The user's decision needs no proof beforehand.
pub(crate) fn request(session: &mut Session, caller: Caller, cx: &mut Context) {
    start::cancel(session, cx);
    if session.is_new() {
        remove_new_session(session, caller, cx);
    } else if session.state() == State::Closed {
        cx.reply(caller);
    } else {
        save(session, Some(caller), CloseCause::User, cx);
    }
}

/// Begins closing a session automatically. The close goes ahead only if a proof shows that the
/// session can be restored.
pub(crate) fn begin_automatic(session: &mut Session, cause: CloseCause, cx: &mut Context) {
    prove_restorable(session, None, Goal::Close(cause), cx);
}

/// Saves the session as closed, which must succeed before its process is stopped.
pub(super) fn save(
    session: &mut Session,
    caller: Option<Caller>,
    cause: CloseCause,
    cx: &mut Context,
) {
    let state = InactiveState::closed(cx.now.wall, cause);
    save_state(session, caller, Goal::Close(cause), state, false, cx);
}

/// Completes a close, now that the session has no process. A close that had no proof beforehand
/// gets one now, so that the user is warned if the session cannot be restored.
pub(super) fn finish(
    session: &mut Session,
    caller: Option<Caller>,
    cause: CloseCause,
    cx: &mut Context,
) {
    // An exit has already ended the terminal, and after an expiry a key still restores the session.
    if matches!(cause, CloseCause::User | CloseCause::Crashed) {
        terminal::end(session, None, cx);
    }
    let is_unproved = matches!(cause, CloseCause::User | CloseCause::Exited);
    if is_unproved && !cx.is_quitting() {
        prove_restorable(session, caller, Goal::CheckAfterClose, cx);
    } else {
        cx.reply(caller);
    }
}

fn prove_restorable(session: &mut Session, caller: Option<Caller>, goal: Goal, cx: &mut Context) {
    let request = ProofRequest {
        purpose: ProofPurpose::Inform,
        ..session.proof_request(None)
    };
    prove(session, caller, goal, request, cx);
}

/// Removes a session that no agent has run, and replies to the caller with the session's last
/// state.
pub(crate) fn remove_new_session(session: &mut Session, caller: Caller, cx: &mut Context) {
    terminal::end(session, None, cx);
    session.record_mut().abandon();
    let record = SessionRecord {
        inactive_state: InactiveState::closed(cx.now.wall, CloseCause::User),
        queued: Vec::new(),
        ..SessionRecord::clone(session.record())
    };
    cx.reply_removed(caller, record);
}

/// Serves a request to forget the session.
pub(crate) fn request_forget(session: &mut Session, caller: Caller, cx: &mut Context) {
    if session.state() != State::Closed {
        return cx.refuse(caller, Refusal::NotClosed);
    }
    let (ticket, id) = (cx.new_ticket(), session.id().clone());
    cx.emit(Effect::Erase { ticket, id });
    session
        .transitions_mut()
        .wait_for(Awaiting::Erasure(ticket), Some(caller), Goal::Forget);
}

/// Finishes forgetting a session: once its vault copy and search entries have been erased, drops
/// its title and other texts from the board too.
pub(crate) fn on_erase_finished(
    session: &mut Session,
    ticket: Ticket,
    outcome: Result<(), Refusal>,
    cx: &mut Context,
) {
    let awaited = Awaiting::Erasure(ticket);
    let Some(transition) = session.transitions_mut().take_awaiting(awaited) else {
        return;
    };
    match outcome {
        Ok(()) => {
            session.forget_content();
            cx.reply(transition.caller);
        }
        Err(refusal) => refuse_on_card(session, transition.caller, refusal, cx),
    }
}
