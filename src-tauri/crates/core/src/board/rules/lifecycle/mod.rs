//! The transitions between a session's states.
//!
//! A transition is a sequence of steps, each of which begins when the previous one has reported:
//!
//! | goal    | steps                                                                          |
//! |---------|--------------------------------------------------------------------------------|
//! | run     | prove (unless new), wait for a slot, launch, save, send the messages           |
//! | park    | ask for work in progress (if automatic), prove, save, stop the process         |
//! | close   | prove (if automatic), save, stop the process, prove in order to warn the user  |
//! | release | park (if idle), prove                                                          |
//! | switch  | park (once idle), run with the other interface                                 |
//! | forget  | erase                                                                          |
//!
//! This file has the steps that the goals share. The submodules have the rest.

pub(crate) mod close;
pub(crate) mod exit;
pub(crate) mod handover;
pub(crate) mod interface;
pub(crate) mod park;
pub(crate) mod start;

use super::{messages, saving};
use crate::board::session::{Awaiting, Goal, RunPlan, StopReason, Transition};
use crate::board::{Caller, Context, Effect, ProofRequest, Session, Ticket};
use crate::session::{CloseCause, InactiveState, ParkCause};
use crate::{Refusal, Verified};

/// Requests a proof of the session's transcript, and makes the session's state change wait for the
/// verdict.
fn prove(
    session: &mut Session,
    caller: Option<Caller>,
    goal: Goal,
    request: ProofRequest,
    cx: &mut Context,
) {
    let ticket = cx.new_ticket();
    cx.emit(Effect::Prove {
        ticket,
        subject: request,
    });
    session.checks_mut().clear_refusal();
    session
        .transitions_mut()
        .wait_for(Awaiting::Proof(ticket), caller, goal);
}

/// Continues the session's state change, now that the proof of its transcript has finished.
pub(crate) fn on_proof_finished(
    session: &mut Session,
    ticket: Ticket,
    proof: Result<Verified, Refusal>,
    cx: &mut Context,
) {
    let transition = session
        .transitions_mut()
        .take_awaiting(Awaiting::Proof(ticket));
    let Some(Transition { caller, goal, .. }) = transition else {
        return;
    };
    if !proof
        .as_ref()
        .is_err_and(Refusal::concerns_only_the_request)
    {
        let verdict = session.verdict_of(&proof);
        session.checks_mut().set_verdict(verdict, cx.now.wall);
    }
    let was_never_written = session.record().was_never_written(&proof);
    if proof.is_ok() {
        session.record_mut().confirm_first_message_written();
    }

    let is_still_blank = was_never_written && session.record().is_blank;

    match (goal, proof) {
        (Goal::Run(plan), _) if is_still_blank => {
            session.checks_mut().clear_verdict();
            let plan = RunPlan {
                proof: None,
                ..plan
            };
            start::queue_for_slot(session, caller, plan, cx);
        }
        (Goal::Close(cause), _) if is_still_blank => close::save(session, caller, cause, cx),
        (goal @ (Goal::Run(_) | Goal::Park(_)), _)
            if was_never_written && !is_still_blank && session.process().is_none() =>
        {
            session.record_mut().move_to(goal.folder());
            start::restart_as_new(session, caller, cx);
        }
        // There is no conversation that the park could lose.
        (Goal::Park(plan), _) if was_never_written => {
            session.checks_mut().clear_verdict();
            park::save(session, caller, plan, cx);
        }
        // The waiting request is about to start a process, so a terminal must not start another.
        (Goal::Release, Ok(_)) if session.transitions().has_deferred_start() => {
            cx.refuse(caller, Refusal::Live);
        }
        (Goal::CheckAfterClose | Goal::Forget, _)
        | (Goal::Release | Goal::CheckAfterHandover, Ok(_)) => cx.reply(caller),
        (Goal::CheckAfterHandover, Err(refusal)) => handover::on_proof_failed(session, refusal, cx),
        (goal, Err(refusal)) => fail(session, caller, &goal, refusal, cx),
        (Goal::Run(plan), Ok(_)) => start::queue_for_slot(session, caller, plan, cx),
        (Goal::Park(plan), Ok(_)) => park::save(session, caller, plan, cx),
        (Goal::Close(cause), Ok(_)) => close::save(session, caller, cause, cx),
    }
}

/// Saves the session's record with a new state. The session takes on `state` only once the save has
/// succeeded.
fn save_state(
    session: &mut Session,
    caller: Option<Caller>,
    goal: Goal,
    state: InactiveState,
    is_retry: bool,
    cx: &mut Context,
) {
    let ticket = cx.new_ticket();
    let awaiting = Awaiting::Save {
        ticket,
        state,
        is_retry,
    };
    session.transitions_mut().wait_for(awaiting, caller, goal);
    saving::save_with_ticket(session, ticket, cx);
}

