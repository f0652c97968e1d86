//! Everything that happens to a session because time passes.
//!
//! No timer is ever set or cancelled. Each deadline is computed from the session's current state,
//! so a timer cannot outlive its reason. All deadlines are on the awake clock.

use std::time::Duration;

use super::lifecycle::{close, park};
use super::{budget, commands, external, keep_warm, saving};
use crate::agent::AgentCommand;
use crate::board::session::{Process, StopReason};
use crate::board::{Context, Limits, Now, Session};
use crate::session::{CloseCause, InactiveState, ParkCause};

/// The longest that the board waits before looking at the wall clock again, when a timer is set for
/// a calendar time. The wall clock can jump ahead.
const WALL_CLOCK_POLL_INTERVAL: Duration = Duration::from_mins(10);
/// The longest that the board waits before checking again whether a keep-warm ping is due. A prompt
/// cache also ages while the machine sleeps, and a short sleep must not make the ping late.
const CACHE_POLL_INTERVAL: Duration = Duration::from_secs(10);

/// The timers that a session can have. Each variant names what happens when the timer fires.
#[derive(Clone, Copy)]
enum Timer {
    /// The delay after a failed automatic park or close ends.
    BackoffEnd,
    /// The user no longer counts as typing in the session's terminal.
    TypingEnd,
    /// A save that failed is tried again.
    SaveRetry,
    /// The agent's process is stopped, because the agent is still in its turn after a budget has
    /// interrupted it.
    BudgetStop,
    /// Smoor gives up on a command, such as an interrupt, that the agent has not answered in time.
    CommandTimeout,
    /// The agent's process is due for its periodic health probe.
    HealthCheck,
    /// The output of background tasks is fetched for a window that shows them.
    OutputFetch,
    /// The turn is marked as stalled, because it has had no output for too long.
    Stall,
    /// A keep-warm ping is due.
    Ping,
    /// Smoor gives up on a keep-warm ping that has not finished in time.
    PingTimeout,
    /// The user is told that a turn of an external session has finished or failed.
    ExternalResult,
    /// The session is parked, because it has been idle for too long.
    IdlePark,
    /// The session is closed, because it has been parked for too long.
    Expiry,
}

/// When the session's earliest timer is due.
pub(crate) fn next_due(session: &Session, limits: &Limits, now: Now) -> Option<Duration> {
    Timer::ALL
        .into_iter()
        .filter_map(|timer| timer.due(session, limits, now))
        .min()
}

/// Fires timers until none is due. Firing a timer always moves or removes its deadline.
pub(crate) fn fire_due_timers(session: &mut Session, cx: &mut Context) {
    while let Some(timer) = first_due(session, cx) {
        timer.fire(session, cx);
    }
}

/// Updates the clocks that measure how long the session has been idle, and how long its turn has
/// been without output.
pub(super) fn update_clocks(session: &mut Session, cx: &Context) {
    let Some(process) = session.process_mut() else {
        return;
    };
    let has_been_live = process.update_clocks(cx.now);
    if has_been_live {
        session.idle_clock_mut().note_use(cx.now.awake);
    }
}

fn first_due(session: &Session, cx: &Context) -> Option<Timer> {
    Timer::ALL.into_iter().find(|timer| {
        let due = timer.due(session, cx.limits(), cx.now);
        due.is_some_and(|at| at <= cx.now.awake)
    })
}

impl Timer {
    /// All timers, in the order in which they fire when several are due.
    const ALL: [Self; 13] = [
        Self::BackoffEnd,
        Self::TypingEnd,
        Self::SaveRetry,
        Self::BudgetStop,
        Self::CommandTimeout,
        Self::HealthCheck,
        Self::OutputFetch,
        Self::Stall,
        Self::Ping,
        Self::PingTimeout,
        Self::ExternalResult,
        Self::IdlePark,
        Self::Expiry,
    ];

