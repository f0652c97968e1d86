//! Decides when a session's periods of pings begin and end.

use std::time::Duration;

use jiff::Timestamp;

use super::schedule::{CacheSchedule, Forecast};
use super::{CacheEntry, CacheHistory, PingOutcome, PingSize, ScheduledPing, WarmEnd, WarmMode};
use crate::Money;
use crate::board::Now;
use crate::usage::UsageCounts;

/// Decides when one session's prompt cache is pinged.
///
/// A *period* is a stretch of time during which the cache is kept warm. After any call that changes
/// the scheduler, the caller must call [`reevaluate`](Self::reevaluate), which begins or ends the
/// period.
#[derive(Debug, Default)]
pub struct PingScheduler {
    schedule: Option<CacheSchedule>,
    size: PingSize,
    /// Whether keep-warm may begin pinging. A model request or the user sets this, and parking the
    /// session while its cache is being kept warm clears it.
    is_armed: bool,
    /// For how long the cache may be kept warm, or `None` if the cache is not being kept warm at
    /// the moment.
    period: Option<Duration>,
    last_end: Option<WarmEnd>,
}

impl PingScheduler {
    /// Creates a scheduler that expects each keep-warm ping to use this many tokens instead of the
    /// default.
    pub fn assuming(size: PingSize) -> Self {
        Self {
            size,
            ..Self::default()
        }
    }

    /// Records a real request that was sent at `sent`, and the cache entry that it left, if any.
    /// The same request can be reported several times as its usage grows.
    ///
    /// Returns the cache write that the request avoided because pings had kept the cache warm.
    pub fn record_request(
        &mut self,
        cache: Option<CacheEntry>,
        sent: Now,
        now: Now,
    ) -> Option<UsageCounts> {
        let mut avoided_write = None;
        if let (Some(schedule), Some(cache)) = (&mut self.schedule, &cache) {
            if schedule.key() == cache.request.key {
                schedule.update(cache.clone(), now);
                return None;
            }
            avoided_write = schedule.avoided_write(cache, sent);
        }
        self.schedule = cache.map(|cache| CacheSchedule::new(cache, sent, now));
        if self.period.take().is_some() {
            self.last_end = Some(WarmEnd::Turn);
        }
        self.is_armed = true;
        avoided_write
    }

    /// Takes over a cache entry that is known only from the stored usage, together with what its
    /// pings have cost so far. Returns false if the scheduler already knows of that model request
    /// or a newer one.
    pub fn adopt(&mut self, history: &CacheHistory, now: Now) -> bool {
        let Some(found) = CacheSchedule::from_history(history, now) else {
            return false;
        };
        let is_newer = self
            .schedule
            .as_ref()
            .is_none_or(|schedule| schedule.precedes(&found));
        if is_newer {
            self.schedule = Some(found);
        }
        is_newer
    }

    /// Records that the session's next request will not begin with the cached tokens.
    pub fn invalidate(&mut self, reason: WarmEnd) {
        if let Some(schedule) = &mut self.schedule {
            schedule.invalidate(reason);
        }
    }

    /// Allows pings to begin without a new turn, because the user has turned keep-warm on.
    pub fn enable(&mut self) {
        self.is_armed = true;
    }

    /// Starts or stops keeping the cache warm. `obstacle` is the reason why pings are forbidden at
    /// this moment, if they are.
    pub fn reevaluate(&mut self, mode: WarmMode, obstacle: Option<WarmEnd>, now: Now) {
        let Some(schedule) = &mut self.schedule else {
            return;
        };
        schedule.follow_clocks(now);
        let Some(limit) = mode.limit() else {
            return self.end_period(WarmEnd::Off);
        };
        if let Some(reason) = obstacle.or_else(|| schedule.end_reason(self.size, limit, now)) {
            self.end_period(reason);
        } else if self.is_armed {
            schedule.start_period(now);
            self.period = Some(limit);
        }
    }

    /// Returns the time until the next ping. Returns `None` if the cache is not being kept warm, or
    /// if a ping is in flight.
    pub fn due_in(&self, now: Now) -> Option<Duration> {
        self.active_epoch()?.due_in(now)
    }

    /// Makes sure that no ping is due within `delay`.
    pub(crate) fn postpone(&mut self, delay: Duration, now: Now) {
        if let Some(schedule) = &mut self.schedule {
            schedule.postpone(delay, now);
        }
    }

    /// Begins a ping, whether or not one is due. Returns `None` if the cache is not being kept
    /// warm, or if a ping is in flight.
    pub fn begin_ping(&mut self, now: Now) -> Option<ScheduledPing> {
        if !self.is_active() {
            return None;
        }
        self.schedule.as_mut()?.begin_ping(self.size, now)
    }

    /// Applies the outcome of a ping. If the session has made a newer model request since the ping
    /// began, the outcome only updates the expected size of future pings.
    pub fn finish_ping(&mut self, ping: ScheduledPing, outcome: PingOutcome, now: Now) {
        if let PingOutcome::Used(used) = outcome
            && ping.is_hit(used)
        {
            self.size.grow_to(used);
        }
        if let Some(schedule) = &mut self.schedule
            && schedule.key() == ping.schedule
        {
            schedule.finish_ping(ping, outcome, now);
        }
    }

    /// Whether a ping that was prepared a while ago would still arrive before the cache expires.
    pub(crate) fn is_in_time(&self, now: Now) -> bool {
        self.active_epoch()
            .is_some_and(|schedule| schedule.is_in_time(now))
    }

    /// Returns what the next ping would cost if it missed the cache.
    pub(crate) fn worst_case_cost(&self) -> Option<Money> {
        self.schedule.as_ref()?.worst_case_cost(self.size)
    }

    /// Whether the session's cache is being kept warm.
    pub fn is_active(&self) -> bool {
        self.period.is_some()
    }

    /// Returns why keep-warm last stopped pinging the session, or why it could not start.
    pub fn last_end(&self) -> Option<WarmEnd> {
        self.last_end
    }

    /// Returns the cache entry of the latest request, even if the entry is no longer usable.
    pub fn cache(&self) -> Option<&CacheEntry> {
        self.schedule.as_ref().map(CacheSchedule::cache)
    }

    /// Returns when the cache expires, or `None` if the session's next request cannot use it.
    pub fn expires_at(&self) -> Option<Timestamp> {
        self.schedule.as_ref()?.expires_at()
    }

    /// Predicts how long the cache will be kept warm, assuming that each ping costs as much as the
    /// last one and that no budget intervenes.
    pub fn forecast(&self) -> Option<Forecast> {
        self.schedule.as_ref()?.forecast(self.size, self.period?)
    }

    /// Stops keeping the cache warm, and records the reason if the user needs to know it.
    fn end_period(&mut self, reason: WarmEnd) {
        let was_active = self.period.take().is_some();
        let is_parked = matches!(reason, WarmEnd::Parked | WarmEnd::Evicted);
        // Nobody expects pings in these situations, so they explain only a period that they ended.
        let is_routine = is_parked
            || matches!(
                reason,
                WarmEnd::Off | WarmEnd::Turn | WarmEnd::OpenElsewhere
            );
        if was_active || (self.is_armed && !is_routine) {
            self.last_end = Some(reason);
        }
        if was_active && is_parked {
            self.is_armed = false;
        }
    }

    /// Returns the ping schedule, or `None` if the cache is not being kept warm.
    fn active_epoch(&self) -> Option<&CacheSchedule> {
        self.schedule.as_ref().filter(|_| self.is_active())
    }
}
