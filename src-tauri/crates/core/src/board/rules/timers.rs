//! All that happens to a session because time passes.

use std::time::Duration;

use super::change::Awaiting;
use super::process::{Asked, Ending, Process};
use super::time::{
    ANSWER_WITHIN, LOOK_AT_THE_CACHE, LOOK_AT_THE_WALL, PROBES_MISSED_IN_A_CRASH, STALLED_AFTER,
    WATCHED_PROBE_EVERY,
};
use super::{Context, Limits, Now, Session};
use crate::Refusal;
use crate::agent::AgentCommand;
use crate::session::{CloseCause, InactiveState, ParkCause};

#[derive(Clone, Copy)]
enum Alarm {
    TryAgain,
    RetryWrite,
    BudgetStop,
    Unanswered,
    Probe,
    FetchOutput,
    Stall,
    Ping,
    PingOverdue,
    Park,
    Expire,
}

impl Session {
    pub(super) fn next_alarm(&self, limits: &Limits, now: Now) -> Option<Duration> {
        self.alarms(limits, now).map(|(at, _)| at).min()
    }

    pub(super) fn ring(&mut self, cx: &mut Context) {
        while let Some((_, alarm)) = {
            self.alarms(&cx.limits, cx.now)
                .find(|(at, _)| *at <= cx.now.awake)
        } {
            match alarm {
                Alarm::TryAgain => self.try_again_at = None,
                Alarm::RetryWrite => self.retry_write(cx),
                Alarm::BudgetStop => self.stop_for_budget(cx),
                Alarm::Unanswered => self.give_up_waiting(cx),
                Alarm::Probe => self.probe(cx),
                Alarm::FetchOutput => {
                    self.tell(AgentCommand::Probe, cx);
                    self.process
                        .iter_mut()
                        .for_each(|process| process.fetched_at = cx.now.awake);
                }
                Alarm::Stall => self
                    .process
                    .iter_mut()
                    .for_each(|process| process.is_stalled = true),
                Alarm::Ping => self.ping_by_the_clock(cx),
                Alarm::PingOverdue => self.give_up_on_pings(cx),
                Alarm::Park => self.park_by_itself(ParkCause::Idle, cx),
                Alarm::Expire => self.close_by_itself(CloseCause::Expired, cx),
            }
        }
    }

    pub(super) fn viewed(&mut self, is_viewed: bool, cx: &mut Context) {
        self.viewers = if is_viewed {
            self.viewers + 1
        } else {
            self.viewers.saturating_sub(1)
        };
        self.last_used = cx.now.awake;
    }

    /// False if that ends a stall, which its card shows.
    pub(super) fn note_progress(&mut self, now: Now) -> bool {
        self.process.as_mut().is_none_or(|process| {
            process.progress_at = now.awake;
            // Output shows that it lives as well as an answer does.
            if process.pid.is_some() {
                process.unanswered_probes = 0;
            }
            !std::mem::take(&mut process.is_stalled)
        })
    }

    /// After every rule: holds the clocks back that may not run, and answers whoever now has their wish.
    pub(super) fn settle(&mut self, cx: &mut Context) {
        let Some(process) = &mut self.process else {
            return;
        };
        if process.live_since.is_some() || process.is_live() {
            self.last_used = cx.now.awake;
        }
        process.live_since = process
            .is_live()
            .then(|| process.live_since.unwrap_or(cx.now.wall));
        let is_working = process.in_turn() && process.prompts.is_empty();
        if !(std::mem::replace(&mut process.was_working, is_working) && is_working) {
            (process.progress_at, process.is_stalled) = (cx.now.awake, false);
        }
        let in_turn = process.in_turn();
        let is_granted = |asked: &Asked| match asked {
            Asked::Interrupt => !in_turn,
            Asked::StopTask(id) => !self.tasks.is_running(id),
            Asked::Choice(_) | Asked::Probe => false,
        };
        process
            .asks
            .extract_if(.., |ask| is_granted(&ask.what))
            .for_each(|ask| cx.done(ask.caller, &self.record.id));
    }

