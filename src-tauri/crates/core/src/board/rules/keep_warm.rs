//! Runs a session's scheduler. A ping's estimate is stored, then it is sent, and then it is settled.

use std::time::Duration;

use super::time::{BETWEEN_STARTS, PING_WITHIN};
use super::{Caller, Context, Effect, Now, Session, Ticket};
use crate::agent::AgentCommand;
use crate::budget::{BudgetScope, Gauge};
use crate::catalog::Payer;
use crate::session::{InactiveState, ParkCause, Parked};
use crate::usage::{ResponseKey, UsageCounts, UsageRecord};
use crate::warm::{
    CacheHistory, PingOutcome, PingRecord, PingRecordKind, PingScheduler, PingTotal, ScheduledPing,
    WarmEnd, WarmMode,
};
use crate::{Money, Refusal};

#[derive(Debug, Default)]
pub(super) struct Warm {
    pub scheduler: PingScheduler,
    pub total: PingTotal,
    /// Its own or else the usual one, as of the last step.
    mode: WarmMode,
}

/// A ping that is not settled. It has its own booking, since its process can pass to another conversation.
#[derive(Debug)]
pub(super) struct Flight {
    ticket: Ticket,
    ping: ScheduledPing,
    booking: PingRecord,
    stage: Stage,
    /// If it missed.
    risk: Money,
    pub due: Duration,
    waiting: Vec<Caller>,
}