    /// When this timer is due, or `None` if the session's state gives no reason for it.
    fn due(self, session: &Session, limits: &Limits, now: Now) -> Option<Duration> {
        let process = session.process().filter(|process| !process.is_stopping());
        match self {
            Self::BackoffEnd => session.idle_clock().backoff_until(),
            Self::TypingEnd => session.idle_clock().typing_until(),
            Self::SaveRetry => session.saves().retry_at(),
            Self::BudgetStop => budget::stop_due(session),
            Self::CommandTimeout => {
                let command = process.and_then(|process| process.commands().next_due());
                let work_report = session.transitions().work_report_due();
                command.into_iter().chain(work_report).min()
            }
            Self::HealthCheck => process?.health().probe_due(limits.probe_every),
            Self::OutputFetch => {
                let is_watched = session.idle_clock().is_viewed()
                    && session.task_list().running().next().is_some();
                is_watched.then_some(process?.health().output_fetch_due())
            }
            Self::Stall => process?.health().stall_due(),
            Self::Ping => {
                let wait = session.keep_warm().due_in(now)?;
                Some(now.awake + wait.min(CACHE_POLL_INTERVAL))
            }
            Self::PingTimeout => process?.pings().next_due(),
            Self::ExternalResult => session.external().result_due(),
            Self::IdlePark => idle_park_due(session, limits),
            Self::Expiry => {
                let wait = time_until_expiry(session, limits, now)?;
                Some(now.awake + wait.min(WALL_CLOCK_POLL_INTERVAL))
            }
        }
    }

    fn fire(self, session: &mut Session, cx: &mut Context) {
        match (self, session.process_mut()) {
            (Self::HealthCheck, Some(process)) => check_health(process, cx),
            (Self::OutputFetch, Some(process)) => {
                process.send(AgentCommand::Probe, cx);
                process.health_mut().note_output_fetch(cx.now.awake);
            }
            (Self::Stall, Some(process)) => process.health_mut().mark_stalled(),
            (Self::HealthCheck | Self::OutputFetch | Self::Stall, None) => {}
            (Self::BackoffEnd, _) => session.idle_clock_mut().end_backoff(),
            (Self::TypingEnd, _) => session.idle_clock_mut().end_typing(),
            (Self::SaveRetry, _) => saving::retry(session, cx),
            (Self::BudgetStop, _) => budget::stop_process(session, cx),
            (Self::CommandTimeout, _) => commands::give_up_on_overdue(session, cx),
            (Self::Ping, _) => keep_warm::send_scheduled_ping(session, cx),
            (Self::PingTimeout, _) => keep_warm::give_up_on_overdue(session, cx),
            (Self::ExternalResult, _) => external::announce_result(session, cx),
            (Self::IdlePark, _) => park::begin_by_asking(session, None, ParkCause::Idle, cx),
            (Self::Expiry, _) => close::begin_automatic(session, CloseCause::Expired, cx),
        }
    }
}

/// Sends a health probe to a process, or stops a process that has missed too many probes. A process
/// that is still launching is not probed, but is stopped if the launch takes as long as those
/// probes would. The time during which a dialog is open in the terminal does not count.
fn check_health(process: &mut Process, cx: &mut Context) {
    process.health_mut().note_probe(cx.now.awake);
    if process.prompts().has_terminal_dialog() {
        process.health_mut().note_answer();
    }
    if process.health().has_hung() {
        process.stop(StopReason::Hung, cx);
    } else if process.pid().is_some() {
        process.send(AgentCommand::Probe, cx);
    }
}

/// Whether the session is exempt, for now, from being parked or closed by a timer.
fn is_exempt_from_timeouts(session: &Session) -> bool {
    let clock = session.idle_clock();
    session.is_pinned() || clock.is_viewed() || clock.is_backing_off()
}

/// Returns when an idle session is due to be parked, or `None` if never.
fn idle_park_due(session: &Session, limits: &Limits) -> Option<Duration> {
    if is_exempt_from_timeouts(session)
        || !session.can_auto_park()
        || session.keep_warm().is_active()
    {
        return None;
    }
    let last_used = session.idle_clock().last_used();
    last_used.checked_add(limits.park_after?)
}

/// How long until a parked session is closed. This goes by the wall clock, so that days on which
/// Smoor did not run count too.
fn time_until_expiry(session: &Session, limits: &Limits, now: Now) -> Option<Duration> {
    let Some(InactiveState::Parked(parked)) = session.inactive_state() else {
        return None;
    };
    if is_exempt_from_timeouts(session)
        || session.phase().is_some()
        || session.record().awaits_confirmation()
        || (session.is_new() && !session.record().is_blank)
    {
        return None;
    }
    // After a kill, `parked.at` is when the process started, so the transcript can be much newer.
    let parked_since = parked.at.max(session.last_activity());
    let parked_for = Duration::try_from(now.wall.duration_since(parked_since)).unwrap_or_default();
    Some(limits.close_after?.saturating_sub(parked_for))
}