    /// A time too large to add never comes.
    fn alarms(&self, limits: &Limits, now: Now) -> impl Iterator<Item = (Duration, Alarm)> + use<> {
        let process = self
            .process
            .as_ref()
            .filter(|process| process.ending.is_none());
        let of_change = self.change.as_ref().and_then(|it| {
            if let Awaiting::Work { due } = it.awaiting {
                Some(due)
            } else {
                None
            }
        });
        let unanswered = process
            .into_iter()
            .flat_map(|it| &it.asks)
            .map(|ask| ask.due)
            .chain(of_change)
            .min();
        let is_watched = self.viewers > 0 && self.tasks.running().next().is_some();
        let is_left_alone =
            !self.record.preferences.is_pinned && self.viewers == 0 && self.try_again_at.is_none();
        let park_after = limits.park_after.filter(|_| {
            is_left_alone && self.can_park_by_itself() && !self.keep_warm().is_active()
        });
        let alarms = [
            (self.try_again_at, Alarm::TryAgain),
            (
                self.write_failure
                    .as_ref()
                    .and_then(|failure| failure.retry_at()),
                Alarm::RetryWrite,
            ),
            (self.budget_stop_due(), Alarm::BudgetStop),
            (unanswered, Alarm::Unanswered),
            (
                process.and_then(|it| it.probed_at.checked_add(limits.probe_every)),
                Alarm::Probe,
            ),
            (
                process
                    .filter(|_| is_watched)
                    .map(|it| it.fetched_at + WATCHED_PROBE_EVERY),
                Alarm::FetchOutput,
            ),
            (
                process
                    .filter(|it| it.was_working && !it.is_stalled)
                    .map(|it| it.progress_at + STALLED_AFTER),
                Alarm::Stall,
            ),
            (
                self.keep_warm()
                    .due_in(now)
                    .map(|left| now.awake + left.min(LOOK_AT_THE_CACHE)),
                Alarm::Ping,
            ),
            (
                process.and_then(|it| it.pings.iter().map(|ping| ping.due).min()),
                Alarm::PingOverdue,
            ),
            (
                park_after.and_then(|after| self.last_used.checked_add(after)),
                Alarm::Park,
            ),
            (
                self.expires_in(limits, now)
                    .filter(|_| is_left_alone)
                    .map(|left| now.awake + left.min(LOOK_AT_THE_WALL)),
                Alarm::Expire,
            ),
        ];
        alarms
            .into_iter()
            .filter_map(|(at, alarm)| Some((at?, alarm)))
    }

    /// By the wall clock, so that days on which Smoor did not run count too.
    fn expires_in(&self, limits: &Limits, now: Now) -> Option<Duration> {
        let Some(InactiveState::Parked(parked)) = self.inactive_state() else {
            return None;
        };
        // After a kill, the record is as old as the process was.
        let parked_for = now
            .wall
            .duration_since(parked.at.max(self.last_activity()))
            .try_into()
            .unwrap_or_default();
        let is_at_rest =
            self.phase().is_none() && !self.awaits_confirmation() && !self.record.is_new;
        Some(
            limits
                .close_after
                .filter(|_| is_at_rest)?
                .saturating_sub(parked_for),
        )
    }

    /// One that has yet to start is not asked, and has as long as one that is.
    fn probe(&mut self, cx: &mut Context) {
        let Some(Process {
            probed_at,
            unanswered_probes,
            pid,
            ..
        }) = &mut self.process
        else {
            return;
        };
        (*probed_at, *unanswered_probes) = (cx.now.awake, *unanswered_probes + 1);
        if *unanswered_probes > PROBES_MISSED_IN_A_CRASH {
            self.end_process(Ending::Hung, cx);
        } else if pid.is_some() {
            self.tell(AgentCommand::Probe, cx);
        }
    }

    /// An interrupt that is not answered leaves the turn live.
    fn give_up_waiting(&mut self, cx: &mut Context) {
        let unanswered = |what| Refusal::Unanswered {
            what,
            seconds: ANSWER_WITHIN.as_secs(),
        };
        if self
            .change
            .as_ref()
            .is_some_and(|it| matches!(it.awaiting, Awaiting::Work { due } if due <= cx.now.awake))
        {
            self.work_known(
                Err(unanswered("the question whether it has work in flight")),
                cx,
            );
        }
        let overdue = self
            .process
            .iter_mut()
            .flat_map(|it| it.asks.extract_if(.., |ask| ask.due <= cx.now.awake));
        for ask in overdue.collect::<Vec<_>>() {
            match ask.what {
                Asked::Interrupt => self.turn_down(ask.caller, unanswered("the interrupt"), cx),
                Asked::StopTask(_) => {
                    self.turn_down(ask.caller, unanswered("the request to stop that task"), cx)
                }
                Asked::Choice(_) => cx.refuse(ask.caller, unanswered("that change")),
                Asked::Probe => cx.refuse(ask.caller, unanswered("the question about its tasks")),
            }
        }
    }
}