impl Flight {
    pub(super) fn callers(&self) -> &[Caller] {
        &self.waiting
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Stage {
    Storing,
    Sent,
    CalledOff,
}

impl Session {
    pub fn keep_warm(&self) -> &PingScheduler {
        &self.warm.scheduler
    }

    pub fn warm_mode(&self) -> WarmMode {
        self.warm.mode
    }

    pub fn has_own_warm_mode(&self) -> bool {
        self.record.preferences.warm_mode.is_some()
    }

    pub fn ping_total(&self) -> PingTotal {
        self.warm.total
    }

    /// After every rule.
    pub(super) fn mind_cache(&mut self, cx: &mut Context) {
        let mode = self
            .record
            .preferences
            .warm_mode
            .unwrap_or(cx.limits.warm.mode);
        let obstacle = self.obstacle(cx);
        self.warm.mode = mode;
        self.warm.scheduler.reevaluate(mode, obstacle, cx.now);
        if !self.warm.scheduler.is_active() {
            self.call_off_pings(cx);
        }
    }

    pub(super) fn learn_of_cache(&mut self, warming: &CacheHistory, now: Now) {
        let Warm {
            scheduler, total, ..
        } = &mut self.warm;
        *total = warming.total;
        // Its own process tells of each request, and more exactly.
        let is_taken = (self.process.is_none() || scheduler.cache().is_none())
            && scheduler.adopt(warming, now);
        if is_taken
            && self.record.cache_invalidated_at
                >= scheduler
                    .cache()
                    .and_then(|cache| cache.request.at.timestamp())
        {
            scheduler.invalidate(WarmEnd::Changed);
        }
    }

    pub(super) fn spoil(&mut self, end: WarmEnd, cx: &Context) {
        self.warm.scheduler.invalidate(end);
        self.record.cache_invalidated_at = Some(cx.now.wall);
        self.process
            .iter_mut()
            .for_each(|process| process.is_request_stale = process.in_turn());
    }

    pub(super) fn billed(&mut self, model: &str, request: UsageRecord, cx: &mut Context) {
        let scheduler = &mut self.warm.scheduler;
        let is_new = scheduler
            .cache()
            .is_none_or(|cache| cache.request.key != request.key);
        let sent = self
            .process
            .as_mut()
            .and_then(|it| it.requested_at.take_if(|_| is_new))
            .unwrap_or(cx.now);
        let (request, before) = (
            UsageRecord {
                at: sent.wall.into(),
                ..request
            },
            scheduler.cache().map(|it| it.lifetime),
        );
        let cache = cx
            .accounts
            .terms
            .cache(&self.record.agent, model, request, before);
        if let Some(spared) = scheduler.record_request(cache, sent, cx.now) {
            let ticket = cx.ticket();
            let saving = self.booking(PingRecordKind::Saving, spared, ticket, cx);
            cx.effects
                .extend(saving.map(|booking| Effect::SaveBooking { ticket, booking }));
        }
        self.record.cache_invalidated_at = None;
        if self
            .process
            .as_ref()
            .is_some_and(|process| process.is_request_stale)
        {
            self.spoil(WarmEnd::Changed, cx);
        }
    }

    pub(super) fn ping_by_the_clock(&mut self, cx: &mut Context) {
        self.mind_cache(cx);
        if cx.accounts.next_ping > cx.now.awake {
            self.warm
                .scheduler
                .postpone(cx.accounts.next_ping - cx.now.awake, cx.now);
        } else if self.begin_ping(cx) {
            cx.accounts.next_ping = cx.now.awake + BETWEEN_STARTS;
        }
    }

    /// The caller hears back when it is settled.
    pub(super) fn ping_now(&mut self, caller: Caller, cx: &mut Context) {
        self.mind_cache(cx);
        self.begin_ping(cx);
        let (scheduler, obstacle) = (&self.warm.scheduler, self.obstacle(cx));
        let is_off = (self.warm.mode == WarmMode::Off).then(|| "its mode is off".to_owned());
        let cause = is_off.or(obstacle.or(scheduler.last_end()).map(|end| end.to_string()));
        match self
            .process
            .as_mut()
            .and_then(|it| it.pings.last_mut())
            .filter(|_| scheduler.is_active())
        {
            Some(flight) => flight.waiting.push(caller),
            None => cx.refuse(
                caller,
                Refusal::NotWarming {
                    cause: cause.unwrap_or_else(|| "no period has begun".to_owned()),
                },
            ),
        }
    }

    pub(super) fn estimate_stored(&mut self, ticket: Ticket, is_stored: bool, cx: &mut Context) {
        let mut flights = self
            .process
            .iter_mut()
            .flat_map(|process| &mut process.pings);
        let Some(flight) = flights.find(|it| it.ticket == ticket && it.stage == Stage::Storing)
        else {
            return;
        };
        if is_stored && self.warm.scheduler.is_in_time(cx.now) {
            flight.stage = Stage::Sent;
            self.tell(AgentCommand::Ping(ticket.0), cx);
        } else {
            self.land(ticket, PingOutcome::Refused, cx);
        }
    }

    pub(super) fn land(&mut self, ticket: Ticket, outcome: PingOutcome, cx: &mut Context) {
        let Some(process) = &mut self.process else {
            return;
        };
        let Some(Flight {
            ping,
            mut booking,
            waiting,
            risk,
            ..
        }) = process
            .pings
            .extract_if(.., |it| it.ticket == ticket)
            .next()
        else {
            return;
        };
        self.warm.scheduler.finish_ping(ping, outcome, cx.now);
        booking.kind = match outcome {
            PingOutcome::Used(used) if ping.is_hit(used) => PingRecordKind::Hit,
            PingOutcome::Used(_) => PingRecordKind::Miss,
            PingOutcome::Unknown | PingOutcome::Unaccounted => PingRecordKind::Estimate,
            PingOutcome::Refused | PingOutcome::Unsupported => PingRecordKind::Void,
        };
        booking.request.counts = outcome.charge(&ping).unwrap_or_default();
        cx.accounts.at_risk.0 -= risk.0;
        // Until the books report it.
        cx.accounts.today.0 += if booking.kind == PingRecordKind::Miss {
            risk.0
        } else {
            0
        };
        let ticket = cx.ticket();
        cx.emit(Effect::SaveBooking { ticket, booking });
        self.writing_for
            .extend(waiting.into_iter().map(|caller| (ticket, caller)));
    }

    pub(super) fn give_up_on_pings(&mut self, cx: &mut Context) {
        for (ticket, stage) in self.flights(|flight| flight.due <= cx.now.awake) {
            if stage == Stage::Sent {
                self.tell(AgentCommand::CancelPing(ticket.0), cx);
            }
            self.land(
                ticket,
                if stage == Stage::Storing {
                    PingOutcome::Refused
                } else {
                    PingOutcome::Unaccounted
                },
                cx,
            );
        }
    }

    /// Its process has ended, so no word of them will come.
    pub(super) fn lose_pings(&mut self, cx: &mut Context) {
        for (ticket, stage) in self.flights(|_| true) {
            self.land(
                ticket,
                if stage == Stage::Storing {
                    PingOutcome::Refused
                } else {
                    PingOutcome::Unknown
                },
                cx,
            );
        }
    }

    pub(super) fn call_off_pings(&mut self, cx: &mut Context) {
        for (ticket, stage) in self.flights(|flight| flight.stage != Stage::CalledOff) {
            if stage == Stage::Storing {
                self.land(ticket, PingOutcome::Refused, cx);
            } else if !self.is_stopping() {
                self.tell(AgentCommand::CancelPing(ticket.0), cx);
            }
        }
        for flight in self
            .process
            .iter_mut()
            .flat_map(|process| &mut process.pings)
        {
            flight.stage = Stage::CalledOff;
            flight
                .waiting
                .drain(..)
                .for_each(|caller| cx.done(caller, &self.record.id));
        }
    }

    fn begin_ping(&mut self, cx: &mut Context) -> bool {
        let risk = self.warm.scheduler.worst_case_cost().unwrap_or_default();
        let Some(ping) = self.warm.scheduler.begin_ping(cx.now) else {
            return false;
        };
        let ticket = cx.ticket();
        if let Some((booking, process)) = self
            .booking(PingRecordKind::Estimate, ping.estimate, ticket, cx)
            .zip(self.process.as_mut())
        {
            cx.emit(Effect::SaveBooking {
                ticket,
                booking: booking.clone(),
            });
            let due = cx.now.awake + PING_WITHIN;
            cx.accounts.at_risk.0 += risk.0;
            process.pings.push(Flight {
                ticket,
                ping,
                booking,
                stage: Stage::Storing,
                risk,
                due,
                waiting: Vec::new(),
            });
        }
        true
    }

    fn booking(
        &self,
        kind: PingRecordKind,
        counts: UsageCounts,
        ticket: Ticket,
        cx: &Context,
    ) -> Option<PingRecord> {
        let cache = self.warm.scheduler.cache()?;
        // Tickets begin anew at each start.
        let key =
            ResponseKey::of(cx.now.wall.as_nanosecond().to_le_bytes()).and(ticket.0.to_le_bytes());
        let request = UsageRecord {
            key,
            at: cx.now.wall.into(),
            counts,
            ..cache.request
        };
        Some(PingRecord {
            session: self.id().clone(),
            agent: self.agent().clone(),
            model: cache.model.clone(),
            kind,
            request,
        })
    }

    fn flights(&self, is_wanted: impl Fn(&Flight) -> bool) -> Vec<(Ticket, Stage)> {
        let all = self.process.iter().flat_map(|process| &process.pings);
        all.filter(|flight| is_wanted(flight))
            .map(|flight| (flight.ticket, flight.stage))
            .collect()
    }

    fn obstacle(&self, cx: &Context) -> Option<WarmEnd> {
        let Some(process) = self
            .hosting()
            .filter(|process| process.ending.is_none() && !cx.quitting)
        else {
            let is_evicted = matches!(
                self.record.inactive_state,
                InactiveState::Parked(Parked {
                    cause: ParkCause::Evicted,
                    ..
                })
            );
            return Some(if is_evicted {
                WarmEnd::Evicted
            } else {
                WarmEnd::Parked
            });
        };
        let waits_on_the_user = process.prompts.iter().any(|prompt| !prompt.by_message)
            && cx.accounts.terms.caching(self.agent()).pings_in_turn;
        let lacks_room = |gauge: Gauge| {
            let others = if gauge.scope == BudgetScope::Day {
                cx.accounts.at_risk.0
            } else {
                0
            };
            !gauge.has_room_for(Money(
                self.warm
                    .scheduler
                    .worst_case_cost()
                    .map_or(0, |own| own.0 + others),
            ))
        };
        let is_limited =
            self.has_reached_usage_limit() || cx.accounts.is_near_limit(self.agent(), cx.now.wall);
        let obstacles = [
            (process.in_turn() && !waits_on_the_user, WarmEnd::Turn),
            (self.external.is_some(), WarmEnd::OpenElsewhere),
            (cx.limits.warm.paused, WarmEnd::Paused),
            (
                self.gauges(cx).any(lacks_room) || self.may_spend(cx).is_err(),
                WarmEnd::Budget,
            ),
            (
                self.record.payer == Some(Payer::Subscription)
                    && cx.accounts.is_in_overage(self.agent()),
                WarmEnd::Overage,
            ),
            (is_limited, WarmEnd::UsageLimit),
        ];
        obstacles
            .into_iter()
            .find_map(|(holds, end)| holds.then_some(end))
    }
}
