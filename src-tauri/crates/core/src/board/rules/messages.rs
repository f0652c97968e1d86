//! The way of a message from the user to the agent.
//!
//! A message is sent at most once. If it cannot be sent, it goes back to the user: as a refusal
//! while the sender is still waiting, and on the session's card once the message has been stored.

use super::lifecycle::{self, close, start};
use super::{budget, saving};
use crate::board::session::{PendingMessage, RunPlan, Sender};
use crate::board::{Caller, Context, Effect, Session, Ticket};
use crate::session::{ParkCause, State, WaitsFor, WithdrawnMessage};
use crate::{Message, Refusal};

/// How [`Refusal::TerminalOnly`] names the sending of a message.
pub(super) const SEND_A_MESSAGE: &str = "send a message";

/// Takes a message from the user. The caller is answered once the agent has accepted the message or
/// the queue has stored it, so that a client can keep the text until then.
pub(crate) fn enqueue(
    session: &mut Session,
    caller: Caller,
    message: Message,
    wait: bool,
    cx: &mut Context,
) {
    session.outbox_mut().push(message, Sender { caller, wait });
    deliver_or_wake(session, cx);
}

/// Serves a request to send the messages that were queued when Smoor last ended.
pub(super) fn confirm(session: &mut Session, caller: Caller, cx: &mut Context) {
    let messages = session.record_mut().take_unconfirmed();
    session.outbox_mut().prepend_confirmed(messages);
    if !session.outbox().is_empty() {
        deliver_or_wake(session, cx);
    }
    cx.reply(caller);
}

/// Serves a request to take back all queued and unsent messages, which are handed to the caller.
pub(super) fn withdraw(session: &mut Session, caller: Caller, cx: &mut Context) {
    let record = session.record();
    let unconfirmed = record.unsent.iter().chain(&record.queued);
    let unconfirmed = unconfirmed.map(|message| (message, WaitsFor::Confirmation));
    let in_line = session.outbox().queued();
    let messages = unconfirmed
        .chain(in_line.map(|message| (message, WaitsFor::Slot)))
        .map(|(message, waits_for)| WithdrawnMessage {
            message: message.clone(),
            waits_for,
        })
        .collect();
    cx.emit(Effect::MessagesWithdrawn { caller, messages });
    session.record_mut().drop_stored_messages();
    for pending in session.outbox_mut().take_all() {
        cx.refuse(pending.caller(), Refusal::CalledOff);
    }
    if let Some(start) = session.transitions_mut().take() {
        cx.refuse(start.caller, Refusal::CalledOff);
    }
    if session.is_new() {
        close::remove_new_session(session, caller, cx);
    } else {
        saving::save_and_reply(session, caller, cx);
    }
}

/// Gives the messages that wait for a process back to their senders, and cancels the start that
/// those messages caused.
pub(super) fn cancel_waiting(session: &mut Session, cx: &mut Context) {
    return_all(session, &Refusal::CalledOff, cx);
    start::cancel(session, cx);
}

/// Puts the session in the queue, because the pool has no process slot free or about to be freed. A
/// restore, which has no message and no terminal that waits, is refused instead.
pub(crate) fn queue_until_slot_is_free(session: &mut Session, cx: &mut Context) {
    let plan = session.transitions().run_plan();
    if plan.is_some_and(|plan| plan.may_queue) {
        start::mark_queued(session, cx);
    } else if session.outbox().is_empty() {
        let cap = cx.limits().max_processes;
        return lifecycle::fail_current(session, Refusal::PoolFull { cap }, cx);
    }
    // A closed session gets here by being continued or woken, and has passed its proof.
    if session.is_new() || session.state() == State::Closed {
        session
            .record_mut()
            .set_parked(ParkCause::Queued, cx.now.wall);
    }
    store_waiting(session, cx);
}

/// Saves the session with the messages that wait for its process, so that their senders can be
/// answered.
pub(super) fn store_waiting(session: &mut Session, cx: &mut Context) {
    let ticket = cx.new_ticket();
    session.outbox_mut().begin_saving(ticket);
    saving::save_with_ticket(session, ticket, cx);
}

