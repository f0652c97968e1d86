//! Commands to a running agent whose callers wait until the agent has carried them out.

use super::lifecycle::{self, park};
use crate::Refusal;
use crate::agent::AgentCommand;
use crate::board::session::{AwaitedCommand, COMMAND_TIMEOUT};
use crate::board::{Action, Caller, Context, Session};
use crate::session::Preference;

/// Sends a command to the session's agent, if one is running, without waiting for the outcome.
pub(super) fn send(session: &Session, command: AgentCommand, cx: &mut Context) {
    if let Some(process) = session.process() {
        process.send(command, cx);
    }
}

/// Sends a command, and answers the caller once the agent has carried it out. Without a running
/// process there is nothing to wait for, so the caller is answered at once.
pub(super) fn send_awaited(
    session: &mut Session,
    caller: Caller,
    command: AwaitedCommand,
    cx: &mut Context,
) {
    match session.process_mut() {
        Some(process) if process.is_running() => {
            process.send(command.clone().into(), cx);
            process.commands_mut().add(caller, command, cx.now.awake);
        }
        _ => cx.reply(caller),
    }
}

/// Serves a request to interrupt the turn.
pub(super) fn interrupt(session: &mut Session, caller: Caller, cx: &mut Context) {
    if session.in_turn() {
        send_awaited(session, caller, AwaitedCommand::Interrupt, cx);
    } else {
        cx.reply(caller);
    }
}

/// Serves a request to stop a background task.
pub(super) fn stop_task(session: &mut Session, caller: Caller, id: String, cx: &mut Context) {
    if !session.task_list().is_running(&id) {
        cx.refuse(caller, Refusal::NoTask);
    } else if session.task_list().is_timer(&id) {
        cx.refuse(caller, Refusal::IsTimer);
    } else {
        send_awaited(session, caller, AwaitedCommand::StopTask(id), cx);
    }
}

/// Answers every request that is waiting for the agent to carry out `command`.
pub(super) fn finish(
    session: &mut Session,
    command: &AwaitedCommand,
    outcome: Result<(), Refusal>,
    cx: &mut Context,
) {
    let Some(process) = session.process_mut() else {
        return;
    };
    for caller in process.commands_mut().take(command) {
        match &outcome {
            Ok(()) => cx.reply(caller),
            Err(refusal) => cx.refuse(caller, refusal.clone()),
        }
    }
}

/// Answers the callers whose interrupt or task stop has taken effect. Agents do not confirm those
/// commands, so the effect is read from the session's state.
pub(super) fn answer_completed(session: &mut Session, cx: &mut Context) {
    let Some(process) = session.process() else {
        return;
    };
    let has_taken_effect = |command: &&AwaitedCommand| match command {
        AwaitedCommand::Interrupt => !process.turn().is_running(),
        AwaitedCommand::StopTask(id) => !session.task_list().is_running(id),
        AwaitedCommand::Choose(_) | AwaitedCommand::Probe => false,
    };
    let commands = process.commands().iter();
    let completed: Vec<_> = commands.filter(has_taken_effect).cloned().collect();
    for command in completed {
        finish(session, &command, Ok(()), cx);
    }
}

/// Settles the commands that an agent had not carried out when its process exited. An interrupt or
/// a task stop counts as done. A request to change the model, effort or permission mode is handled
/// again, so that it applies to the next process.
pub(super) fn resolve_after_exit(
    session: &mut Session,
    commands: Vec<(Caller, AwaitedCommand)>,
    cx: &mut Context,
) {
    for (caller, command) in commands.into_iter().rev() {
        if let AwaitedCommand::Choose(choice) = command {
            let action = Action::SetPreference(Preference::Agent(choice));
            session.transitions_mut().defer_first(caller, action);
        } else {
            cx.reply(caller);
        }
    }
}

/// Gives up on every command that the agent has not answered in time. An interrupt that is not
/// answered leaves the turn running.
pub(super) fn give_up_on_overdue(session: &mut Session, cx: &mut Context) {
    let now = cx.now.awake;
    let unanswered = |what| Refusal::Unanswered {
        what,
        seconds: COMMAND_TIMEOUT.as_secs(),
    };
    let work_report_due = session.transitions().work_report_due();
    if work_report_due.is_some_and(|due| due <= now) {
        let refusal = unanswered("the check for work in progress");
        park::on_work_report(session, Err(refusal), cx);
    }
    let Some(process) = session.process_mut() else {
        return;
    };
    for (caller, command) in process.commands_mut().take_overdue(now) {
        match command {
            AwaitedCommand::Interrupt => {
                lifecycle::refuse_on_card(session, caller, unanswered("the interrupt"), cx);
            }
            AwaitedCommand::StopTask(_) => {
                let refusal = unanswered("the request to stop the task");
                lifecycle::refuse_on_card(session, caller, refusal, cx);
            }
            AwaitedCommand::Choose(_) => {
                cx.refuse(caller, unanswered("the request to change the setting"));
            }
            AwaitedCommand::Probe => cx.refuse(caller, unanswered("the request for its tasks")),
        }
    }
}
