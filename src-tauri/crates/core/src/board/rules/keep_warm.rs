//! Keeping a session's prompt cache warm.
//!
//! `warm::PingScheduler` decides when a ping pays off. These rules say when pings are forbidden,
//! and take each ping through three steps: save its estimate, send it, and save its outcome. A ping
//! that a kill cuts off is therefore still counted.

use super::{budget, commands};
use crate::agent::AgentCommand;
use crate::board::session::{BookingOwner, PingStage, Process};
use crate::board::{Caller, Context, Session, Ticket};
use crate::budget::BudgetScope;
use crate::catalog::Payer;
use crate::session::{MissingFeature, ParkCause};
use crate::usage::UsageRecord;
use crate::warm::{PingOutcome, WarmEnd, WarmMode};
use crate::{Money, Refusal};

/// Starts or stops keeping the session's cache warm, as its state now requires. Stopping cancels
/// the pending pings.
pub(super) fn reevaluate(session: &mut Session, cx: &mut Context) {
    let own_mode = session.preferences().warm_mode;
    let mode = own_mode.unwrap_or(cx.limits().warm.mode);
    let obstacle = obstacle(session, cx);
    session.warm_state_mut().reevaluate(mode, obstacle, cx.now);
    if !session.keep_warm().is_active() {
        cancel_pings(session, cx);
    }
}

/// Records that the session's next model request cannot use the current prompt cache. The record
/// survives a restart.
pub(super) fn invalidate_cache(session: &mut Session, cause: WarmEnd, cx: &Context) {
    session.warm_state_mut().invalidate_cache(cause);
    session
        .record_mut()
        .set_cache_invalidated_at(Some(cx.now.wall));
    if let Some(process) = session.process_mut() {
        let is_turn_running = process.turn().is_running();
        process.request_mut().note_prefix_changed(is_turn_running);
    }
}

/// Updates the session's cache entry from the token usage of a real model request.
pub(super) fn on_usage(session: &mut Session, model: &str, request: UsageRecord, cx: &mut Context) {
    let is_new_request = session.warm_state().is_new_request(&request);
    let Some(process) = session.process_mut() else {
        return;
    };
    let in_flight = process.request_mut();
    let is_stale = in_flight.is_stale();
    let sent = if is_new_request {
        in_flight.take_sent_at().unwrap_or(cx.now)
    } else {
        cx.now
    };

    let owner = booking_owner(session);
    session
        .warm_state_mut()
        .note_request(owner, model, request, sent, cx);
    if is_stale {
        invalidate_cache(session, WarmEnd::Changed, cx);
    } else {
        session.record_mut().set_cache_invalidated_at(None);
    }
}

/// Begins the keep-warm ping that is due. Pings of different sessions are spaced apart.
pub(super) fn send_scheduled_ping(session: &mut Session, cx: &mut Context) {
    reevaluate(session, cx);
    let now = cx.now;
    let delay = cx.accounts().ping_delay(now.awake);
    if !delay.is_zero() {
        session.warm_state_mut().postpone_ping(delay, now);
    } else if begin_ping(session, cx) {
        cx.accounts_mut().note_scheduled_ping(now.awake);
    }
}

/// Serves a request to ping at once. The caller is answered when the ping's outcome has been saved.
pub(super) fn ping_now(session: &mut Session, caller: Caller, cx: &mut Context) {
    reevaluate(session, cx);
    begin_ping(session, cx);
    if session.keep_warm().is_active()
        && let Some(process) = session.process_mut()
        && process.pings_mut().wait_for_newest(caller)
    {
        return;
    }
    let cause = if session.warm_mode() == WarmMode::Off {
        "keep-warm is off".to_owned()
    } else if let Some(end) = obstacle(session, cx).or(session.keep_warm().last_end()) {
        end.to_string()
    } else {
        "keep-warm begins when the next turn ends".to_owned()
    };
    cx.refuse(caller, Refusal::NotWarming { cause });
}

/// Sends the keep-warm ping whose estimated cost has just been written to the store, unless that
/// write failed or took too long.
pub(super) fn continue_after_save(
    session: &mut Session,
    ticket: Ticket,
    is_saved: bool,
    cx: &mut Context,
) {
    let is_in_time = session.keep_warm().is_in_time(cx.now);
    let Some(process) = session.process_mut() else {
        return;
    };
    if !process.pings().awaits_save(ticket) {
        return;
    }
    if is_saved && is_in_time {
        process.pings_mut().mark_sent(ticket);
        process.send(AgentCommand::Ping(ticket.0), cx);
    } else {
        finish_ping(session, ticket, PingOutcome::Refused, cx);
    }
}

/// Saves a pending ping's outcome, and answers the ping's callers when that save has finished.
pub(super) fn finish_ping(
    session: &mut Session,
    ticket: Ticket,
    outcome: PingOutcome,
    cx: &mut Context,
) {
    let pending = session
        .process_mut()
        .and_then(|process| process.pings_mut().take(ticket));
    let Some((ping, waiters)) = pending else {
        return;
    };
    let save_ticket = session.warm_state_mut().finish_ping(ping, outcome, cx);
    for caller in waiters {
        session.saves_mut().reply_when_saved(save_ticket, caller);
    }
}

