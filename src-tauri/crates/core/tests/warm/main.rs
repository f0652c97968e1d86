//! Tests of the ping scheduler alone, with the time as an argument.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod examples;
mod properties;

use std::time::Duration;

use jiff::SignedDuration;
use smoor_core::board::Now;
use smoor_core::usage::{ResponseKey, UsageCounts, UsageRecord};
use smoor_core::warm::{
    BillingTerms, CacheEntry, Caching, PingOutcome, PingScheduler, ScheduledPing, WarmEnd, WarmMode,
};
use smoor_core::{CustomPrice, Prices, Rate, Rates};

const PREFIX: u32 = 20_000;
const NONE: UsageCounts = UsageCounts {
    input: 0,
    output: 0,
    cache_read: 0,
    cache_write: 0,
    cache_write_1h: 0,
    web_searches: 0,
};
const FOR_FIVE_MINUTES: UsageCounts = UsageCounts {
    cache_write: PREFIX,
    ..NONE
};
const FOR_AN_HOUR: UsageCounts = UsageCounts {
    cache_write_1h: PREFIX,
    ..FOR_FIVE_MINUTES
};
const HIT: PingOutcome = PingOutcome::Used(UsageCounts {
    input: 10,
    output: 1,
    cache_read: PREFIX,
    ..NONE
});
const MISS: PingOutcome = PingOutcome::Used(UsageCounts {
    cache_read: 17_999,
    cache_write: 2_001,
    ..NONE
});

/// A test fixture: a keep-warm scheduler with simulated clocks. The model "usual" has ordinary
/// prices, and the model "odd" charges more for a cache read than for a write.
struct Rig {
    scheduler: PingScheduler,
    terms: BillingTerms,
    mode: WarmMode,
    now: Now,
    requests: u64,
}

impl Rig {
    fn new() -> Self {
        let price = |model: &str, read: f64| {
            let [input, output, read, short, long] =
                [3.0, 15.0, read, 3.75, 6.0].map(Rate::per_million);
            let (cache_read, cache_write_5m, cache_write_1h) =
                (Some(read), Some(short), Some(long));
            CustomPrice {
                model: model.into(),
                since: None,
                rates: Rates {
                    input,
                    output,
                    cache_read,
                    cache_write_5m,
                    cache_write_1h,
                    web_search: None,
                },
            }
        };
        let implicit = Caching {
            minutes: 30,
            is_implicit: true,
            ..Caching::default()
        };
        let terms = BillingTerms::new(
            Prices {
                custom: vec![price("usual", 0.3), price("odd", 9.0)],
            },
            [("implicit".into(), implicit)].into(),
        );
        let now = Now {
            wall: "2026-03-01T12:00:00Z".parse().unwrap(),
            awake: Duration::ZERO,
        };
        Self {
            scheduler: PingScheduler::default(),
            terms,
            mode: WarmMode::Hours(48),
            now,
            requests: 0,
        }
    }

    /// Creates a test scheduler that has just seen one model request with these token counts.
    fn after(counts: UsageCounts) -> Self {
        let mut rig = Self::new();
        rig.request("some", "usual", counts);
        rig
    }

    /// Reports a real model request to the scheduler now, and returns the cache write that the
    /// request avoided thanks to pings.
    fn request(&mut self, agent: &str, model: &str, counts: UsageCounts) -> Option<UsageCounts> {
        self.requests += 1;
        let request =
            UsageRecord::complete(ResponseKey(self.requests), self.now.wall.into(), counts);
        let cache = self.terms.cache(
            &agent.into(),
            model,
            request,
            self.scheduler.cache().map(|cache| cache.lifetime),
        );
        let avoided_write = self.scheduler.record_request(cache, self.now, self.now);
        self.advance(0, 0);
        avoided_write
    }

    /// Advances the monotonic clock and the wall clock by these numbers of seconds.
    fn advance(&mut self, awake: u64, wall: i64) {
        self.now = Now {
            wall: self.now.wall + SignedDuration::from_secs(wall),
            awake: self.now.awake + Duration::from_secs(awake),
        };
        self.scheduler.reevaluate(self.mode, None, self.now);
    }

    /// Returns the seconds until the next ping.
    fn due(&self) -> Option<u64> {
        Some(self.scheduler.due_in(self.now)?.as_secs())
    }

    /// Waits until the next ping is due, and sends it with this outcome.
    fn ping(&mut self, outcome: PingOutcome) -> Option<ScheduledPing> {
        let wait = self.due()?;
        self.advance(wait, wait.cast_signed());
        let ping = self.scheduler.begin_ping(self.now)?;
        self.scheduler.finish_ping(ping, outcome, self.now);
        self.advance(0, 0);
        Some(ping)
    }

    /// Sends pings until keep-warm stops. Returns their number and the reason why it stopped.
    fn ping_until_end(&mut self, outcome: PingOutcome) -> (usize, Option<WarmEnd>) {
        (
            std::iter::from_fn(|| self.ping(outcome)).count(),
            self.scheduler.last_end(),
        )
    }

    /// Changes the keep-warm mode as the user would.
    fn set_mode(&mut self, mode: WarmMode) {
        self.mode = mode;
        self.scheduler.enable();
        self.advance(0, 0);
    }

    fn cache(&self) -> &CacheEntry {
        self.scheduler.cache().unwrap()
    }
}
