//! The life of the cache entry that one real request wrote: its age, when it needs a ping, and
//! what its pings have cost.

use std::time::Duration;

use jiff::Timestamp;

use super::{CacheEntry, CacheHistory, PingOutcome, PingSize, ScheduledPing, WarmEnd};
use crate::Money;
use crate::board::Now;
use crate::usage::{ResponseKey, UsageCounts};

/// The longest prompt cache lifetime that counts as short. A short-lived entry is pinged closer to
/// its expiry, by [`SHORT_LEAD`].
const SHORT_LIFETIME: Duration = Duration::from_mins(5);
/// How long before a short-lived cache entry expires its ping is due.
const SHORT_LEAD: Duration = Duration::from_secs(30);
/// How long before a long-lived cache entry expires its ping is due.
const LONG_LEAD: Duration = Duration::from_mins(5);
/// The least time that must remain before a cache entry expires for a ping to be sent. A later ping
/// might arrive too late.
const MIN_LEAD: Duration = Duration::from_secs(15);
/// The delay after a failed ping. The delay doubles with each further failure in a row.
const FIRST_RETRY_DELAY: Duration = Duration::from_secs(4);
/// How far the wall clock can normally drift from the monotonic clock, and Smoor's time for a
/// request from the transcript's.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(2);

/// The prompt cache entry that one real model request left, with the keep-warm pings that were sent
/// for that entry.
///
/// Points in time are held as *ages*: durations since the request was sent.
#[derive(Debug)]
pub(super) struct CacheSchedule {
    cache: CacheEntry,
    /// The reading of the clocks from which the time since the model request is measured.
    anchor: Now,
    age_at_anchor: Duration,
    /// The latest time that the transcript could give for the model request that wrote this cache
    /// entry. A request with a later time is a newer one.
    known_until: Timestamp,
    /// How long after the model request the last successful ping was sent, or zero if none was.
    refreshed: Duration,
    /// How long after the model request keep-warm first became active. Keep-warm's time limit for
    /// pings counts from then.
    first_period: Option<Duration>,
    /// How long after the model request the next ping can be sent at the earliest.
    not_before: Duration,
    /// The current retry delay, which is zero unless the last ping failed.
    retry_delay: Duration,
    is_pinging: bool,
    /// The number of tokens at the end of the conversation that pings have added to the cache.
    tail_cached: u32,
    /// The cost of all pings so far, including the estimate for a ping in flight.
    spent: Money,
    /// What the last successful ping would cost if it were sent again.
    repeat_cost: Option<Money>,
    /// The reason why no further keep-warm ping is worth sending for this cache entry, once there
    /// is one.
    invalidated_by: Option<WarmEnd>,
}

/// A prediction of how long keep-warm will go on pinging a session.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Forecast {
    pub next_ping: Timestamp,
    /// When the cache will expire, after the last ping that the cost bound and time limit allow.
    pub until: Timestamp,
}

impl CacheSchedule {
    /// Creates the ping schedule for the cache entry of a model request that was sent at `sent` and
    /// is being reported `now`.
    pub(super) fn new(cache: CacheEntry, sent: Now, now: Now) -> Self {
        Self {
            cache,
            anchor: sent,
            age_at_anchor: Duration::ZERO,
            known_until: now.wall + CLOCK_TOLERANCE,
            refreshed: Duration::ZERO,
            first_period: None,
            not_before: Duration::ZERO,
            retry_delay: Duration::ZERO,
            is_pinging: false,
            tail_cached: 0,
            spent: Money(0),
            repeat_cost: None,
            invalidated_by: None,
        }
    }

    /// Rebuilds a ping schedule from the stored usage. Returns `None` if no cache entry with a
    /// known time is stored.
    pub(super) fn from_history(history: &CacheHistory, now: Now) -> Option<Self> {
        let cache = history.cache.as_ref()?;
        let sent = cache.request.at.timestamp()?;
        let age_at = |time: Timestamp| time.duration_since(sent).try_into().unwrap_or_default();
        Some(Self {
            age_at_anchor: age_at(now.wall),
            known_until: sent,
            refreshed: history
                .refreshed_at
                .map_or(Duration::ZERO, |time| age_at(time.min(now.wall))),
            spent: history.spent,
            ..Self::new(cache.clone(), now, now)
        })
    }

    pub(super) fn cache(&self) -> &CacheEntry {
        &self.cache
    }

    /// Returns the key of the model request whose cache entry this schedule keeps warm.
    pub(super) fn key(&self) -> ResponseKey {
        self.cache.request.key
    }

    /// Whether the model request that wrote this cache entry is known to have come before the
    /// request of `other`.
    pub(super) fn precedes(&self, other: &Self) -> bool {
        self.known_until < other.known_until
    }

