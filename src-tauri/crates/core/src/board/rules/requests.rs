//! The order in which a session serves the user's requests, and which requests it refuses.
//!
//! Requests take turns, so that no request meets a session that is between two states. A request
//! can cancel the transition in progress, but is served only once that transition has ended.

use super::lifecycle::{self, close, interface, park, start};
use super::{adoption, budget, commands, continuation, keep_warm, messages, preferences, prompts};
use crate::Refusal;
use crate::board::session::{AwaitedCommand, Sender};
use crate::board::{Action, Caller, Context, Session};
use crate::session::{Preference, State};

/// Serves a request at once if it cannot disturb the session's start, park or close in progress.
/// Otherwise the request is deferred until that has ended.
pub(crate) fn submit(session: &mut Session, caller: Caller, action: Action, cx: &mut Context) {
    let action = prompts::resolve_message_prompts(session, action, cx);
    match action {
        Action::Interrupt if !session.outbox().is_empty() => {
            messages::cancel_waiting(session, cx);
            cx.reply(caller);
        }
        Action::Answer { .. }
        | Action::Interrupt
        | Action::StopTask(_)
        | Action::RefreshTasks
        | Action::Acknowledge
        | Action::DismissNotices => serve(session, caller, action, cx),
        action => {
            cancel_conflicting_transition(session, &action, cx);
            session.transitions_mut().defer(caller, action);
        }
    }
}

/// Serves the session's deferred requests in order, until one of them begins another state change.
/// A session that waits for a process slot serves requests as a parked session does, because the
/// wait can be long. For the same reason, no request waits behind a dialog that holds up a start.
pub(super) fn serve_deferred(session: &mut Session, cx: &mut Context) {
    if session.is_start_blocked() && session.transitions().has_deferred_close() {
        start::cancel(session, cx);
    }
    while (session.phase().is_none() || session.is_queued() || session.is_start_blocked())
        && let Some((caller, action)) = session.transitions_mut().next_deferred()
    {
        serve(session, caller, action, cx);
    }
}

/// Cancels a start, park or close that conflicts with a new request, so that the request need not
/// wait.
fn cancel_conflicting_transition(session: &mut Session, action: &Action, cx: &mut Context) {
    let transition = session.transitions().current();
    let is_automatic = transition.is_some_and(|transition| transition.caller.is_none());
    let has_queued_messages = session.outbox().queued().next().is_some();
    match action {
        Action::Send { .. }
        | Action::Continue { .. }
        | Action::Confirm
        | Action::SetPreference(Preference::Pinned(true)) => {
            lifecycle::cancel_check(session, cx);
        }
        Action::Restore(_) | Action::Wake if is_automatic => lifecycle::cancel_check(session, cx),
        Action::Close if !session.is_queued() => start::cancel(session, cx),
        // The messages already have their slot, and would be sent before the withdrawal's turn.
        Action::Withdraw if has_queued_messages && !session.is_queued() => {
            messages::cancel_waiting(session, cx);
        }
        _ => {}
    }
}

fn serve(session: &mut Session, caller: Caller, action: Action, cx: &mut Context) {
    // The request has already had its effect, by cancelling the new session's start.
    if session.is_abandoned() && matches!(action, Action::Close | Action::Withdraw) {
        return close::remove_new_session(session, caller, cx);
    }
    if let Err(refusal) = check_allowed(session, &action, cx) {
        return cx.refuse(caller, refusal);
    }
    match action {
        Action::Send { .. } | Action::Confirm if session.state() == State::Closed => {
            cx.refuse(caller, Refusal::Closed);
        }
        Action::Send { message, wait } => messages::enqueue(session, caller, message, wait, cx),
        Action::Continue { wait } => continuation::request(session, caller, wait, cx),
        Action::Confirm => messages::confirm(session, caller, cx),
        Action::Withdraw => messages::withdraw(session, caller, cx),
        Action::Answer {
            prompt,
            answer,
            wait,
        } => {
            let sender = Sender { caller, wait };
            prompts::answer(session, sender, prompt.as_deref(), answer, cx);
        }
        Action::Interrupt => commands::interrupt(session, caller, cx),
        Action::StopTask(id) => commands::stop_task(session, caller, id, cx),
        Action::RefreshTasks => commands::send_awaited(session, caller, AwaitedCommand::Probe, cx),
        Action::SetPreference(preference) => preferences::set(session, caller, preference, cx),
        Action::Ping => keep_warm::ping_now(session, caller, cx),
        Action::Restore(options) => start::restore(session, caller, options, cx),
        Action::Wake => start::wake(session, caller, cx),
        Action::SetInterface(wanted) => interface::request(session, caller, wanted, cx),
        Action::AdoptOnExit(is_wanted) => adoption::request(session, caller, is_wanted, cx),
        Action::Park => park::request(session, caller, cx),
        Action::ReleaseToTerminal(options) => park::request_release(session, caller, options, cx),
        Action::Close => close::request(session, caller, cx),
        Action::Forget => close::request_forget(session, caller, cx),
        Action::Acknowledge => {
            session.checks_mut().clear_refusal();
            session.mark_seen();
            cx.reply(caller);
        }
        Action::DismissNotices => {
            session.notices_mut().dismiss();
            cx.reply(caller);
        }
    }
}

