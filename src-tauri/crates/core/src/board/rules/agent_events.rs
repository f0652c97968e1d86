//! What each report of a hosted process does to its session.

use super::lifecycle::{self, park, start};
use super::{budget, commands, keep_warm, messages, preferences, terminal};
use crate::Refusal;
use crate::activity::ActivityEvent;
use crate::agent::AgentEvent;
use crate::board::session::{AwaitedCommand, StopReason};
use crate::board::{Context, Session, Ticket};
use crate::conversation::Role;
use crate::notices::NoticeKind;
use crate::session::{Attention, TurnOutcome, UnseenResult};
use crate::warm::WarmEnd;

/// Updates a session from one event of its agent. The events of a process that is being stopped are
/// ignored.
pub(crate) fn on_event(session: &mut Session, event: AgentEvent, cx: &mut Context) {
    let Some(process) = session
        .process_mut()
        .filter(|process| !process.is_stopping())
    else {
        return;
    };
    process.reports_mut().observe(&event);
    match event {
        // The process itself.
        AgentEvent::Ready { pid } => {
            process.mark_ready(pid);
            start::on_process_ready(session, cx);
        }
        AgentEvent::Unusable(refusal) => process.stop(StopReason::Unusable(refusal), cx),
        AgentEvent::Probed { has_work } => {
            process.health_mut().note_answer();
            commands::finish(session, &AwaitedCommand::Probe, Ok(()), cx);
            let report = if has_work { Err(Refusal::Live) } else { Ok(()) };
            park::on_work_report(session, report, cx);
        }
        AgentEvent::Notice(notice) => {
            if notice.kind == NoticeKind::Retry {
                process.note_activity(ActivityEvent::Retrying(notice.text.clone()), cx.now.wall);
            }
            session.notices_mut().add(notice);
        }
        AgentEvent::FolderChanged(folder) => session.record_mut().move_to(Some(&folder)),
        AgentEvent::Task { id, event } => session.task_list_mut().apply(id, event),

        // The user's messages.
        AgentEvent::Accepted => {
            let accepted = process.turn_mut().note_accepted();
            session.record_mut().begin_turn(cx.now.wall);
            session.latest_turn_mut().note_more_work();
            if let Some(sender) = accepted.and_then(|message| message.sender()) {
                messages::reply_or_wait(session, sender, cx);
            }
        }
        AgentEvent::Rejected(refusal) => {
            if let Some(message) = process.turn_mut().note_rejected() {
                messages::return_message(session, message, &refusal, cx);
            }
        }
        AgentEvent::UnsavedMessages(messages) => process.turn_mut().set_held_messages(messages),
        AgentEvent::MessageReturned(message) => session.record_mut().add_unsent([message]),

        // The turn.
        AgentEvent::Busy => {
            let was_in_turn = process.turn().is_running();
            process.turn_mut().note_busy();
            on_busy(session, was_in_turn, cx);
        }
        AgentEvent::Activity(event) => process.note_activity(event, cx.now.wall),
        AgentEvent::TurnInfo { id, model } => {
            if id == *session.id() {
                session.transcript_mut().note_model(model);
            } else {
                let reason = StopReason::Unusable(Refusal::opened_another(&id));
                lifecycle::stop_process(session, reason, cx);
            }
        }
        AgentEvent::Entry(entry) if entry.role == Role::Assistant => {
            session.notices_mut().end_retries();
            session.latest_turn_mut().note_reply(&entry.text);
            session.record_mut().note_reply();
        }
        AgentEvent::ReplyMarker(texts) => {
            process.turn_mut().set_reply_marker(texts);
            session.record_mut().confirm_first_message_written();
        }
        AgentEvent::PromptOpened(prompt) => {
            process.prompts_mut().open(prompt, cx.now.wall);
            process.turn_mut().release_waiters(cx);
            if session.is_start_blocked() {
                terminal::on_start_blocked(session, cx);
            }
        }
        AgentEvent::PromptWithdrawn { prompt } => process.prompts_mut().withdraw(&prompt),
        AgentEvent::TurnCompleted => session.latest_turn_mut().note_complete(),
        AgentEvent::TurnInterrupted => session.latest_turn_mut().note_terminal_interrupt(),
        AgentEvent::TurnFailed(error) => fail_turn(session, TurnOutcome::Failed, error, cx),
        AgentEvent::TurnBlocked(reason) => fail_turn(session, TurnOutcome::Blocked, reason, cx),
        AgentEvent::LimitReached(error) => fail_turn(session, TurnOutcome::Limit, error, cx),
        AgentEvent::Idle { background } => {
            let has_turn_ended = process.turn_mut().note_idle(background);
            if !process.turn().is_running() {
                process.turn_mut().release_waiters(cx);
            }
            if has_turn_ended {
                let is_interrupted = process.commands().contains(&AwaitedCommand::Interrupt);
                end_turn(session, is_interrupted, cx);
            }
        }

        // The model, the effort and the permissions.
        AgentEvent::ChoiceApplied(choice) => {
            commands::finish(session, &AwaitedCommand::Choose(choice.clone()), Ok(()), cx);
            preferences::apply_choice(session, choice, cx);
        }
        AgentEvent::ChoiceRejected(choice, cause) => {
            let refusal = Refusal::Unsupported(format!("The agent rejected the change: {cause}"));
            commands::finish(session, &AwaitedCommand::Choose(choice), Err(refusal), cx);
        }
        AgentEvent::ChoiceNeedsRestart(choice) => preferences::park_and_apply(session, choice, cx),
        AgentEvent::Permissions(permissions) => {
            let record = session.record_mut();
            record.set_ran_unchecked(permissions.skips_checks);
        }
        AgentEvent::ModeCleared => session.record_mut().clear_permission_mode(),

        // The terminal UI.
        AgentEvent::Holds(holds) => process.terminal_mut().set_holds(holds),
        AgentEvent::FeaturesOff(features) => process.terminal_mut().set_features_off(features),

        // Spend and the prompt cache.
        AgentEvent::Requesting => {
            process.request_mut().begin(cx.now);
            session.latest_turn_mut().note_more_work();
        }
        AgentEvent::Usage { model, request } => {
            process.note_activity(ActivityEvent::Responded, cx.now.wall);
            session.notices_mut().end_retries();
            session.record_mut().note_model_request();
            session.budget_state_mut().note_billed_model(&model);
            keep_warm::on_usage(session, &model, request, cx);
        }
        AgentEvent::PrefixChanged => keep_warm::invalidate_cache(session, WarmEnd::Changed, cx),
        AgentEvent::Compacted => keep_warm::invalidate_cache(session, WarmEnd::Compacted, cx),
        AgentEvent::PingFinished(number, outcome) => {
            keep_warm::finish_ping(session, Ticket(number), outcome, cx);
        }
        AgentEvent::Payer(payer) => {
            let former_payer = session.record_mut().replace_payer(payer);
            if let Some(process) = session.process_mut() {
                process.reports_mut().set_former_payer(former_payer);
            }
        }
        AgentEvent::Overage(is_in_overage) => {
            let accounts = cx.accounts_mut();
            accounts.note_overage(session.agent(), is_in_overage);
        }
        AgentEvent::UsageWindow(window) => {
            let accounts = cx.accounts_mut();
            accounts.note_usage_window(session.agent(), &window);
        }

        // These figures are only shown, and `observe` has kept them.
        AgentEvent::ContextSize(_) | AgentEvent::Memory(_) => {}
        // The step handles these itself.
        AgentEvent::IdAssigned(_)
        | AgentEvent::Cleared(_)
        | AgentEvent::Switched(_)
        | AgentEvent::Progress => {}
        // These concern only the engine.
        AgentEvent::Entry(_)
        | AgentEvent::TextDelta(_)
        | AgentEvent::ReplyAborted
        | AgentEvent::TranscriptOnly
        | AgentEvent::Draft(_)
        | AgentEvent::Catalog(_) => {}
    }
}

