//! A session's prompt cache, its ping schedule, and the bookkeeping of what pings cost and save.

use std::time::Duration;

use jiff::Timestamp;

use super::PendingPing;
use crate::board::{Context, Effect, Now, Ticket};
use crate::usage::{ResponseKey, UsageCounts, UsageRecord};
use crate::warm::{
    CacheHistory, PingOutcome, PingRecord, PingRecordKind, PingScheduler, PingTotal, WarmEnd,
    WarmMode,
};
use crate::{AgentId, SessionId};

/// The keep-warm state of one session. This type drives the [`PingScheduler`], and records in the
/// store what each ping cost and which cache writes the pings avoided.
#[derive(Debug, Default)]
pub(crate) struct WarmState {
    scheduler: PingScheduler,
    total: PingTotal,
    /// The keep-warm mode that applied to the session when the board last updated the session.
    mode: WarmMode,
}

/// The session that is charged for a ping, or credited with a saving.
pub(crate) struct BookingOwner {
    pub session: SessionId,
    pub agent: AgentId,
}

impl WarmState {
    pub(super) fn scheduler(&self) -> &PingScheduler {
        &self.scheduler
    }

    pub(super) fn mode(&self) -> WarmMode {
        self.mode
    }

    pub(super) fn total(&self) -> PingTotal {
        self.total
    }

    /// Lets pings begin without waiting for a new turn, because the user has turned keep-warm on.
    pub(crate) fn enable(&mut self) {
        self.scheduler.enable();
    }

    /// Starts or stops keeping the cache warm. `obstacle` is the reason why pings are forbidden at
    /// the moment, if they are.
    pub(crate) fn reevaluate(&mut self, mode: WarmMode, obstacle: Option<WarmEnd>, now: Now) {
        self.mode = mode;
        self.scheduler.reevaluate(mode, obstacle, now);
    }

    /// Records that the session's next model request cannot use the current prompt cache.
    pub(crate) fn invalidate_cache(&mut self, cause: WarmEnd) {
        self.scheduler.invalidate(cause);
    }

    /// Forgets the session's cache entry and the pings that were scheduled for it.
    pub(crate) fn reset(&mut self) {
        *self = Self::default();
    }

    /// Updates the session's cache entry from a scan of its transcript. A hosted process reports
    /// each request more exactly, so scans are ignored once such a process has reported a request.
    pub(crate) fn update_from_scan(
        &mut self,
        history: &CacheHistory,
        has_process: bool,
        invalidated_at: Option<Timestamp>,
        now: Now,
    ) {
        self.total = history.total;
        if has_process && self.scheduler.cache().is_some() {
            return;
        }
        if !self.scheduler.adopt(history, now) {
            return;
        }
        let cache = self.scheduler.cache();
        let written_at = cache.and_then(|cache| cache.request.at.timestamp());
        if invalidated_at >= written_at {
            self.scheduler.invalidate(WarmEnd::Changed);
        }
    }

    /// Whether `request` is a new request, rather than more usage of the latest one.
    pub(crate) fn is_new_request(&self, request: &UsageRecord) -> bool {
        self.scheduler
            .cache()
            .is_none_or(|cache| cache.request.key != request.key)
    }

    /// Records the cache entry that a real model request has left. If only pings had kept the
    /// previous entry warm, the cache write that they avoided is stored as money saved.
    pub(crate) fn note_request(
        &mut self,
        owner: BookingOwner,
        model: &str,
        mut request: UsageRecord,
        sent: Now,
        cx: &mut Context,
    ) {
        request.at = sent.wall.into();
        let former_lifetime = self.scheduler.cache().map(|cache| cache.lifetime);
        let terms = cx.accounts_mut().terms_mut();
        let cache = terms.cache(&owner.agent, model, request, former_lifetime);
        if let Some(avoided_write) = self.scheduler.record_request(cache, sent, cx.now) {
            self.book(owner, PingRecordKind::Saving, avoided_write, cx);
        }
    }

    pub(crate) fn postpone_ping(&mut self, delay: Duration, now: Now) {
        self.scheduler.postpone(delay, now);
    }

    /// Stores the estimated cost of the next keep-warm ping, and reserves in the budget what a
    /// cache miss would cost. Returns `None` if the cache is not being kept warm, or if another
    /// ping is in flight.
    pub(crate) fn begin_ping(
        &mut self,
        owner: BookingOwner,
        cx: &mut Context,
    ) -> Option<PendingPing> {
        let cost_of_miss = self.scheduler.worst_case_cost().unwrap_or_default();
        let ping = self.scheduler.begin_ping(cx.now)?;
        let (ticket, booking) = self.book(owner, PingRecordKind::Estimate, ping.estimate, cx)?;
        cx.accounts_mut().reserve_for_ping(cost_of_miss);
        Some(PendingPing {
            ticket,
            ping,
            booking,
            cost_of_miss,
        })
    }

    /// Replaces a keep-warm ping's estimated cost in the store with its actual cost, and returns
    /// the ticket that identifies that write.
    pub(crate) fn finish_ping(
        &mut self,
        pending: PendingPing,
        outcome: PingOutcome,
        cx: &mut Context,
    ) -> Ticket {
        let (ping, mut booking) = (pending.ping, pending.booking);
        self.scheduler.finish_ping(ping, outcome, cx.now);
        booking.kind = match outcome {
            PingOutcome::Used(used) if ping.is_hit(used) => PingRecordKind::Hit,
            PingOutcome::Used(_) => PingRecordKind::Miss,
            PingOutcome::Unknown | PingOutcome::Unaccounted => PingRecordKind::Estimate,
            PingOutcome::Refused | PingOutcome::Unsupported => PingRecordKind::Void,
        };
        booking.request.counts = outcome.charge(&ping).unwrap_or_default();
        let has_missed = booking.kind == PingRecordKind::Miss;
        cx.accounts_mut()
            .release_for_ping(pending.cost_of_miss, has_missed);
        let ticket = cx.new_ticket();
        cx.emit(Effect::SaveBooking { ticket, booking });
        ticket
    }

    /// Stores what a keep-warm ping cost, or what pings have saved, for the current cache entry.
    /// Returns the stored record, and the ticket that identifies the write.
    fn book(
        &self,
        owner: BookingOwner,
        kind: PingRecordKind,
        counts: UsageCounts,
        cx: &mut Context,
    ) -> Option<(Ticket, PingRecord)> {
        let cache = self.scheduler.cache()?;
        let ticket = cx.new_ticket();
        // Tickets restart from one whenever Smoor does, so the key needs the time as well.
        let time = cx.now.wall.as_nanosecond();
        let key = ResponseKey::of(time.to_le_bytes()).and(ticket.0.to_le_bytes());
        let booking = PingRecord {
            session: owner.session,
            agent: owner.agent,
            model: cache.model.clone(),
            kind,
            request: UsageRecord {
                key,
                at: cx.now.wall.into(),
                counts,
                ..cache.request
            },
        };
        cx.emit(Effect::SaveBooking {
            ticket,
            booking: booking.clone(),
        });
        Some((ticket, booking))
    }
}
