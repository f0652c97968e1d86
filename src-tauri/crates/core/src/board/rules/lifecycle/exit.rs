//! What happens to a session when its process exits, or Smoor quits.

use super::{close, fail, fail_current, finish_after_exit, start, stop_process};
use crate::Refusal;
use crate::agent::{Exit, ExitStatus};
use crate::board::rules::{commands, keep_warm, messages, terminal};
use crate::board::session::{Awaiting, Goal, RunPlan, StopReason, Transition, UnfinishedWork};
use crate::board::{Context, Session};
use crate::session::{CloseCause, Interface, ParkCause, Phase};

/// Answers everyone who was waiting on a process that has exited, and decides the session's state.
pub(crate) fn on_process_exited(session: &mut Session, exit: &Exit, cx: &mut Context) {
    let was_at_dialog = session.is_start_blocked();
    // The user can exit a terminal UI at any time. In chat, Codex exits with 0 on SIGTERM too, so
    // there that code counts as normal only between turns.
    let is_normal_exit = exit.status == ExitStatus::Code(0)
        && (session.interface() == Interface::Terminal || !session.in_turn());
    keep_warm::finish_pings_after_exit(session, cx);
    let Some(process) = session.take_process() else {
        return;
    };
    let UnfinishedWork {
        stop_reason,
        had_started,
        unaccepted,
        held,
        turn_waiters,
        commands,
    } = process.into_unfinished_work();
    let cause = match stop_reason {
        Some(StopReason::Hung) => "it stopped responding".to_owned(),
        _ => exit.to_string(),
    };
    let refusal = match &stop_reason {
        Some(StopReason::Unusable(refusal)) => refusal.clone(),
        _ => Refusal::AgentRefused {
            cause: cause.clone(),
        },
    };

    session.record_mut().add_unsent(held);
    for message in unaccepted {
        messages::return_message(session, message, &refusal, cx);
    }
    commands::resolve_after_exit(session, commands, cx);
    for caller in turn_waiters {
        cx.refuse(caller, Refusal::TurnCutShort);
    }

    if !had_started {
        // The user can leave a terminal UI before it is ready, with any status if at a dialog.
        let is_terminal = session.interface() == Interface::Terminal;
        let has_exited_by_itself = stop_reason.is_none();
        let has_user_left =
            has_exited_by_itself && is_terminal && (was_at_dialog || is_normal_exit);
        if has_exited_by_itself {
            terminal::end(session, Some(exit.status), cx);
        }
        fail_current(session, refusal, cx);
        if has_user_left {
            session.checks_mut().clear_refusal();
        }
        return;
    }
    if let Some(transition) = session.transitions_mut().take_awaiting(Awaiting::Exit) {
        return finish_after_exit(session, transition.caller, transition.goal, cx);
    }
    if stop_reason == Some(StopReason::Planned) || session.transitions().is_saving_park_or_close() {
        return;
    }

    // The exit was not expected. A park that was still being checked cannot go on.
    if let Some(transition) = session.transitions_mut().take() {
        cx.refuse(transition.caller, refusal);
    }
    let now = cx.now.wall;
    session.record_mut().set_parked(ParkCause::Crashed, now);
    if stop_reason.is_none() && is_normal_exit {
        terminal::end(session, Some(exit.status), cx);
    }
    match stop_reason {
        None if is_normal_exit && session.is_pinned() => {
            session.record_mut().set_parked(ParkCause::Exited, now);
        }
        None if is_normal_exit => close::save(session, None, CloseCause::Exited, cx),
        Some(StopReason::Unusable(refusal)) => {
            session.record_mut().report_error(refusal.to_string(), now);
        }
        _ => recover_from_crash(session, &cause, cx),
    }
}

/// Restarts a crashed process once, and closes the session after a second crash in a row.
///
/// If either step fails, the session stays parked with the error, because a crash does not show
/// that the user is done with the session.
fn recover_from_crash(session: &mut Session, cause: &str, cx: &mut Context) {
    let is_repeated = session.idle_clock_mut().note_crash(cx.now.awake);
    let message = if is_repeated {
        format!(
            "The agent crashed again: {cause}. Smoor has not restarted it this time, and has not \
             resent any message."
        )
    } else {
        format!("The agent crashed: {cause}. Smoor restarts it once, and resends no message.")
    };
    session.record_mut().report_error(message, cx.now.wall);

    if cx.is_quitting() {
        return;
    }
    if !is_repeated {
        // The session has just freed its own slot, so it goes to the front of the line.
        let plan = RunPlan {
            place: Some(0),
            ..RunPlan::default()
        };
        start::begin(session, None, plan, cx);
    } else if !session.is_pinned() {
        close::begin_automatic(session, CloseCause::Crashed, cx);
    }
}

/// Parks a hosted session because Smoor is quitting. There is no time for a proof.
pub(crate) fn on_quit(session: &mut Session, cx: &mut Context) {
    let cancelled = session
        .transitions_mut()
        .take_if(|transition| !continues_during_quit(transition));
    if let Some(Transition { caller, goal, .. }) = cancelled {
        match goal {
            Goal::CheckAfterClose | Goal::CheckAfterHandover => cx.reply(caller),
            goal => fail(session, caller, &goal, Refusal::Quitting, cx),
        }
    }
    if session.hosting_process().is_some() && session.phase() != Some(Phase::Stopping) {
        let notice = session.interruption_notice();
        let record = session.record_mut();
        record.set_parked(ParkCause::Quit, cx.now.wall);
        if let Some(notice) = notice {
            record.report(notice);
        }
    }
    stop_process(session, StopReason::Planned, cx);
}

/// Whether a state change may go on while Smoor quits. An erasure may, as may a park or a close
/// that has passed its checks.
fn continues_during_quit(transition: &Transition) -> bool {
    match transition.awaiting {
        Awaiting::Save { .. } | Awaiting::Exit => !transition.goal.is_run(),
        Awaiting::Erasure(_) => true,
        Awaiting::WorkReport { .. }
        | Awaiting::Proof(_)
        | Awaiting::Slot { .. }
        | Awaiting::Ready => false,
    }
}
