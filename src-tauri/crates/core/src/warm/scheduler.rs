//! When to ping, and when to stop.

use std::time::Duration;

use jiff::Timestamp;

use super::epoch::{Epoch, SLACK};
use super::{CacheEntry, CacheHistory, WarmEnd, WarmMode};
use crate::Money;
use crate::board::Now;
use crate::usage::{ResponseKey, UsageCounts};

/// For one session. After any other call, [`review`](Self::review) says whether a period goes on.
#[derive(Debug, Default)]
pub struct PingScheduler {
    epoch: Option<Epoch>,
    size: PingSize,
    /// A period may begin: there has been a turn, or it was turned on, since it last came to rest.
    is_armed: bool,
    /// The time limit of the period, while there is one.
    period: Option<Duration>,
    last_end: Option<WarmEnd>,
}

/// A ping's own tokens. Neither agent caps its output, so this grows to the largest that is seen.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PingSize {
    pub input: u32,
    pub output: u32,
}

/// One that has been charged to its epoch, and must be [settled](Scheduler::settle).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ScheduledPing {
    pub estimate: UsageCounts,
    epoch: ResponseKey,
    prefix: u32,
    sent: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PingOutcome {
    /// Whatever the agent said of it.
    Used(UsageCounts),
    /// It was not sent, or was turned away unbilled.
    Refused,
    /// It was cut off or failed, and may have been billed.
    Unknown,
    /// It hung, or seemed to succeed and reported no usage.
    Unaccounted,
    /// The agent does not have the request.
    Unsupported,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Forecast {
    pub next_ping: Timestamp,
    /// When the cache will end, after the last ping that the bound and the time limit allow.
    pub until: Timestamp,
}

impl Default for PingSize {
    fn default() -> Self {
        Self {
            input: 400,
            output: 100,
        }
    }
}

impl ScheduledPing {
    pub(crate) fn is_hit(&self, used: UsageCounts) -> bool {
        used.has_read_most_of(self.prefix)
    }
}

impl PingScheduler {
    pub fn assuming(size: PingSize) -> Self {
        Self {
            size,
            ..Self::default()
        }
    }

    /// A real request that was `sent` then has left this cache, or none. If it has found the one
    /// before warm only because of pings, the write that they spared it is returned.
    pub fn record_request(
        &mut self,
        cache: Option<CacheEntry>,
        sent: Now,
        now: Now,
    ) -> Option<UsageCounts> {
        let known_until = now.wall + SLACK;
        if let Some((epoch, cache)) = self.epoch.as_mut().zip(cache.as_ref())
            && epoch.cache.request.key == cache.request.key
        {
            (epoch.cache, epoch.known_until) = (cache.clone(), known_until);
            return None;
        }
        let spared = self
            .epoch
            .as_ref()
            .zip(cache.as_ref())
            .and_then(|(old, new)| old.spared(new, sent));
        self.epoch = cache.map(|cache| Epoch::new(cache, (sent, Duration::ZERO), known_until));
        self.last_end = self.period.take().map(|_| WarmEnd::Turn).or(self.last_end);
        self.is_armed = true;
        spared
    }

    /// Takes up a cache that is known from the ledgers alone, with what its pings have cost so far.
    /// False if it is no news.
    pub fn adopt(
        &mut self,
        CacheHistory {
            cache,
            spent,
            refreshed_at,
            ..
        }: &CacheHistory,
        now: Now,
    ) -> bool {
        let Some((cache, at)) = cache
            .as_ref()
            .and_then(|cache| Some((cache, cache.request.at.timestamp()?)))
        else {
            return false;
        };
        let is_newer = self
            .epoch
            .as_ref()
            .is_none_or(|epoch| at > epoch.known_until);
        if is_newer {
            let age_at = |time: Timestamp| time.duration_since(at).try_into().unwrap_or_default();
            let epoch = self
                .epoch
                .insert(Epoch::new(cache.clone(), (now, age_at(now.wall)), at));
            let refreshed = refreshed_at.map_or(Duration::ZERO, |time| age_at(time.min(now.wall)));
            (epoch.spent, epoch.refreshed) = (*spent, refreshed);
        }
        is_newer
    }

    /// The next request will not begin with what is cached.
    pub fn invalidate(&mut self, end: WarmEnd) {
        self.epoch
            .iter_mut()
            .for_each(|epoch| epoch.spoiled_by = Some(end));
    }

    pub fn enable(&mut self) {
        self.is_armed = true;
    }

    /// Begins or ends a period. `obstacle` is what forbids pings at this moment, if anything.
    pub fn reevaluate(&mut self, mode: WarmMode, obstacle: Option<WarmEnd>, now: Now) {
        let Some(epoch) = &mut self.epoch else { return };
        epoch.follow_clocks(now);
        let (age, limit) = (epoch.age(now), mode.limit());
        let end = match limit {
            None => Some(WarmEnd::Off),
            Some(limit) => obstacle.or_else(|| epoch.end(self.size, limit, age)),
        };
        let Some(end) = end else {
            if self.is_armed {
                epoch.first_period.get_or_insert(age);
                self.period = limit;
            }
            return;
        };
        let (was_warming, is_rest) = (
            self.period.take().is_some(),
            matches!(end, WarmEnd::Parked | WarmEnd::Evicted),
        );
        if was_warming
            || (self.is_armed
                && !is_rest
                && !matches!(end, WarmEnd::Off | WarmEnd::Turn | WarmEnd::OpenElsewhere))
        {
            self.last_end = Some(end);
        }
        self.is_armed &= !(was_warming && is_rest);
    }

    /// `None` if there is no period, or a ping is in flight.
    pub fn due_in(&self, now: Now) -> Option<Duration> {
        let epoch = self.warming().filter(|epoch| !epoch.is_pinging)?;
        Some(epoch.due().saturating_sub(epoch.age(now)))
    }

    pub(crate) fn postpone(&mut self, time: Duration, now: Now) {
        self.epoch
            .iter_mut()
            .for_each(|epoch| epoch.not_before = epoch.age(now) + time);
    }

    /// Due or not. `None` if there is no period, or a ping is in flight.
    pub fn begin_ping(&mut self, now: Now) -> Option<ScheduledPing> {
        let epoch = self
            .epoch
            .as_mut()
            .filter(|epoch| self.period.is_some() && !epoch.is_pinging)?;
        let estimate = epoch.estimate(self.size);
        epoch.spent.0 += epoch.cache.cost(estimate)?.0;
        epoch.is_pinging = true;
        Some(ScheduledPing {
            estimate,
            epoch: epoch.cache.request.key,
            prefix: epoch.cache.prefix,
            sent: epoch.age(now),
        })
    }

    pub fn finish_ping(&mut self, ping: ScheduledPing, outcome: PingOutcome, now: Now) {
        let used = if let PingOutcome::Used(used) = outcome {
            Some(used)
        } else {
            None
        };
        if let Some(used) = used.filter(|used| ping.is_hit(*used)) {
            self.size = PingSize {
                input: self.size.input.max(used.input),
                output: self.size.output.max(used.output),
            };
        }
        let Some(epoch) = self
            .epoch
            .as_mut()
            .filter(|epoch| epoch.cache.request.key == ping.epoch)
        else {
            return;
        };
        let cost = |counts| epoch.cache.cost(counts).unwrap_or_default();
        let (estimated, charged) = (
            cost(ping.estimate),
            outcome.charge(&ping).map_or(Money(0), cost),
        );
        (epoch.spent, epoch.is_pinging) = (
            Money((epoch.spent.0 + charged.0).saturating_sub(estimated.0)),
            false,
        );
        match outcome {
            PingOutcome::Used(used) if ping.is_hit(used) => {
                epoch.repeat_cost = Some(cost(used.repeated()));
                (epoch.refreshed, epoch.retry_after) = (ping.sent, Duration::ZERO);
                epoch.tail_cached = epoch.cache.tail;
            }
            PingOutcome::Used(_) => _ = epoch.spoiled_by.get_or_insert(WarmEnd::Missed),
            PingOutcome::Unaccounted => _ = epoch.spoiled_by.get_or_insert(WarmEnd::Unaccounted),
            PingOutcome::Unsupported => _ = epoch.spoiled_by.get_or_insert(WarmEnd::Unsupported),
            PingOutcome::Refused | PingOutcome::Unknown => epoch.retry_later(now),
        }
    }

    /// Whether a ping that was begun a while ago may still be sent.
    pub(crate) fn is_in_time(&self, now: Now) -> bool {
        self.warming()
            .is_some_and(|epoch| epoch.age(now) < epoch.last_chance())
    }

    /// What the next ping would cost if it missed.
    pub(crate) fn worst_case_cost(&self) -> Option<Money> {
        let cache = &self.epoch.as_ref().filter(|epoch| !epoch.is_pinging)?.cache;
        cache.cost(UsageCounts {
            input: self.size.input,
            output: self.size.output,
            ..cache.writing(cache.prefix.saturating_add(cache.tail))
        })
    }

    pub fn is_active(&self) -> bool {
        self.period.is_some()
    }

    pub fn last_end(&self) -> Option<WarmEnd> {
        self.last_end
    }

    /// The latest one, of use or not.
    pub fn cache(&self) -> Option<&CacheEntry> {
        Some(&self.epoch.as_ref()?.cache)
    }

    /// `None` if the next request has no use for it.
    pub fn expires_at(&self) -> Option<Timestamp> {
        let epoch = self
            .epoch
            .as_ref()
            .filter(|it| !matches!(it.spoiled_by, Some(WarmEnd::Changed | WarmEnd::Compacted)))?;
        epoch.time_at(epoch.refreshed + epoch.cache.lifetime)
    }

    /// If each ping is like the last one, and no budget comes between.
    pub fn forecast(&self) -> Option<Forecast> {
        let epoch = self.warming()?;
        let (bound, estimate) = (
            epoch.cache.rewrite_cost()?,
            epoch.cache.cost(epoch.estimate(self.size))?,
        );
        let later = epoch.cache.cost(epoch.estimate(self.size).repeated())?;
        let (mut spent, mut next, mut last) = (
            epoch.spent.0 + epoch.repeat_cost.unwrap_or(estimate).0,
            epoch.due(),
            epoch.due(),
        );
        loop {
            next += epoch.cache.lifetime - epoch.lead();
            if spent + later.0 > bound.0 || next >= epoch.first_period? + self.period? {
                return Some(Forecast {
                    next_ping: epoch.time_at(epoch.due())?,
                    until: epoch.time_at(last + epoch.cache.lifetime)?,
                });
            }
            (spent, last) = (spent + epoch.repeat_cost.unwrap_or(later).0, next);
        }
    }

    fn warming(&self) -> Option<&Epoch> {
        self.epoch.as_ref().filter(|_| self.period.is_some())
    }
}

impl PingOutcome {
    /// What the books are to hold for it, if anything.
    pub fn charge(&self, ping: &ScheduledPing) -> Option<UsageCounts> {
        match *self {
            Self::Used(used) => Some(used),
            Self::Unknown | Self::Unaccounted => Some(ping.estimate),
            Self::Refused | Self::Unsupported => None,
        }
    }
}