/// Gives up on the pings that have taken too long. A ping that was sent stays charged at its
/// estimated cost.
pub(super) fn give_up_on_overdue(session: &mut Session, cx: &mut Context) {
    let Some(process) = session.process() else {
        return;
    };
    for (ticket, stage) in process.pings().overdue(cx.now.awake) {
        if stage == PingStage::Sent {
            commands::send(session, AgentCommand::CancelPing(ticket.0), cx);
        }
        let outcome = match stage {
            PingStage::SavingEstimate => PingOutcome::Refused,
            PingStage::Sent | PingStage::Cancelled => PingOutcome::Unaccounted,
        };
        finish_ping(session, ticket, outcome, cx);
    }
}

/// Finishes all pings of a process that has exited, because no report on them will come.
pub(super) fn finish_pings_after_exit(session: &mut Session, cx: &mut Context) {
    for (ticket, stage) in pending_pings(session) {
        let outcome = match stage {
            PingStage::SavingEstimate => PingOutcome::Refused,
            PingStage::Sent | PingStage::Cancelled => PingOutcome::Unknown,
        };
        finish_ping(session, ticket, outcome, cx);
    }
}

/// Cancels all pings, and answers their callers. A ping that was sent stays pending until the agent
/// reports what it used.
pub(super) fn cancel_pings(session: &mut Session, cx: &mut Context) {
    for (ticket, stage) in pending_pings(session) {
        match stage {
            PingStage::SavingEstimate => finish_ping(session, ticket, PingOutcome::Refused, cx),
            PingStage::Sent if !session.is_process_stopping() => {
                commands::send(session, AgentCommand::CancelPing(ticket.0), cx);
            }
            PingStage::Sent | PingStage::Cancelled => {}
        }
    }
    if let Some(process) = session.process_mut() {
        for caller in process.pings_mut().cancel_all() {
            cx.reply(caller);
        }
    }
}

/// Begins a keep-warm ping by writing its estimated cost to the store. Returns false if the
/// scheduler allows no ping now.
fn begin_ping(session: &mut Session, cx: &mut Context) -> bool {
    let owner = booking_owner(session);
    let ping = session.warm_state_mut().begin_ping(owner, cx);
    let Some((ping, process)) = ping.zip(session.process_mut()) else {
        return false;
    };
    process.pings_mut().add(ping, cx.now.awake);
    true
}

fn pending_pings(session: &Session) -> Vec<(Ticket, PingStage)> {
    session
        .process()
        .map_or_else(Vec::new, |process| process.pings().all())
}

fn booking_owner(session: &Session) -> BookingOwner {
    BookingOwner {
        session: session.id().clone(),
        agent: session.agent().clone(),
    }
}

/// Returns the reason why the session must not be pinged at this moment, if there is one.
fn obstacle(session: &Session, cx: &Context) -> Option<WarmEnd> {
    let running = session.process().filter(|process| process.is_running());
    let Some(process) = running.filter(|_| !cx.is_quitting()) else {
        return Some(match session.record().inactive_state.park_cause() {
            Some(ParkCause::Evicted) => WarmEnd::Evicted,
            Some(ParkCause::Switching) => WarmEnd::Switching,
            _ => WarmEnd::Parked,
        });
    };
    let (agent, accounts) = (session.agent(), cx.accounts());
    let is_subscription = session.record().payer == Some(Payer::Subscription);

    if process.turn().is_running() && !can_ping_during_turn(session, process, cx) {
        Some(WarmEnd::Turn)
    } else if process.terminal().lacks(MissingFeature::KeepWarm) {
        Some(WarmEnd::FeatureOff)
    } else if session.external().is_open() {
        Some(WarmEnd::OpenElsewhere)
    } else if cx.limits().warm.paused {
        Some(WarmEnd::Paused)
    } else if !budgets_allow_ping(session, cx) {
        Some(WarmEnd::Budget)
    } else if is_subscription && accounts.is_in_overage(agent) {
        Some(WarmEnd::Overage)
    } else if session.record().has_reached_usage_limit()
        || accounts.is_near_usage_limit(agent, cx.now.wall)
    {
        Some(WarmEnd::UsageLimit)
    } else {
        None
    }
}

/// Whether the turn is waiting for the user, in an agent that can be pinged meanwhile.
fn can_ping_during_turn(session: &Session, process: &Process, cx: &Context) -> bool {
    let prompts = process.prompts().all();
    prompts.iter().any(|prompt| !prompt.by_message)
        && cx.accounts().terms().caching(session.agent()).pings_in_turn
}

/// Whether every budget would hold even if the next ping missed the cache. The day's budget must
/// also hold if the pings that are in flight in other sessions all miss.
fn budgets_allow_ping(session: &Session, cx: &Context) -> bool {
    let cost_of_miss = session.keep_warm().worst_case_cost();
    let all_have_room = budget::spend_by_budget(session, cx).all(|spend| {
        let reserved = match spend.scope {
            BudgetScope::Day => cx.accounts().reserved_for_pings(),
            BudgetScope::Session => Money(0),
        };
        let needed = cost_of_miss.map_or(0, |cost| cost.0 + reserved.0);
        spend.has_room_for(Money(needed))
    });
    all_have_room && budget::check_may_spend(session, cx).is_ok()
}