/// Handles the agent's report that a turn is running, whether or not the user asked for that turn.
fn on_busy(session: &mut Session, was_in_turn: bool, cx: &mut Context) {
    session.checks_mut().clear_verdict();
    if !was_in_turn {
        session.latest_turn_mut().begin();
        session.record_mut().begin_turn(cx.now.wall);
        session.idle_clock_mut().reset_backoff();
    }
    session.latest_turn_mut().note_more_work();
    budget::on_busy(session, was_in_turn, cx);
}

fn fail_turn(session: &mut Session, outcome: TurnOutcome, message: String, cx: &Context) {
    let attention = match outcome {
        TurnOutcome::Limit => Attention::Limit,
        _ => Attention::Error,
    };
    session.latest_turn_mut().end_early(outcome);
    let result = UnseenResult::new(attention, Some(message), cx.now.wall);
    session.record_mut().report(result);
}

/// Decides how the turn ended, and marks the session as needing attention unless the user already
/// knows the outcome.
fn end_turn(session: &mut Session, is_interrupted_by_user: bool, cx: &Context) {
    session.checks_mut().clear_refusal();
    session.notices_mut().end_retries();
    match session.latest_turn_mut().end(is_interrupted_by_user) {
        TurnOutcome::Finished => session.record_mut().report_finished(cx.now.wall),
        TurnOutcome::Budget => budget::report_turn_stopped(session, cx),
        TurnOutcome::Interrupted
        | TurnOutcome::Failed
        | TurnOutcome::Blocked
        | TurnOutcome::Limit => {}
    }
    let is_unfinished = session.latest_turn().is_unfinished();
    session.record_mut().set_unfinished_turn(is_unfinished);
}
