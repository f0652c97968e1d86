//! The cache entry of one real request: its age, and what its pings have cost.

use std::time::Duration;

use jiff::Timestamp;

use super::{CacheEntry, PingSize, WarmEnd};
use crate::Money;
use crate::board::Now;
use crate::usage::UsageCounts;

const SHORT_LIFETIME: Duration = Duration::from_mins(5);
const SHORT_LEAD: Duration = Duration::from_secs(30);
const LONG_LEAD: Duration = Duration::from_mins(5);
/// A ping that is sent later than this before the end might arrive after it.
const LAST_CHANCE: Duration = Duration::from_secs(15);
/// It doubles with each failure in a row.
const RETRY_AFTER: Duration = Duration::from_secs(4);
/// The two clocks, or the wire and the transcript, can differ by this much for no reason.
pub(super) const SLACK: Duration = Duration::from_secs(2);

/// Its times are ages, counted from when its request was sent.
#[derive(Debug)]
pub(super) struct Epoch {
    pub cache: CacheEntry,
    /// A moment, and the age then.
    anchor: (Now, Duration),
    /// A request that the transcript dates later than this is a newer one.
    pub known_until: Timestamp,
    pub refreshed: Duration,
    pub first_period: Option<Duration>,
    pub not_before: Duration,
    /// Zero unless the last ping failed.
    pub retry_after: Duration,
    pub is_pinging: bool,
    /// How much of the tail pings have added to the cache.
    pub tail_cached: u32,
    pub spent: Money,
    /// Of another ping like the last one that hit.
    pub repeat_cost: Option<Money>,
    pub spoiled_by: Option<WarmEnd>,
}

impl Epoch {
    pub(super) fn new(cache: CacheEntry, anchor: (Now, Duration), known_until: Timestamp) -> Self {
        Self {
            cache,
            anchor,
            known_until,
            refreshed: Duration::ZERO,
            first_period: None,
            not_before: Duration::ZERO,
            retry_after: Duration::ZERO,
            is_pinging: false,
            tail_cached: 0,
            spent: Money(0),
            repeat_cost: None,
            spoiled_by: None,
        }
    }

    /// By whichever clock has gone further: one counts sleep, and the other cannot be set back.
    pub(super) fn age(&self, now: Now) -> Duration {
        let (then, age) = self.anchor;
        let by_the_wall: Duration = now
            .wall
            .duration_since(then.wall)
            .try_into()
            .unwrap_or_default();
        age + by_the_wall.max(now.awake.saturating_sub(then.awake))
    }

    /// Or a clock that was set back would hide a later sleep.
    pub(super) fn follow_clocks(&mut self, now: Now) {
        let (then, _) = self.anchor;
        let by_the_wall = now.wall.duration_since(then.wall);
        if by_the_wall.is_negative()
            || by_the_wall
                .unsigned_abs()
                .abs_diff(now.awake.saturating_sub(then.awake))
                > SLACK
        {
            self.anchor = (now, self.age(now));
        }
    }

    pub(super) fn retry_later(&mut self, now: Now) {
        self.retry_after = (self.retry_after * 2).clamp(RETRY_AFTER, LONG_LEAD);
        self.not_before = self.age(now) + self.retry_after;
    }

    pub(super) fn time_at(&self, age: Duration) -> Option<Timestamp> {
        self.anchor
            .0
            .wall
            .checked_sub(self.anchor.1)
            .ok()?
            .checked_add(age)
            .ok()
    }

    pub(super) fn lead(&self) -> Duration {
        if self.cache.lifetime > SHORT_LIFETIME {
            LONG_LEAD
        } else {
            SHORT_LEAD
        }
    }

    pub(super) fn due(&self) -> Duration {
        (self.refreshed + self.cache.lifetime - self.lead()).max(self.not_before)
    }

    pub(super) fn last_chance(&self) -> Duration {
        self.refreshed + self.cache.lifetime - LAST_CHANCE
    }

    pub(super) fn estimate(&self, PingSize { input, output }: PingSize) -> UsageCounts {
        let cache_read = self.cache.prefix.saturating_add(self.tail_cached);
        UsageCounts {
            input,
            output,
            cache_read,
            ..self
                .cache
                .writing(self.cache.tail.saturating_sub(self.tail_cached))
        }
    }

    /// Why it gets no more pings. The reasons that stay true come first, so that the card keeps its words.
    pub(super) fn end(&self, size: PingSize, limit: Duration, age: Duration) -> Option<WarmEnd> {
        let prices = self
            .cache
            .rewrite_cost()
            .zip(self.cache.cost(self.estimate(size)));
        let time_limit = self.first_period.unwrap_or(age) + limit;
        Some(match (self.spoiled_by, prices) {
            (Some(end), _) => end,
            (_, None) => WarmEnd::Unpriced,
            _ if self.is_pinging => return None,
            _ if self.cache.saving(self.cache.prefix) == Money(0) => WarmEnd::NothingToSave,
            (_, Some((bound, estimate))) if self.spent.0 + estimate.0 > bound.0 => WarmEnd::Bound,
            _ if self.due() >= time_limit => WarmEnd::TimeLimit,
            _ if self.due().max(age) >= self.last_chance() => {
                if self.retry_after.is_zero() {
                    WarmEnd::Expired
                } else {
                    WarmEnd::Failed
                }
            }
            _ if age >= time_limit => WarmEnd::TimeLimit,
            _ => return None,
        })
    }

    pub(super) fn spared(&self, next: &CacheEntry, sent: Now) -> Option<UsageCounts> {
        let (lifetime, counts) = (self.cache.lifetime, next.request.counts);
        let is_due_to_pings = (lifetime..self.refreshed + lifetime).contains(&self.age(sent));
        let is_hit = next.model == self.cache.model && counts.has_read_most_of(self.cache.prefix);
        (is_due_to_pings && is_hit)
            .then(|| self.cache.writing(counts.cache_read.min(self.cache.prefix)))
    }
}
