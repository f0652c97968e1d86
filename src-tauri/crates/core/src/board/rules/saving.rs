//! Keeping a session's stored record in step with the session.
//!
//! The stored record always says what a restart should find if Smoor were killed at this moment.

use super::{keep_warm, lifecycle, messages, preferences};
use crate::board::session::Awaiting;
use crate::board::{Caller, Context, Effect, Session, Ticket};
use crate::session::{CloseCause, InactiveState, SessionRecord};
use crate::{Refusal, SessionId};

/// Saves the session's record if the store's copy is out of date, and deletes the record of an
/// abandoned or discarded session. A session that Smoor has only found in the agent's history gets
/// no record until a rule saves it explicitly.
pub(crate) fn save_if_changed(session: &mut Session, cx: &mut Context) {
    if session.is_abandoned() {
        return session.saves_mut().delete(cx);
    }
    if session.is_discarded() && !session.has_work_in_flight() {
        return delete_discarded(session, cx);
    }
    let is_outdated = match session.saves().last_record() {
        Some(record) => *record != record_to_store(session),
        // A discarded session can be woken, or can turn out to have a conversation after all.
        None => session.saves().is_deleted(),
    };
    if is_outdated {
        save(session, cx);
    }
}

fn delete_discarded(session: &mut Session, cx: &mut Context) {
    if session.saves().is_deleted() {
        return;
    }
    session.saves_mut().delete(cx);
    let cause = session.record().inactive_state.close_cause();
    let has_process_ended = matches!(cause, Some(CloseCause::User | CloseCause::Exited));
    cx.emit(Effect::CleanUp {
        id: session.id().clone(),
        keeps_draft: cause == Some(CloseCause::User),
        vacated_folder: session
            .folder()
            .filter(|_| has_process_ended)
            .map(Into::into),
    });
}

/// Saves the session's record, and returns the ticket that identifies the save.
pub(super) fn save(session: &mut Session, cx: &mut Context) -> Ticket {
    let ticket = cx.new_ticket();
    save_with_ticket(session, ticket, cx);
    ticket
}

/// Saves the session's record. `ticket` identifies the save to the state change or the message that
/// is already waiting for its outcome.
pub(super) fn save_with_ticket(session: &mut Session, ticket: Ticket, cx: &mut Context) {
    let record = record_to_store(session);
    session.saves_mut().save(ticket, record, cx);
}

/// Saves the record, and answers the caller with the outcome of the save.
pub(super) fn save_and_reply(session: &mut Session, caller: Caller, cx: &mut Context) -> Ticket {
    let ticket = save(session, cx);
    session.saves_mut().reply_when_saved(ticket, caller);
    ticket
}

/// Saves a change that the user has made to the record, which was `before` until then, and answers
/// the caller. The change is undone if the save fails.
pub(super) fn save_preference(
    session: &mut Session,
    caller: Caller,
    before: SessionRecord,
    cx: &mut Context,
) {
    let after = SessionRecord::clone(session.record());
    let ticket = save_and_reply(session, caller, cx);
    session
        .saves_mut()
        .track_preference_change(ticket, before, after);
}

/// Moves the stored record, if there is one, from `old_id` to the session's new id.
///
/// The new record is saved before the old one is deleted. A kill between the two therefore leaves
/// the session's message waiting twice, and never loses it.
pub(crate) fn move_record(session: &mut Session, old_id: &SessionId, cx: &mut Context) {
    if session.saves().last_record().is_some() {
        save(session, cx);
        cx.emit(Effect::DeleteRecord(old_id.clone()));
    }
}

/// Saves the session's record again after a failed save.
pub(super) fn retry(session: &mut Session, cx: &mut Context) {
    if session.saves_mut().begin_retry() {
        save(session, cx);
    }
}

/// Continues every state change, message and ping that was waiting for the save which has just
/// finished.
pub(crate) fn on_save_finished(
    session: &mut Session,
    ticket: Ticket,
    outcome: Result<(), Refusal>,
    cx: &mut Context,
) {
    let is_saved = outcome.is_ok();
    session.saves_mut().note_outcome(ticket, is_saved, cx.now);
    messages::continue_after_save(session, ticket, &outcome, cx);
    preferences::continue_after_save(session, ticket, is_saved);
    keep_warm::continue_after_save(session, ticket, is_saved, cx);
    session.saves_mut().answer_waiters(ticket, &outcome, cx);

    // A transition shows its own refusal on the card.
    let was_for_transition = lifecycle::continue_after_save(session, ticket, &outcome, cx);
    if !was_for_transition && let Err(refusal) = outcome {
        session.saves_mut().note_failure(&refusal, cx.now);
    }
}

/// Returns the session's record as a restart should find it if Smoor were killed now.
fn record_to_store(session: &Session) -> SessionRecord {
    let mut record = SessionRecord::clone(session.record());

    // A transition that is being saved counts as complete.
    if let Some(transition) = session.transitions().current()
        && let Awaiting::Save { state, .. } = transition.awaiting
    {
        record.inactive_state = state;
        if let Some(folder) = transition.goal.folder() {
            record.folder = Some(folder.to_owned());
        }
        if transition.goal.is_run() {
            record.mark_started(session.outbox().oldest().cloned());
        }
    }

    // A kill would interrupt the turn, and would lose the messages that are only in memory.
    if matches!(record.inactive_state, InactiveState::Parked(_)) {
        record.unseen = session.interruption_notice().or(record.unseen);
    }
    if let Some(process) = session.process() {
        let turn = process.turn();
        record.queued.extend(turn.queued_messages().cloned());
        record.unsent.extend_from_slice(turn.held_messages());
    }
    record.queued.extend(session.outbox().queued().cloned());
    record
}