    /// Updates the cache entry from a later, fuller report of the same model request.
    pub(super) fn update(&mut self, cache: CacheEntry, now: Now) {
        self.cache = cache;
        self.known_until = now.wall + CLOCK_TOLERANCE;
    }

    /// Records that the cache entry is no longer worth keeping warm, so that no more pings are sent
    /// for it.
    pub(super) fn invalidate(&mut self, reason: WarmEnd) {
        self.invalidated_by = Some(reason);
    }

    /// Records when keep-warm became active for this cache entry. Only the first call has an
    /// effect, so turning keep-warm off and on again does not extend the time limit.
    pub(super) fn start_period(&mut self, now: Now) {
        let age = self.age(now);
        self.first_period.get_or_insert(age);
    }

    /// Restarts the measurement of the cache entry's age from `now`, keeping the age so far, if the
    /// wall clock and the monotonic clock have diverged. Otherwise a wall clock that was set back
    /// would hide a later sleep of the machine.
    pub(super) fn follow_clocks(&mut self, now: Now) {
        let wall = now.wall.duration_since(self.anchor.wall);
        let awake = now.awake.saturating_sub(self.anchor.awake);
        if wall.is_negative() || wall.unsigned_abs().abs_diff(awake) > CLOCK_TOLERANCE {
            self.age_at_anchor = self.age(now);
            self.anchor = now;
        }
    }

    /// Returns the time until the next ping is due, or `None` while a ping is in flight.
    pub(super) fn due_in(&self, now: Now) -> Option<Duration> {
        (!self.is_pinging).then(|| self.due().saturating_sub(self.age(now)))
    }

    /// Makes sure that no ping is due within `delay`.
    pub(super) fn postpone(&mut self, delay: Duration, now: Now) {
        self.not_before = self.age(now) + delay;
    }

    /// Whether a ping that is sent now would arrive before the entry expires.
    pub(super) fn is_in_time(&self, now: Now) -> bool {
        self.age(now) < self.last_chance()
    }

    /// Begins a keep-warm ping, and counts its estimated cost against the most that this cache
    /// entry's pings may cost. Returns `None` if a ping is in flight already, or if the model has
    /// no price.
    pub(super) fn begin_ping(&mut self, size: PingSize, now: Now) -> Option<ScheduledPing> {
        if self.is_pinging {
            return None;
        }
        let estimate = self.estimate(size);
        self.spent.0 += self.cache.cost(estimate)?.0;
        self.is_pinging = true;
        Some(ScheduledPing {
            estimate,
            schedule: self.key(),
            prefix: self.cache.prefix,
            sent: self.age(now),
        })
    }

    /// Replaces the ping's estimate with its actual cost, and applies its outcome.
    pub(super) fn finish_ping(&mut self, ping: ScheduledPing, outcome: PingOutcome, now: Now) {
        let cost = |counts| self.cache.cost(counts).unwrap_or_default();
        let charged = outcome.charge(&ping).map_or(Money(0), cost);
        self.spent = Money((self.spent.0 + charged.0).saturating_sub(cost(ping.estimate).0));
        self.is_pinging = false;

        let failure = match outcome {
            PingOutcome::Used(used) if ping.is_hit(used) => {
                self.repeat_cost = Some(cost(used.repeated()));
                self.refreshed = ping.sent;
                self.retry_delay = Duration::ZERO;
                self.tail_cached = self.cache.tail;
                return;
            }
            PingOutcome::Refused | PingOutcome::Unknown => {
                self.retry_delay = (self.retry_delay * 2).clamp(FIRST_RETRY_DELAY, LONG_LEAD);
                self.postpone(self.retry_delay, now);
                return;
            }
            PingOutcome::Used(_) => WarmEnd::Missed,
            PingOutcome::Unaccounted => WarmEnd::Unaccounted,
            PingOutcome::Unsupported => WarmEnd::Unsupported,
        };
        self.invalidated_by.get_or_insert(failure);
    }

    /// Returns the reason why this schedule gets no more pings, or `None` if pings can continue.
    ///
    /// Reasons that stay true are checked first, so that the reason shown to the user is stable.
    pub(super) fn end_reason(&self, size: PingSize, limit: Duration, now: Now) -> Option<WarmEnd> {
        if self.invalidated_by.is_some() {
            return self.invalidated_by;
        }
        let (Some(bound), Some(estimate)) = (
            self.cache.rewrite_cost(),
            self.cache.cost(self.estimate(size)),
        ) else {
            return Some(WarmEnd::Unpriced);
        };
        let age = self.age(now);
        let time_limit = self.first_period.unwrap_or(age) + limit;
        let is_too_late = self.due().max(age) >= self.last_chance();

        if self.is_pinging {
            None
        } else if self.cache.saving(self.cache.prefix) == Money(0) {
            Some(WarmEnd::NothingToSave)
        } else if self.spent.0 + estimate.0 > bound.0 {
            Some(WarmEnd::Bound)
        } else if self.due() >= time_limit {
            Some(WarmEnd::TimeLimit)
        } else if is_too_late && self.retry_delay.is_zero() {
            Some(WarmEnd::Expired)
        } else if is_too_late {
            Some(WarmEnd::Failed)
        } else if age >= time_limit {
            Some(WarmEnd::TimeLimit)
        } else {
            None
        }
    }

