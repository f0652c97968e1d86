//! What keep-warm would have cost and saved: the scheduler, run over the pauses of the past.

use std::time::Duration;

use jiff::Timestamp;

use super::cache::HOUR;
use super::{CacheEntry, PingOutcome, PingScheduler, WarmEnd, WarmMode};
use crate::Money;
use crate::board::Now;
use crate::usage::UsageCounts;

const MODES: [WarmMode; 8] = {
    use WarmMode::{Auto, Hours, Off};
    [
        Off,
        Hours(1),
        Hours(2),
        Hours(4),
        Hours(8),
        Hours(12),
        Auto,
        Hours(48),
    ]
};
const WORTH_A_CHANGE_USD: f64 = 0.01;

/// The time from one request of a conversation until the next, or until now.
#[derive(Debug, Clone, PartialEq)]
pub struct RequestGap {
    pub cache: CacheEntry,
    pub length: Duration,
    /// The tokens that the next request had to write again since the cache had ended, or would have
    /// but for pings. There are none if it never came, or had another prefix.
    pub rebuilt: u32,
    pub was_kept_warm: bool,
    /// Its entry could have been written for an hour.
    pub could_last_an_hour: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct GapReplay {
    pub pings: u64,
    pub cost: Money,
    /// At the end of the gap.
    pub is_warm: bool,
    pub end: Option<WarmEnd>,
}

/// One choice of settings, against having had no pings and the lifetimes that there were.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct PolicyEstimate {
    pub mode: WarmMode,
    pub one_hour: bool,
    pub pings: u64,
    pub ping_cost: Money,
    /// What writing for an hour would have added.
    pub premium: Money,
    pub saved: Money,
    pub rebuilds_avoided: u64,
}

/// Every ping hits, and costs its estimate.
pub fn replay(cache: &CacheEntry, mode: WarmMode, length: Duration) -> GapReplay {
    let at = |awake| Now {
        wall: Timestamp::UNIX_EPOCH + awake,
        awake,
    };
    let (mut scheduler, mut now, mut replay) = (
        PingScheduler::default(),
        at(Duration::ZERO),
        GapReplay::default(),
    );
    scheduler.record_request(Some(cache.clone()), now, now);
    scheduler.reevaluate(mode, None, now);
    while let Some(due) = scheduler
        .due_in(now)
        .map(|wait| at(now.awake + wait))
        .filter(|due| due.awake < length)
        && let Some(ping) = scheduler.begin_ping(due)
    {
        now = due;
        scheduler.finish_ping(ping, PingOutcome::Used(ping.estimate), now);
        scheduler.reevaluate(mode, None, now);
        replay.pings += 1;
        replay.cost.0 += cache.cost(ping.estimate).unwrap_or_default().0;
    }
    GapReplay {
        is_warm: length < now.awake + cache.lifetime,
        end: scheduler.last_end(),
        ..replay
    }
}

/// Each mode, and each again with the 1 h lifetime if that would have changed anything.
pub fn advise(gaps: &[RequestGap]) -> Vec<PolicyEstimate> {
    let mut trials = trials(
        gaps.iter().map(|gap| (gap, gap.cache.clone())),
        PolicyEstimate::default(),
    );
    if gaps.iter().any(|gap| gap.could_last_an_hour) {
        let premium = Money(gaps.iter().map(|gap| gap.premium().0).sum());
        let lengthened = gaps.iter().map(|gap| (gap, gap.with_an_hour()));
        trials.extend(self::trials(
            lengthened,
            PolicyEstimate {
                one_hour: true,
                premium,
                ..PolicyEstimate::default()
            },
        ));
    }
    trials
}

/// The first and so the plainest, unless a later one gains a cent more.
pub fn best(trials: &[PolicyEstimate]) -> PolicyEstimate {
    let better = |best: PolicyEstimate, next: &PolicyEstimate| {
        if next.net_usd() >= best.net_usd() + WORTH_A_CHANGE_USD {
            *next
        } else {
            best
        }
    };
    trials.iter().fold(PolicyEstimate::default(), better)
}

fn trials<'a>(
    gaps: impl Iterator<Item = (&'a RequestGap, CacheEntry)>,
    base: PolicyEstimate,
) -> Vec<PolicyEstimate> {
    let mut trials = MODES.map(|mode| PolicyEstimate { mode, ..base });
    // Most gaps are a few seconds within a turn.
    for (gap, cache) in gaps.filter(|(gap, _)| gap.length > gap.cache.lifetime / 2) {
        for trial in &mut trials {
            let GapReplay {
                pings,
                cost,
                is_warm,
                ..
            } = replay(&cache, trial.mode, gap.length);
            trial.pings += pings;
            trial.ping_cost.0 += cost.0;
            if is_warm && gap.rebuilt > 0 {
                trial.rebuilds_avoided += 1;
                trial.saved.0 += cache.saving(gap.rebuilt).0;
            }
        }
    }
    trials.into()
}

impl RequestGap {
    fn with_an_hour(&self) -> CacheEntry {
        let mut cache = self.cache.clone();
        cache.lifetime = if self.could_last_an_hour {
            HOUR
        } else {
            cache.lifetime
        };
        cache
    }

    /// On all that its request wrote, and on a rebuild that pings have spared the next. One that is
    /// avoided gets its share back in the saving.
    fn premium(&self) -> Money {
        let (cache, own) = (&self.cache, self.cache.request.counts);
        let spared = cache.writing(if self.was_kept_warm { self.rebuilt } else { 0 });
        let surcharge = |counts: UsageCounts| {
            let for_an_hour = cache.cost(UsageCounts {
                cache_write_1h: counts.cache_write,
                ..counts
            })?;
            for_an_hour.0.checked_sub(cache.cost(counts)?.0)
        };
        Money(
            [own, spared]
                .into_iter()
                .filter(|_| self.could_last_an_hour)
                .filter_map(surcharge)
                .sum(),
        )
    }
}

impl PolicyEstimate {
    pub fn net_usd(&self) -> f64 {
        self.saved.usd() - self.ping_cost.usd() - self.premium.usd()
    }
}