/// Checks the reasons for refusing a request that apply whether the session is live, idle, parked
/// or closed.
fn check_allowed(session: &Session, action: &Action, cx: &Context) -> Result<(), Refusal> {
    if cx.is_quitting() {
        return Err(Refusal::Quitting);
    }
    if session.is_abandoned() {
        return Err(Refusal::NeverBegan);
    }
    if session.facts().is_forgotten && would_undo_forgetting(action) {
        return Err(Refusal::Forgotten);
    }
    if would_disturb_external_process(session, action) {
        session.external().check_not_open()?;
    }
    if session.is_start_blocked() && needs_started_process(action) {
        return Err(Refusal::AnswerInTerminal);
    }
    if let Some(what) = command_to_agent(action) {
        session.check_takes_commands(what)?;
    }
    if would_spend(action) {
        budget::check_may_spend(session, cx)?;
    }
    Ok(())
}

fn would_undo_forgetting(action: &Action) -> bool {
    matches!(
        action,
        Action::Restore(_)
            | Action::Wake
            | Action::Continue { .. }
            | Action::ReleaseToTerminal(_)
            | Action::AdoptOnExit(true)
            | Action::SetPreference(Preference::Name(_) | Preference::TerminalOptions(_))
    )
}

/// Whether the action must be refused if an external process has the session open.
fn would_disturb_external_process(session: &Session, action: &Action) -> bool {
    match action {
        // These would fork the conversation, even through a process of Smoor's own.
        Action::Send { .. }
        | Action::Continue { .. }
        | Action::Confirm
        | Action::ReleaseToTerminal(_) => true,
        // These act on the session's process, which is allowed if that process is Smoor's.
        Action::Answer { .. }
        | Action::Interrupt
        | Action::StopTask(_)
        | Action::SetPreference(Preference::Agent(_))
        | Action::Park
        | Action::Close
        | Action::Restore(_)
        | Action::Wake
        | Action::SetInterface(_)
        | Action::Forget => session.is_external(),
        Action::SetPreference(_)
        | Action::AdoptOnExit(_)
        | Action::Withdraw
        | Action::RefreshTasks
        | Action::Ping
        | Action::Acknowledge
        | Action::DismissNotices => false,
    }
}

/// Whether the action makes no sense while the session's process is still starting.
fn needs_started_process(action: &Action) -> bool {
    match action {
        Action::SetPreference(preference) => matches!(preference, Preference::Agent(_)),
        Action::Wake
        | Action::SetInterface(_)
        | Action::RefreshTasks
        | Action::Acknowledge
        | Action::DismissNotices => false,
        _ => true,
    }
}

/// Names the command that the action would send to a running agent, if any.
fn command_to_agent(action: &Action) -> Option<&'static str> {
    match action {
        Action::Send { .. } | Action::Continue { .. } | Action::Confirm => {
            Some(messages::SEND_A_MESSAGE)
        }
        Action::Interrupt => Some("interrupt the turn"),
        Action::StopTask(_) => Some("stop the task"),
        Action::SetPreference(Preference::Agent(_)) => Some("change this setting"),
        _ => None,
    }
}

fn would_spend(action: &Action) -> bool {
    match action {
        Action::Send { .. } | Action::Continue { .. } | Action::Confirm => true,
        Action::Restore(options) => options.consent.start_work && !options.parked,
        _ => false,
    }
}
