//! Estimates what keep-warm would have cost and saved, by running the scheduler over the gaps
//! between past requests.

use std::time::Duration;

use jiff::Timestamp;

use super::cache::HOUR;
use super::{CacheEntry, PingOutcome, PingScheduler, WarmEnd, WarmMode};
use crate::Money;
use crate::board::Now;
use crate::usage::UsageCounts;

/// The keep-warm modes that the advice compares, from the shortest time limit to the longest.
const MODES: [WarmMode; 8] = [
    WarmMode::Off,
    WarmMode::Hours(1),
    WarmMode::Hours(2),
    WarmMode::Hours(4),
    WarmMode::Hours(8),
    WarmMode::Hours(12),
    WarmMode::Auto,
    WarmMode::Hours(48),
];
/// How much more a keep-warm policy must save, in US dollars, to be recommended over a simpler
/// policy.
const MIN_GAIN_USD: f64 = 0.01;

/// The time from one request of a conversation until the next request, or until now.
#[derive(Debug, Clone, PartialEq)]
pub struct RequestGap {
    /// The prompt cache entry that was left by the model request before this pause in the
    /// conversation.
    pub cache: CacheEntry,
    pub length: Duration,
    /// The number of tokens that the request after the pause wrote to the prompt cache again
    /// because the cache had expired, or would have written without pings. The number is zero if no
    /// request followed, or if that request began with different tokens.
    pub rebuilt: u32,
    /// Whether keep-warm pings kept the prompt cache alive until the next model request.
    pub was_kept_warm: bool,
    /// Whether the prompt cache entry could have been written with the one-hour lifetime, but was
    /// not.
    pub could_last_an_hour: bool,
}

/// What keep-warm would have done during one pause between two model requests.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct GapReplay {
    pub pings: u64,
    pub cost: Money,
    /// Whether the prompt cache would still have been warm at the end of the pause between two
    /// model requests.
    pub is_warm: bool,
    pub end: Option<WarmEnd>,
}

/// What one keep-warm policy would have cost and saved, compared with sending no pings and keeping
/// the cache lifetimes that were actually used.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct PolicyEstimate {
    pub mode: WarmMode,
    /// Whether the policy uses the one-hour cache lifetime.
    pub one_hour: bool,
    pub pings: u64,
    pub ping_cost: Money,
    /// The extra cost of the one-hour lifetime, for the cache writes that would still happen.
    pub premium: Money,
    pub saved: Money,
    pub rebuilds_avoided: u64,
}

/// Simulates keep-warm over a pause of this `length` between two model requests. Every ping is
/// assumed to hit the cache and to cost its estimate.
pub fn replay(cache: &CacheEntry, mode: WarmMode, length: Duration) -> GapReplay {
    let clocks_at = |awake| Now {
        wall: Timestamp::UNIX_EPOCH + awake,
        awake,
    };
    let mut now = clocks_at(Duration::ZERO);
    let mut scheduler = PingScheduler::default();
    scheduler.record_request(Some(cache.clone()), now, now);
    scheduler.reevaluate(mode, None, now);

    let mut pings = 0;
    let mut cost = Money(0);
    while let Some(wait) = scheduler.due_in(now)
        && now.awake + wait < length
        && let Some(ping) = scheduler.begin_ping(clocks_at(now.awake + wait))
    {
        now = clocks_at(now.awake + wait);
        scheduler.finish_ping(ping, PingOutcome::Used(ping.estimate), now);
        scheduler.reevaluate(mode, None, now);
        pings += 1;
        cost.0 += cache.cost(ping.estimate).unwrap_or_default().0;
    }
    GapReplay {
        pings,
        cost,
        is_warm: length < now.awake + cache.lifetime,
        end: scheduler.last_end(),
    }
}

/// Estimates what each keep-warm mode would have cost and saved over these pauses between model
/// requests. If the one-hour cache lifetime would have made a difference, each mode is estimated a
/// second time with that lifetime. Simpler policies come first.
pub fn advise(gaps: &[RequestGap]) -> Vec<PolicyEstimate> {
    let mut estimates = estimate_modes(gaps, PolicyEstimate::default());
    if gaps.iter().any(|gap| gap.could_last_an_hour) {
        let base = PolicyEstimate {
            one_hour: true,
            premium: Money(gaps.iter().map(|gap| gap.one_hour_premium().0).sum()),
            ..PolicyEstimate::default()
        };
        estimates.extend(estimate_modes(gaps, base));
    }
    estimates
}

/// Returns the keep-warm policy to recommend. A policy is preferred to a simpler one only if it
/// saves at least a cent more.
pub fn best(estimates: &[PolicyEstimate]) -> PolicyEstimate {
    let mut best = PolicyEstimate::default();
    for estimate in estimates {
        if estimate.net_usd() >= best.net_usd() + MIN_GAIN_USD {
            best = *estimate;
        }
    }
    best
}

/// Estimates what each keep-warm mode would have cost and saved over these pauses between model
/// requests. `base` gives the cache lifetime to assume, and that lifetime's extra cost.
fn estimate_modes(gaps: &[RequestGap], base: PolicyEstimate) -> Vec<PolicyEstimate> {
    let mut estimates = MODES.map(|mode| PolicyEstimate { mode, ..base });
    // Most gaps are a few seconds within a turn, and need no replay.
    for gap in gaps
        .iter()
        .filter(|gap| gap.length > gap.cache.lifetime / 2)
    {
        let mut cache = gap.cache.clone();
        if base.one_hour && gap.could_last_an_hour {
            cache.lifetime = HOUR;
        }
        for estimate in &mut estimates {
            let replay = replay(&cache, estimate.mode, gap.length);
            estimate.pings += replay.pings;
            estimate.ping_cost.0 += replay.cost.0;
            if replay.is_warm && gap.rebuilt > 0 {
                estimate.rebuilds_avoided += 1;
                // A rebuild that does not happen pays no premium, and saves its actual price.
                let saving = cache.saving(gap.rebuilt).0;
                let unpaid_premium = saving
                    .saturating_sub(gap.cache.saving(gap.rebuilt).0)
                    .min(estimate.premium.0);
                estimate.premium.0 -= unpaid_premium;
                estimate.saved.0 += saving - unpaid_premium;
            }
        }
    }
    estimates.into()
}

impl RequestGap {
    /// Returns how much more the cache writes for one pause between model requests would have cost
    /// with the one-hour cache lifetime.
    ///
    /// The premium applies to all that the request before the pause wrote. The comparison assumes
    /// no pings, so it also applies to a cache rebuild that real pings avoided. A policy that
    /// avoids a rebuild is not charged that rebuild's premium.
    fn one_hour_premium(&self) -> Money {
        if !self.could_last_an_hour {
            return Money(0);
        }
        let cache = &self.cache;
        let premium = |counts: UsageCounts| {
            let one_hour_cost = cache.cost(UsageCounts {
                cache_write_1h: counts.cache_write,
                ..counts
            })?;
            one_hour_cost.0.checked_sub(cache.cost(counts)?.0)
        };
        let avoided_tokens = if self.was_kept_warm { self.rebuilt } else { 0 };
        let writes = [cache.request.counts, cache.write_counts(avoided_tokens)];
        Money(writes.into_iter().filter_map(premium).sum())
    }
}

impl PolicyEstimate {
    /// Returns what a keep-warm policy would have saved less all its costs, in US dollars. The
    /// result can be negative.
    pub fn net_usd(&self) -> f64 {
        self.saved.usd() - self.ping_cost.usd() - self.premium.usd()
    }
}
