//! Budgets warn any session that is running, and stop a hosted session.
//!
//! Budgets fail closed: a session is blocked when it has passed a budget, and also when Smoor
//! cannot tell whether it has. A blocked session takes no message and gets no ping. Its turn is
//! interrupted, and if the agent keeps working regardless, its process is stopped.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{commands, lifecycle};
use crate::Refusal;
use crate::agent::AgentCommand;
use crate::board::session::StopReason;
use crate::board::{Context, Session};
use crate::budget::{BudgetLevel, BudgetScope, BudgetSpend, BudgetUncertainty};
use crate::session::{Attention, Interface, ParkCause, TurnOutcome, UnseenResult};

/// Fails unless every budget that applies to the session is known to have room.
pub(crate) fn check_may_spend(session: &Session, cx: &Context) -> Result<(), Refusal> {
    if cx.limits().budgets.are_unknown {
        return Err(Refusal::BudgetUnknown(BudgetUncertainty::Settings));
    }
    if spend_by_budget(session, cx).next().is_none() {
        return Ok(());
    }
    if let Some(spend) =
        spend_by_budget(session, cx).find(|spend| spend.level() == BudgetLevel::Over)
    {
        return Err(Refusal::OverBudget(spend));
    }
    if cx.accounts().is_spend_stale() {
        return Err(Refusal::BudgetUnknown(BudgetUncertainty::Spend));
    }
    let models = unapproved_models(session, cx);
    if !models.is_empty() {
        return Err(Refusal::UnpricedModel { models });
    }
    Ok(())
}

/// The budgets that apply to the session: its own, and then the day's.
pub(super) fn spend_by_budget(
    session: &Session,
    cx: &Context,
) -> impl Iterator<Item = BudgetSpend> + use<> {
    let day = cx.accounts().day_spend(cx.limits());
    session_spend(session, cx).into_iter().chain(day)
}

/// The models without a price that the session has used, and that the user has not allowed.
pub(super) fn unapproved_models(session: &Session, cx: &Context) -> Vec<String> {
    let unpriced: BTreeSet<&String> = session
        .budget_state()
        .billed_models()
        .filter(|model| !cx.accounts().terms().has_price(model))
        .chain(&session.spend().unpriced_models)
        .collect();
    let allowed = &session.preferences().allowed_unpriced;
    unpriced
        .into_iter()
        .filter(|model| !allowed.contains(model))
        .cloned()
        .collect()
}

/// Updates the session's budget warning, and whether a budget blocks the session. A blocked session
/// that is working is interrupted.
pub(super) fn enforce_budgets(session: &mut Session, cx: &mut Context) {
    let spend = session_spend(session, cx);
    let block = check_may_spend(session, cx).err();
    let is_running = session.pid().is_some();
    let is_working = session
        .process()
        .is_some_and(|process| process.is_running() && process.is_live());

    let state = session.budget_state_mut();
    state.update_spend(spend, is_running, cx.now.wall);
    let must_interrupt = state.update_block(block, is_working, cx.now.awake);
    if must_interrupt {
        interrupt(session, cx);
    }
}

/// Handles an agent that starts a turn although a budget blocks its session. A monitor, a timer, a
/// goal or the user in a terminal can start turn after turn, each with a paid request, and
/// interrupts alone do not end that.
pub(super) fn on_busy(session: &mut Session, was_in_turn: bool, cx: &mut Context) {
    if session.budget_state().block().is_none() || session.hosting_process().is_none() {
        return;
    }
    if was_in_turn && session.budget_state_mut().try_interrupt_again() {
        interrupt(session, cx);
    } else {
        stop_process(session, cx);
    }
}

/// Returns when an agent that is over its budget will be stopped, unless an interrupt ends its turn
/// first.
pub(super) fn stop_due(session: &Session) -> Option<Duration> {
    let is_still_in_turn = session.in_turn() && !session.is_process_stopping();
    let due = session.budget_state().interrupt_due();
    due.filter(|_| is_still_in_turn)
}

/// Parks a session whose agent keeps working although a budget blocks it. The park does not wait
/// for a proof, because the agent is still spending.
pub(super) fn stop_process(session: &mut Session, cx: &mut Context) {
    lifecycle::cancel_any_check(session, cx);
    session
        .record_mut()
        .set_parked(ParkCause::Budget, cx.now.wall);
    session.latest_turn_mut().end_early(TurnOutcome::Budget);
    let message = match session.interface() {
        Interface::Chat => {
            "Smoor parked this session because the agent kept working after a budget had stopped \
             its turn."
        }
        Interface::Terminal => "Smoor parked this session to stop a turn that a budget forbids.",
    };
    report(session, message, cx);
    if let Some(process) = session.process_mut() {
        process.turn_mut().release_waiters(cx);
        process.stop(StopReason::Planned, cx);
    }
}

/// Tells the user that the turn which has just ended was stopped by a budget.
pub(super) fn report_turn_stopped(session: &mut Session, cx: &Context) {
    report(session, "The turn was stopped because of a budget.", cx);
}

/// Interrupts an agent that is over its budget. Whether the interrupt stopped the turn is decided
/// when the turn ends. If the agent takes no interrupt, its process is stopped instead.
fn interrupt(session: &mut Session, cx: &mut Context) {
    if session.check_takes_commands("interrupt the turn").is_err() {
        if session.in_turn() {
            stop_process(session, cx);
        }
        return;
    }
    if session.in_turn() {
        session.latest_turn_mut().note_budget_interrupt();
    }
    commands::send(session, AgentCommand::Interrupt, cx);
}

fn report(session: &mut Session, message: &str, cx: &Context) {
    let result = UnseenResult::new(Attention::Budget, Some(message.to_owned()), cx.now.wall);
    session.record_mut().report(result);
}

fn session_spend(session: &Session, cx: &Context) -> Option<BudgetSpend> {
    let own = session.preferences().budget;
    own.unwrap_or(cx.limits().budgets.session)
        .spend(BudgetScope::Session, session.spend().priced)
}