/// Tells the senders of queued messages that their messages are safely stored, now that the
/// session's record has been saved.
pub(super) fn continue_after_save(
    session: &mut Session,
    ticket: Ticket,
    outcome: &Result<(), Refusal>,
    cx: &mut Context,
) {
    if !session.outbox().is_saving(ticket) {
        return;
    }
    match outcome {
        Ok(()) => {
            session.record_mut().keep();
            session.outbox_mut().confirm_saved(ticket, cx);
        }
        Err(refusal) => {
            session.outbox_mut().refuse_unsaved(ticket, refusal, cx);
            if session.outbox().is_empty() {
                start::cancel(session, cx);
            }
        }
    }
}

/// Writes the waiting messages to the session's process.
pub(super) fn deliver(session: &mut Session, cx: &mut Context) {
    // These checks passed when the messages were taken, but that may have been long ago.
    let allowed = session
        .external()
        .check_not_open()
        .and_then(|()| session.check_takes_commands(SEND_A_MESSAGE))
        .and_then(|()| budget::check_may_spend(session, cx));
    if let Err(refusal) = allowed {
        return hold_all(session, &refusal, cx);
    }
    if session.process().is_none() || session.outbox().is_empty() {
        return;
    }
    for pending in session.outbox_mut().take_all() {
        session.record_mut().note_sent(pending.message());
        if let Some(process) = session.process_mut() {
            process.send_message(pending, cx);
        }
    }
    session.checks_mut().clear_refusal();
    session.checks_mut().clear_verdict();
    session.idle_clock_mut().reset_backoff();
    session.latest_turn_mut().begin();
    session.mark_seen();
}

/// Answers a sender whose message or answer the agent has taken. A sender that asked to wait is
/// answered only when the turn ends or needs the user.
pub(super) fn reply_or_wait(session: &mut Session, sender: Sender, cx: &mut Context) {
    match session.process_mut() {
        Some(process) if sender.wait && process.is_working() => {
            process.turn_mut().add_waiter(sender.caller);
        }
        _ => cx.reply(sender.caller),
    }
}

/// Gives every waiting message back to its sender, because no process will be started to receive
/// the messages.
pub(super) fn return_all(session: &mut Session, refusal: &Refusal, cx: &mut Context) {
    for pending in session.outbox_mut().take_all() {
        return_message(session, pending, refusal, cx);
    }
}

/// Tells a message's sender that the message was not sent. A message that was already stored also
/// stays on the session's card, because its sender may have disconnected: as unsent, or during a
/// quit as waiting for confirmation at the next start.
pub(super) fn return_message(
    session: &mut Session,
    pending: PendingMessage,
    refusal: &Refusal,
    cx: &mut Context,
) {
    cx.refuse(pending.caller(), refusal.clone());
    if !pending.is_queued() {
        return;
    }
    let record = session.record_mut();
    record.keep();
    if cx.is_quitting() {
        record.add_unconfirmed(pending.into_message(), cx.now.wall);
    } else {
        record.add_unsent([pending.into_message()]);
    }
}

/// Refuses all of the session's waiting messages, because something that the user can put right
/// keeps them from being sent. A message that was already stored stays on the card, and waits for
/// the user's confirmation.
pub(super) fn hold_all(session: &mut Session, refusal: &Refusal, cx: &mut Context) {
    for pending in session.outbox_mut().take_all() {
        cx.refuse(pending.caller(), refusal.clone());
        if pending.is_queued() {
            let record = session.record_mut();
            record.keep();
            record.add_unconfirmed(pending.into_message(), cx.now.wall);
        }
    }
}

fn deliver_or_wake(session: &mut Session, cx: &mut Context) {
    if session.transitions().is_starting() {
        // The start delivers the outbox when it completes.
        return;
    }
    if session.hosting_process().is_some() {
        deliver(session, cx);
    } else {
        start::begin(session, None, RunPlan::default(), cx);
    }
}
