//! Starting a process: for a new session, for a wake, and for a restore.

use std::time::Duration;

use super::{fail, fail_current, prove, save_state, stop_process};
use crate::Refusal;
use crate::agent::{Launch, Opening};
use crate::board::rules::{messages, saving, terminal};
use crate::board::session::{Awaiting, Goal, ParkPlan, RunPlan, StopReason, Transition};
use crate::board::{Caller, Context, Effect, ProofPurpose, ProofRequest, RestoreOptions, Session};
use crate::session::{CloseCause, InactiveState, Interface, ParkCause, State};

/// How long a proof stays valid. A session that has waited longer than this for a process slot is
/// proved again before it starts.
const PROOF_LIFETIME: Duration = Duration::from_secs(2);

/// Serves a request to restore the session.
pub(crate) fn restore(
    session: &mut Session,
    caller: Caller,
    options: RestoreOptions,
    cx: &mut Context,
) {
    let has_consent = options.ignores_invalid_settings && session.process().is_none();
    session
        .transitions_mut()
        .set_ignores_invalid_settings(has_consent);

    let awaits_first_message = session.is_new() && !session.record().is_blank;
    if session.is_queued() {
        cx.reply(caller);
    } else if awaits_first_message && (options.ignores_invalid_settings || options.folder.is_some())
    {
        // The invalid settings or the folder were why the start failed. The remedy applies when the
        // user sends the message again.
        session.record_mut().move_to(options.folder.as_deref());
        session.checks_mut().clear_refusal();
        saving::save_and_reply(session, caller, cx);
    } else if awaits_first_message {
        cx.refuse(caller, Refusal::NotBegun);
    } else if matches!(session.state(), State::Live | State::Idle) {
        session.idle_clock_mut().note_use(cx.now.awake);
        cx.reply(caller);
    } else {
        restore_inactive(session, caller, options, cx);
    }
}

fn restore_inactive(
    session: &mut Session,
    caller: Caller,
    options: RestoreOptions,
    cx: &mut Context,
) {
    let proof = ProofRequest {
        home: options.home,
        consent: options.consent,
        ..session.proof_request(options.folder.clone())
    };
    if options.parked {
        let plan = ParkPlan {
            folder: options.folder,
            ..ParkPlan::new(ParkCause::User)
        };
        restore_as_parked(session, Some(caller), plan, proof, cx);
    } else {
        let plan = RunPlan {
            proof: Some(proof),
            folder: options.folder,
            ..RunPlan::default()
        };
        begin(session, Some(caller), plan, cx);
    }
}

/// Puts a session that has no process back on the board as parked, if it passes `proof`.
pub(crate) fn restore_as_parked(
    session: &mut Session,
    caller: Option<Caller>,
    plan: ParkPlan,
    mut proof: ProofRequest,
    cx: &mut Context,
) {
    proof.purpose = ProofPurpose::RestoreParked;
    prove(session, caller, Goal::Park(plan), proof, cx);
}

/// Serves a request to have the session's process running, however long that takes.
pub(crate) fn wake(session: &mut Session, caller: Caller, cx: &mut Context) {
    if session.process().is_some() || session.is_queued() {
        return cx.reply(caller);
    }
    let plan = RunPlan {
        may_queue: true,
        ..RunPlan::default()
    };
    begin(session, Some(caller), plan, cx);
}

/// Answers the caller of the session's start, which goes on without it.
pub(crate) fn release_caller(session: &mut Session, cx: &mut Context) {
    if let Some(start) = session.transitions_mut().take() {
        cx.reply(start.caller);
        session
            .transitions_mut()
            .wait_for(start.awaiting, None, start.goal);
    }
}

/// Lets a start that may have no message wait in the queue, and answers its caller.
pub(crate) fn mark_queued(session: &mut Session, cx: &mut Context) {
    if let Some(Transition {
        caller,
        goal: Goal::Run(mut plan),
        awaiting,
    }) = session.transitions_mut().take()
    {
        plan.is_queued = true;
        session.record_mut().keep();
        cx.reply(caller);
        session
            .transitions_mut()
            .wait_for(awaiting, None, Goal::Run(plan));
    }
}

/// Ends the terminal of a new session whose start has failed. Unless a caller `is_told` of the
/// failure, a session without a message stays behind as discarded, so that its clients can still
/// look up the reason.
pub(super) fn end_if_first(session: &mut Session, is_told: bool, cx: &mut Context) {
    if !session.is_new() || cx.is_quitting() {
        return;
    }
    terminal::end(session, None, cx);
    if session.record().is_blank && !is_told && !session.record().awaits_confirmation() {
        let record = session.record_mut();
        record.keep();
        record.set_closed(CloseCause::Exited, cx.now.wall);
    }
}

/// Starts a session by first requesting a proof of its transcript. A new session has no transcript,
/// so it queues for a slot at once.
pub(crate) fn begin(
    session: &mut Session,
    caller: Option<Caller>,
    mut plan: RunPlan,
    cx: &mut Context,
) {
    if session.is_new() {
        plan.proof = None;
        return queue_for_slot(session, caller, plan, cx);
    }
    let proof = plan
        .proof
        .get_or_insert_with(|| session.proof_request(None))
        .clone();
    prove(session, caller, Goal::Run(plan), proof, cx);
}