/// Continues the session's state change, now that its record has been saved. Returns false if no
/// state change was waiting for the save with this ticket.
pub(super) fn continue_after_save(
    session: &mut Session,
    saved_ticket: Ticket,
    outcome: &Result<(), Refusal>,
    cx: &mut Context,
) -> bool {
    let transition = session.transitions_mut().take_if(|transition| {
        matches!(transition.awaiting, Awaiting::Save { ticket, .. } if ticket == saved_ticket)
    });
    let Some(Transition {
        caller,
        goal,
        awaiting: awaiting @ Awaiting::Save {
            state, is_retry, ..
        },
    }) = transition
    else {
        return false;
    };
    // The agent can have begun a turn since the proof, and the user can have typed.
    if let (Goal::Park(plan), Ok(())) = (&goal, outcome)
        && !park::is_still_wanted(session, caller, plan.cause, cx)
    {
        return true;
    }

    match (&goal, outcome.clone()) {
        (Goal::Run(_), Err(refusal)) => {
            stop_process(session, StopReason::Unusable(refusal), cx);
            session
                .transitions_mut()
                .wait_for(Awaiting::Exit, caller, goal);
        }
        // The process is already stopping, and its exit will fail the start.
        (Goal::Run(_), Ok(())) if session.is_process_stopping() => {
            session.transitions_mut().wait_for(awaiting, caller, goal);
        }
        (Goal::Close(_), Err(_)) if !is_retry => save_state(session, caller, goal, state, true, cx),
        (_, Err(refusal)) => fail(session, caller, &goal, refusal, cx),
        (_, Ok(())) => {
            session.record_mut().commit_state(state);
            session.record_mut().move_to(goal.folder());
            if goal.is_run() {
                start::finish(session, caller, cx);
            } else {
                stop_after_save(session, caller, goal, cx);
            }
        }
    }
    true
}

/// Stops the session's process, now that the session has been saved in the store as parked or
/// closed.
fn stop_after_save(session: &mut Session, caller: Option<Caller>, goal: Goal, cx: &mut Context) {
    // An unseen result survives an eviction, an idle park and a close after a crash.
    let is_deliberate =
        caller.is_some() || matches!(goal, Goal::Close(CloseCause::Exited | CloseCause::Expired));
    if is_deliberate {
        session.mark_seen();
    }
    session.checks_mut().clear_refusal();
    if let Goal::Close(_) = goal {
        session.record_mut().move_unconfirmed_to_unsent();
    }
    if session.process().is_none() {
        return finish_after_exit(session, caller, goal, cx);
    }
    stop_process(session, StopReason::Planned, cx);
    session
        .transitions_mut()
        .wait_for(Awaiting::Exit, caller, goal);
}

/// Takes the last step of a park or a close, now that the session has no process.
fn finish_after_exit(session: &mut Session, caller: Option<Caller>, goal: Goal, cx: &mut Context) {
    match goal {
        Goal::Park(plan) => park::finish(session, caller, plan, cx),
        Goal::Close(cause) => close::finish(session, caller, cause, cx),
        _ => cx.reply(caller),
    }
}

/// Cancels a park or an automatic close that is still waiting for its proof or for the agent's
/// report of its work, because the session turns out to be wanted. Once the new state is being
/// saved, it is too late to cancel.
pub(super) fn cancel_check(session: &mut Session, cx: &mut Context) {
    // These parks replace a process that has missed part of the conversation, or that has the wrong
    // interface. The session is best used once they are complete.
    let replaces_process = |transition: &Transition| {
        matches!(
            transition.goal.park_cause(),
            Some(ParkCause::Exited | ParkCause::Switching)
        )
    };
    if !session
        .transitions()
        .current()
        .is_some_and(replaces_process)
    {
        cancel_any_check(session, cx);
    }
}

/// Like [`cancel_check`], but also cancels a park that is to replace the session's process.
pub(super) fn cancel_any_check(session: &mut Session, cx: &mut Context) {
    let has_process = session.process().is_some();
    let can_cancel = |transition: &Transition| match (&transition.goal, transition.awaiting) {
        (Goal::Park(_), Awaiting::WorkReport { .. } | Awaiting::Proof(_)) => has_process,
        (Goal::Close(_), Awaiting::Proof(_)) => true,
        _ => false,
    };
    if let Some(transition) = session.transitions_mut().take_if(can_cancel) {
        park::call_off(
            transition.caller,
            transition.goal.park_cause(),
            Refusal::Live,
            cx,
        );
    }
}

/// Ends a start, park or close that has failed. The session stays in the state that it had before.
fn fail(
    session: &mut Session,
    caller: Option<Caller>,
    goal: &Goal,
    refusal: Refusal,
    cx: &mut Context,
) {
    if goal.park_cause() == Some(ParkCause::Switching) {
        return interface::on_stop_failed(session, caller, refusal, cx);
    }
    let is_cancelled = refusal == Refusal::CalledOff;
    let has_listener = caller.is_some() || session.outbox().callers().next().is_some();
    if !goal.is_run() {
        if caller.is_none() {
            session.idle_clock_mut().back_off(cx.now.awake);
        }
    } else if is_cancelled {
        messages::return_all(session, &refusal, cx);
    } else {
        messages::hold_all(session, &refusal, cx);
        start::end_if_first(session, has_listener, cx);
    }
    if is_cancelled || (has_listener && refusal.concerns_only_the_request()) {
        cx.refuse(caller, refusal);
    } else {
        refuse_on_card(session, caller, refusal, cx);
    }
}

/// Fails the session's start, park or close, if one is in progress.
pub(super) fn fail_current(session: &mut Session, refusal: Refusal, cx: &mut Context) {
    if let Some(transition) = session.transitions_mut().take() {
        fail(session, transition.caller, &transition.goal, refusal, cx);
    }
}

/// Refuses a request, and keeps the reason for the session's card.
pub(super) fn refuse_on_card(
    session: &mut Session,
    caller: impl Into<Option<Caller>>,
    refusal: Refusal,
    cx: &mut Context,
) {
    session.checks_mut().set_refusal(refusal.clone());
    cx.refuse(caller, refusal);
}

/// Tells the session's process to stop, if the session has one. A start that needed the process
/// fails when the process has exited.
pub(super) fn stop_process(session: &mut Session, reason: StopReason, cx: &mut Context) {
    if let Some(process) = session.process_mut() {
        process.stop(reason, cx);
    }
}