    /// Returns what the next ping would cost if it missed the cache. Returns `None` while a ping is
    /// in flight, or if the model has no price.
    pub(super) fn worst_case_cost(&self, size: PingSize) -> Option<Money> {
        if self.is_pinging {
            return None;
        }
        let conversation = self.cache.prefix.saturating_add(self.cache.tail);
        self.cache.cost(UsageCounts {
            input: size.input,
            output: size.output,
            ..self.cache.write_counts(conversation)
        })
    }

    /// Returns when the prompt cache entry expires, or `None` if the session's next request cannot
    /// use the entry.
    pub(super) fn expires_at(&self) -> Option<Timestamp> {
        match self.invalidated_by {
            Some(WarmEnd::Changed | WarmEnd::Compacted) => None,
            _ => self.time_at(self.refreshed + self.cache.lifetime),
        }
    }

    /// Predicts how many more pings will be sent, assuming that each ping costs as much as the last
    /// one.
    pub(super) fn forecast(&self, size: PingSize, limit: Duration) -> Option<Forecast> {
        let bound = self.cache.rewrite_cost()?;
        let time_limit = self.first_period? + limit;
        let first_estimate = self.cache.cost(self.estimate(size))?;
        let later_estimate = self.cache.cost(self.estimate(size).repeated())?;
        let interval = self.cache.lifetime - self.lead();

        let mut spent = self.spent.0 + self.repeat_cost.unwrap_or(first_estimate).0;
        let mut last_ping = self.due();
        while spent + later_estimate.0 <= bound.0 && last_ping + interval < time_limit {
            spent += self.repeat_cost.unwrap_or(later_estimate).0;
            last_ping += interval;
        }
        Some(Forecast {
            next_ping: self.time_at(self.due())?,
            until: self.time_at(last_ping + self.cache.lifetime)?,
        })
    }

    /// Returns the cache write that the `next` request avoided, if that request found this entry in
    /// the cache only because pings had kept the entry alive.
    pub(super) fn avoided_write(&self, next: &CacheEntry, sent: Now) -> Option<UsageCounts> {
        let CacheEntry {
            lifetime, prefix, ..
        } = self.cache;
        let counts = next.request.counts;
        let needed_pings = (lifetime..self.refreshed + lifetime).contains(&self.age(sent));
        let is_hit = next.model == self.cache.model && counts.has_read_most_of(prefix);
        (needed_pings && is_hit).then(|| self.cache.write_counts(counts.cache_read.min(prefix)))
    }

    /// Returns the time since the model request that wrote the cache entry, by whichever clock has
    /// advanced further: the wall clock counts the machine's sleep, and the monotonic clock cannot
    /// be set back.
    fn age(&self, now: Now) -> Duration {
        let wall = now.wall.duration_since(self.anchor.wall);
        let awake = now.awake.saturating_sub(self.anchor.awake);
        self.age_at_anchor + awake.max(wall.try_into().unwrap_or_default())
    }

    /// Converts a duration since the model request to a wall-clock time.
    fn time_at(&self, age: Duration) -> Option<Timestamp> {
        let sent = self.anchor.wall.checked_sub(self.age_at_anchor).ok()?;
        sent.checked_add(age).ok()
    }

    /// Returns how long before the cache entry expires a ping is due.
    fn lead(&self) -> Duration {
        if self.cache.lifetime > SHORT_LIFETIME {
            LONG_LEAD
        } else {
            SHORT_LEAD
        }
    }

    /// Returns how long after the model request the next ping is due.
    fn due(&self) -> Duration {
        (self.refreshed + self.cache.lifetime - self.lead()).max(self.not_before)
    }

    /// Returns how long after the model request it becomes too late to send a ping.
    fn last_chance(&self) -> Duration {
        self.refreshed + self.cache.lifetime - MIN_LEAD
    }

    /// Returns the expected usage of the next ping, which reads what is cached and writes the rest.
    fn estimate(&self, size: PingSize) -> UsageCounts {
        let uncached = self.cache.tail.saturating_sub(self.tail_cached);
        UsageCounts {
            input: size.input,
            output: size.output,
            cache_read: self.cache.prefix.saturating_add(self.tail_cached),
            ..self.cache.write_counts(uncached)
        }
    }
}
