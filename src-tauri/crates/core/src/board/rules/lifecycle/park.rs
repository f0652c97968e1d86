//! Parking a session, and releasing a session to a terminal.
//!
//! A process is stopped only after a proof has shown that its conversation will come back.

use super::{fail, interface, prove, save_state, start};
use crate::Refusal;
use crate::agent::AgentCommand;
use crate::board::rules::commands;
use crate::board::session::{AfterPark, Awaiting, COMMAND_TIMEOUT, Goal, ParkPlan, Transition};
use crate::board::{Caller, Context, ProofPurpose, ProofRequest, ReleaseOptions, Session};
use crate::session::{InactiveState, ParkCause, State};

/// Serves a request to park the session.
pub(crate) fn request(session: &mut Session, caller: Caller, cx: &mut Context) {
    start::cancel(session, cx);
    match session.state() {
        State::Live => cx.refuse(caller, Refusal::Live),
        State::Idle => begin_for_user(session, caller, ParkPlan::new(ParkCause::User), cx),
        State::Parked => cx.reply(caller),
        State::Closed | State::Unknown => cx.refuse(caller, Refusal::Closed),
    }
}

/// Serves a request to hand the session over to a terminal. An idle session is parked first, as
/// part of the same step, so that no message can wake the session before the handover.
pub(crate) fn request_release(
    session: &mut Session,
    caller: Caller,
    options: ReleaseOptions,
    cx: &mut Context,
) {
    start::cancel(session, cx);
    match session.state() {
        State::Live => cx.refuse(caller, Refusal::Live),
        State::Idle => {
            let plan = ParkPlan {
                then: AfterPark::Release(options),
                ..ParkPlan::new(ParkCause::User)
            };
            begin_for_user(session, caller, plan, cx);
        }
        _ if session.is_new() => cx.refuse(caller, Refusal::NotBegun),
        _ => prove_for_terminal(session, Some(caller), options, cx),
    }
}

/// Begins a park that a request needs, unless the park is known to lose something.
pub(crate) fn begin_for_user(
    session: &mut Session,
    caller: Caller,
    plan: ParkPlan,
    cx: &mut Context,
) {
    match session.check_nothing_to_lose() {
        Ok(()) => prove_before_stop(session, Some(caller), Goal::Park(plan), cx),
        Err(refusal) => cx.refuse(caller, refusal),
    }
}

/// Begins a park that the user did not ask for as such. The agent is asked first whether it has
/// work in progress, because only the agent knows of all its work.
pub(crate) fn begin_by_asking(
    session: &mut Session,
    caller: Option<Caller>,
    cause: ParkCause,
    cx: &mut Context,
) {
    commands::send(session, AgentCommand::Probe, cx);
    let awaiting = Awaiting::WorkReport {
        due: cx.now.awake + COMMAND_TIMEOUT,
    };
    session
        .transitions_mut()
        .wait_for(awaiting, caller, Goal::Park(ParkPlan::new(cause)));
}

/// Handles the agent's answer to whether it has work in progress. The park goes on only if `report`
/// is `Ok`, which means that the agent has no work.
pub(crate) fn on_work_report(session: &mut Session, report: Result<(), Refusal>, cx: &mut Context) {
    let transition = session
        .transitions_mut()
        .take_if(|transition| matches!(transition.awaiting, Awaiting::WorkReport { .. }));
    let Some(Transition {
        caller,
        goal: Goal::Park(plan),
        ..
    }) = transition
    else {
        return;
    };
    if session.hosting_process().is_none() {
        return cx.reply(caller);
    }
    if !is_still_wanted(session, caller, plan.cause, cx) {
        return;
    }
    match report {
        Ok(()) => prove_before_stop(session, caller, Goal::Park(plan), cx),
        Err(refusal) => fail(session, caller, &Goal::Park(plan), refusal, cx),
    }
}

/// Returns whether a park may go on, and answers its caller if not. A session that has come into
/// use meanwhile is no longer due to be parked, so nothing has failed.
pub(super) fn is_still_wanted(
    session: &Session,
    caller: Option<Caller>,
    cause: ParkCause,
    cx: &mut Context,
) -> bool {
    let Err(refusal) = session.check_nothing_to_lose() else {
        // A process that has missed part of the conversation must go, even if it is in use.
        let yields_to_keys = caller.is_none() && cause != ParkCause::Exited;
        let is_typed_in = session.process().is_some() && session.idle_clock().is_typing();
        return !(yields_to_keys && is_typed_in);
    };
    call_off(caller, Some(cause), refusal, cx);
    false
}

/// Answers the caller of a park with this `cause` that does not go on, because its session is in
/// use. A switch of the interface then stays pending, so its caller is not refused.
pub(super) fn call_off(
    caller: Option<Caller>,
    cause: Option<ParkCause>,
    refusal: Refusal,
    cx: &mut Context,
) {
    match cause {
        Some(ParkCause::Switching) => cx.reply(caller),
        _ => cx.refuse(caller, refusal),
    }
}

/// Saves the session as parked, which must succeed before its process is stopped.
pub(super) fn save(
    session: &mut Session,
    caller: Option<Caller>,
    plan: ParkPlan,
    cx: &mut Context,
) {
    let state = InactiveState::parked(cx.now.wall, plan.cause);
    save_state(session, caller, Goal::Park(plan), state, false, cx);
}

/// Completes a park whose process has exited.
pub(super) fn finish(
    session: &mut Session,
    caller: Option<Caller>,
    plan: ParkPlan,
    cx: &mut Context,
) {
    match plan.then {
        AfterPark::Nothing if plan.cause == ParkCause::Switching && !cx.is_quitting() => {
            interface::restart(session, caller, cx);
        }
        AfterPark::Nothing => cx.reply(caller),
        _ if cx.is_quitting() => cx.refuse(caller, Refusal::Quitting),
        AfterPark::Release(options) => prove_for_terminal(session, caller, options, cx),
        AfterPark::Serve(action) => {
            if let Some(caller) = caller {
                session.transitions_mut().defer_first(caller, action);
            }
        }
    }
}

/// Requests a proof, before a park stops the process, that the transcript is complete and has the
/// agent's last reply. An agent can stop writing its transcript without reporting an error.
fn prove_before_stop(session: &mut Session, caller: Option<Caller>, goal: Goal, cx: &mut Context) {
    let marker = session
        .process()
        .map(|process| process.turn().reply_marker());
    let request = ProofRequest {
        purpose: ProofPurpose::Stop,
        last_reply: marker.unwrap_or_default().to_vec(),
        ..session.proof_request(None)
    };
    prove(session, caller, goal, request, cx);
}

fn prove_for_terminal(
    session: &mut Session,
    caller: Option<Caller>,
    options: ReleaseOptions,
    cx: &mut Context,
) {
    let request = ProofRequest {
        home: options.home,
        consent: options.consent,
        ..session.proof_request(options.folder)
    };
    prove(session, caller, Goal::Release, request, cx);
}