/// Turns a session back into one that has never started, because its agent exited before writing
/// anything.
///
/// The first message then waits for the user's confirmation, since Smoor never sends a message a
/// second time by itself. If the user has just sent that very message again, the start continues.
pub(super) fn restart_as_new(session: &mut Session, caller: Option<Caller>, cx: &mut Context) {
    let Some(first_message) = session.record_mut().reset_to_new(cx.now.wall) else {
        return;
    };
    session.checks_mut().clear_verdict();
    if session.outbox().oldest() == Some(&first_message) {
        return queue_for_slot(session, caller, RunPlan::default(), cx);
    }
    // Any other message was written for a conversation that turns out not to exist.
    messages::return_all(session, &Refusal::NotBegun, cx);
    if let Some(caller) = caller {
        saving::save_and_reply(session, caller, cx);
    }
}

/// Puts the session in line for a process slot. A session that is already in line keeps its place.
pub(super) fn queue_for_slot(
    session: &mut Session,
    caller: Option<Caller>,
    mut plan: RunPlan,
    cx: &mut Context,
) {
    plan.place.get_or_insert_with(|| cx.new_ticket().0);
    let awaiting = Awaiting::Slot {
        proved_at: cx.now.awake,
    };
    session
        .transitions_mut()
        .wait_for(awaiting, caller, Goal::Run(plan));
}

/// Launches the session's process in the slot that the pool offers.
pub(crate) fn take_slot(session: &mut Session, cx: &mut Context) {
    let Some(Transition {
        caller,
        goal: Goal::Run(plan),
        awaiting: Awaiting::Slot { proved_at },
    }) = session.transitions_mut().take()
    else {
        unreachable!("a slot is offered only to a session that awaits one")
    };
    if cx.now.awake > proved_at + PROOF_LIFETIME && plan.proof.is_some() {
        return begin(session, caller, plan, cx);
    }
    let launch = describe_launch(session, &plan, cx);
    let goal = Goal::Run(plan);
    match launch {
        Ok(launch) => {
            let now = cx.now.awake;
            let generation = cx.pool().acquire(session.id(), now);
            cx.emit(Effect::Launch { generation, launch });
            session.attach_process(generation, now);
            session
                .transitions_mut()
                .wait_for(Awaiting::Ready, caller, goal);
        }
        Err(refusal) => fail(session, caller, &goal, refusal, cx),
    }
}

fn describe_launch(session: &Session, plan: &RunPlan, cx: &Context) -> Result<Launch, Refusal> {
    session.external().check_not_open()?;
    let folder = plan.folder.as_deref().or(session.folder());
    let folder = folder.ok_or(Refusal::FolderMissing { path: None })?;
    let opening = match &plan.proof {
        Some(proof) => Opening::Resume {
            may_start_work: proof.consent.start_work,
        },
        None => Opening::New,
    };
    let (record, preferences) = (session.record(), session.preferences());
    let has_run_before = !record.is_new || record.first_message.is_some();
    Ok(Launch {
        id: record.id.clone(),
        agent: record.agent.clone(),
        folder: folder.to_owned(),
        model: preferences.model.clone(),
        effort: preferences.effort.clone(),
        permission_mode: preferences.permission_mode.clone(),
        former_mode: record.former_mode.clone(),
        opening,
        interface: record.interface,
        terminal_options: preferences.terminal_options.clone(),
        needs_new_id: opening == Opening::New && has_run_before,
        caches_an_hour: cx.limits().warm.one_hour,
        ignores_invalid_settings: session.transitions().ignores_invalid_settings(),
        trusts_folder: false,
    })
}

/// Saves the session, now that its process has opened the conversation. The saved state is the one
/// in which the session will be found if Smoor is killed.
pub(crate) fn on_process_ready(session: &mut Session, cx: &mut Context) {
    if let Some(transition) = session.transitions_mut().take_awaiting(Awaiting::Ready) {
        let state = InactiveState::parked(cx.now.wall, ParkCause::Interrupted);
        save_state(
            session,
            transition.caller,
            transition.goal,
            state,
            false,
            cx,
        );
    }
}

/// Completes the start of a session's process, now that the session's record has been saved, and
/// sends the messages that were waiting.
pub(super) fn finish(session: &mut Session, caller: Option<Caller>, cx: &mut Context) {
    let first_message = session.outbox().oldest().cloned();
    session.record_mut().mark_started(first_message);
    // The restart after a crash has no caller, and the user has yet to hear of that crash.
    if caller.is_some() {
        session.record_mut().clear_unseen();
    }
    match session.interface() {
        Interface::Chat => session.idle_clock_mut().note_use(cx.now.awake),
        // The keys that woke the terminal, or its first prompt, have yet to reach the agent.
        Interface::Terminal => session.idle_clock_mut().note_typing(cx.now.awake),
    }
    session
        .transitions_mut()
        .set_ignores_invalid_settings(false);
    if let Some(process) = session.process_mut() {
        process.mark_running();
    }
    messages::deliver(session, cx);
    cx.reply(caller);
}

/// Cancels a session's start if that could take long and so hold up a close: while the agent has
/// not reported being ready, while the session waits for a slot, or during the proof before a wake.
pub(crate) fn cancel(session: &mut Session, cx: &mut Context) {
    let Some(transition) = session.transitions().current() else {
        return;
    };
    let is_wake = transition.goal.is_run() && transition.caller.is_none();
    match transition.awaiting {
        Awaiting::Ready => stop_process(session, StopReason::Unusable(Refusal::CalledOff), cx),
        Awaiting::Slot { .. } => fail_current(session, Refusal::CalledOff, cx),
        Awaiting::Proof(_) if is_wake => fail_current(session, Refusal::CalledOff, cx),
        _ => {}
    }
}
