//! Tests of the ping scheduler alone, with the time as an argument.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use pretty_assertions::assert_eq;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use smoor_core::board::Now;
use smoor_core::usage::{ResponseKey, UsageCounts, UsageRecord};
use smoor_core::warm::{
    BillingTerms, CacheEntry, CacheHistory, Caching, PingOutcome, PingScheduler, PingSize,
    ScheduledPing, WarmEnd, WarmMode,
};
use smoor_core::{CustomPrice, Money, Prices, Rate, Rates};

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

/// A scheduler with its own clocks. The model "usual" has ordinary prices, and the model "odd"
/// charges more for a cache read than for a write.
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

    /// Creates a rig in which one request with these counts has just been made.
    fn after(counts: UsageCounts) -> Self {
        let mut rig = Self::new();
        rig.request("some", "usual", counts);
        rig
    }

    /// Makes a real request now, and returns the cache write that pings saved it.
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

    /// Sends pings until the period ends. Returns their number and the reason for the end.
    fn ping_until_end(&mut self, outcome: PingOutcome) -> (usize, Option<WarmEnd>) {
        (
            std::iter::from_fn(|| self.ping(outcome)).count(),
            self.scheduler.last_end(),
        )
    }

    /// Changes the mode as the user would.
    fn set_mode(&mut self, mode: WarmMode) {
        self.mode = mode;
        self.scheduler.enable();
        self.advance(0, 0);
    }

    fn cache(&self) -> &CacheEntry {
        self.scheduler.cache().unwrap()
    }
}

#[test]
fn a_one_hour_entry_of_20000_tokens_gets_19_pings_with_known_estimates() {
    let mut rig = Rig::after(FOR_AN_HOUR);
    assert_eq!(rig.cache().rewrite_cost(), Some(Money(120_000_000_000)));
    assert_eq!(rig.ping_until_end(HIT), (19, Some(WarmEnd::Bound)));

    let mut rig = Rig {
        scheduler: PingScheduler::assuming(PingSize {
            input: 64,
            output: 1,
        }),
        ..Rig::new()
    };
    rig.request(
        "some",
        "usual",
        UsageCounts {
            output: 11,
            ..FOR_AN_HOUR
        },
    );
    let estimates = [rig.ping(HIT), rig.ping(HIT)]
        .map(|ping| rig.cache().cost(ping.unwrap().estimate).unwrap().usd());
    assert_eq!(estimates, [0.006273, 0.0062103]);
}

#[test]
fn the_latest_write_sets_the_lifetime_and_so_when_a_ping_is_due() {
    let mut rig = Rig::new();
    let read = UsageCounts {
        cache_read: PREFIX,
        ..NONE
    };
    let partly = UsageCounts {
        cache_write: 10,
        cache_write_1h: 9,
        ..read
    };
    for (counts, due) in [
        (read, 270),
        (FOR_AN_HOUR, 3_300),
        (read, 3_300),
        (partly, 270),
        (read, 270),
    ] {
        rig.request("some", "usual", counts);
        assert_eq!(rig.due(), Some(due));
    }
    for (agent, input, due) in [
        ("some", PREFIX, None),
        ("implicit", 1_000, None),
        ("implicit", PREFIX, Some(1_500)),
    ] {
        rig.request(agent, "usual", UsageCounts { input, ..NONE });
        assert_eq!(rig.due(), due);
    }
}

#[test]
fn sleep_ages_the_cache_and_setting_the_clock_back_does_not_make_it_younger() {
    let outcomes = [
        (&[(0, 284)][..], Some(0)),
        (&[(0, 285)], None),
        (&[(100, -3_600)], Some(170)),
        (&[(1, -3_600), (0, 290)], None),
    ];
    for (steps, due) in outcomes {
        let mut rig = Rig::after(FOR_FIVE_MINUTES);
        for &(awake, wall) in steps {
            rig.advance(awake, wall);
        }
        assert_eq!(
            (rig.due(), rig.scheduler.last_end()),
            (due, due.is_none().then_some(WarmEnd::Expired))
        );
    }
}

#[test]
fn a_permanent_failure_ends_the_epoch_and_a_temporary_one_is_retried() {
    let ends = [
        (MISS, 1, WarmEnd::Missed),
        (PingOutcome::Unaccounted, 1, WarmEnd::Unaccounted),
        (PingOutcome::Unsupported, 1, WarmEnd::Unsupported),
        (PingOutcome::Refused, 3, WarmEnd::Failed),
    ];
    for (outcome, count, end) in ends {
        assert_eq!(
            Rig::after(FOR_FIVE_MINUTES).ping_until_end(outcome),
            (count, Some(end))
        );
    }
    let mut small = Rig::after(UsageCounts {
        cache_write: 1_500,
        cache_write_1h: 1_500,
        ..NONE
    });
    assert_eq!(
        small.ping_until_end(PingOutcome::Unknown),
        (2, Some(WarmEnd::Bound))
    );
}

#[test]
fn a_model_without_a_price_or_a_cache_discount_is_never_pinged() {
    for (model, end) in [
        ("unknown", WarmEnd::Unpriced),
        ("odd", WarmEnd::NothingToSave),
    ] {
        let mut rig = Rig::new();
        rig.request("some", model, FOR_FIVE_MINUTES);
        assert_eq!(rig.ping_until_end(HIT), (0, Some(end)));
    }
}

#[test]
fn a_long_reply_to_one_ping_raises_the_estimate_for_the_next() {
    let mut rig = Rig::after(FOR_AN_HOUR);
    rig.ping(PingOutcome::Used(UsageCounts {
        output: 4_000,
        cache_read: PREFIX,
        ..NONE
    }));
    assert_eq!(rig.ping_until_end(HIT), (0, Some(WarmEnd::Bound)));
}

#[test]
fn the_forecast_matches_the_real_expiry_under_the_bound_or_the_time_limit() {
    for (mode, pings) in [
        (WarmMode::Auto, (18, Some(WarmEnd::Bound))),
        (WarmMode::Hours(2), (1, Some(WarmEnd::TimeLimit))),
    ] {
        let mut rig = Rig {
            mode,
            ..Rig::after(FOR_AN_HOUR)
        };
        rig.ping(HIT);
        let until = rig.scheduler.forecast().unwrap().until;
        assert_eq!(
            (rig.ping_until_end(HIT), rig.scheduler.expires_at()),
            (pings, Some(until))
        );
    }
}

#[test]
fn the_forecast_assumes_that_the_tail_is_written_once_and_then_read() {
    let mut rig = Rig {
        mode: WarmMode::Auto,
        ..Rig::after(UsageCounts {
            output: 5_000,
            ..FOR_AN_HOUR
        })
    };
    let until = rig.scheduler.forecast().unwrap().until;
    let read = UsageCounts {
        input: 400,
        output: 100,
        cache_read: PREFIX,
        ..NONE
    };
    rig.ping(PingOutcome::Used(UsageCounts {
        cache_write: 5_000,
        cache_write_1h: 5_000,
        ..read
    }));
    assert_eq!(rig.scheduler.forecast().unwrap().until, until);
    rig.ping_until_end(PingOutcome::Used(UsageCounts {
        cache_read: PREFIX + 5_000,
        ..read
    }));
    assert_eq!(rig.scheduler.expires_at(), Some(until));
}

#[test]
fn the_time_limit_ends_a_period_before_a_late_ping_and_after_a_long_sleep() {
    let mut rig = Rig {
        mode: WarmMode::Hours(1),
        ..Rig::after(FOR_AN_HOUR)
    };
    rig.ping(HIT);
    assert_eq!(
        (rig.due(), rig.scheduler.last_end()),
        (None, Some(WarmEnd::TimeLimit))
    );

    let mut rig = Rig {
        mode: WarmMode::Hours(1),
        ..Rig::after(FOR_AN_HOUR)
    };
    rig.advance(100, 100);
    let ping = rig.scheduler.begin_ping(rig.now).unwrap();
    rig.scheduler.finish_ping(ping, HIT, rig.now);
    rig.advance(0, 3_500);
    assert_eq!(
        (rig.due(), rig.scheduler.last_end()),
        (None, Some(WarmEnd::TimeLimit))
    );
}

#[test]
fn the_shown_expiry_follows_a_clock_that_is_set_back_by_a_little() {
    let mut rig = Rig::after(FOR_FIVE_MINUTES);
    rig.advance(100, 40);
    assert_eq!(
        rig.scheduler.expires_at(),
        Some(rig.now.wall + Duration::from_secs(200))
    );
}

#[test]
fn a_request_is_credited_only_if_it_read_a_cache_that_pings_kept_warm() {
    let read = UsageCounts {
        cache_read: PREFIX,
        ..NONE
    };
    for (later, counts, is_credited) in [
        (10, read, false),
        (100, read, true),
        (100, FOR_FIVE_MINUTES, false),
        (400, read, false),
    ] {
        let mut rig = Rig::after(FOR_FIVE_MINUTES);
        rig.ping(HIT);
        rig.advance(later, 0);
        assert_eq!(
            rig.request("some", "usual", counts),
            is_credited.then_some(FOR_FIVE_MINUTES)
        );
    }
}

#[test]
fn a_restart_allows_no_extra_pings() {
    let mut rig = Rig::after(FOR_AN_HOUR);
    let cache = Some(rig.cache().clone());
    rig.advance(0, 3_300 * 17);
    rig.scheduler = PingScheduler::default();
    let refreshed_at: Option<Timestamp> = Some(rig.now.wall);
    rig.scheduler.adopt(
        &CacheHistory {
            cache,
            spent: Money(17 * 6_045_000_000),
            refreshed_at,
            ..CacheHistory::default()
        },
        rig.now,
    );
    rig.scheduler.enable();
    rig.advance(0, 0);
    assert_eq!(rig.ping_until_end(HIT), (2, Some(WarmEnd::Bound)));
}

#[derive(Debug, Clone)]
enum Event {
    Request(UsageCounts),
    Advance(u64, i64),
    Set(WarmMode),
    Change,
    PingNow(PingOutcome),
    PingWhenDue(PingOutcome),
}

fn event() -> impl Strategy<Value = Event> {
    let long = PingOutcome::Used(UsageCounts {
        output: 9_000,
        cache_read: PREFIX,
        ..NONE
    });
    let failures = vec![MISS, long, PingOutcome::Refused, PingOutcome::Unknown];
    let outcome = || prop_oneof![20 => Just(HIT), 2 => select(failures.clone())];
    let steps = vec![(5, 5), (200, 200), (0, 280), (1, -900), (0, 4_000)];
    let modes = vec![
        WarmMode::Off,
        WarmMode::Auto,
        WarmMode::Auto,
        WarmMode::Hours(1),
    ];
    prop_oneof![
        1 => select(vec![FOR_FIVE_MINUTES, FOR_AN_HOUR]).prop_map(Event::Request),
        4 => select(steps).prop_map(|(awake, wall)| Event::Advance(awake, wall)),
        6 => select(modes).prop_map(Event::Set),
        1 => Just(Event::Change),
        10 => outcome().prop_map(Event::PingNow),
        20 => outcome().prop_map(Event::PingWhenDue),
    ]
}

/// Runs events, and checks each ping against an independent account of the epoch.
struct Checker {
    rig: Rig,
    /// The cost of the epoch's pings, in the unit of [`Money`].
    spent: u128,
    /// The seconds since the cache was last written or read.
    age: u64,
    is_invalid: bool,
}

impl Checker {
    fn apply(&mut self, event: Event) {
        match event {
            Event::Request(counts) => {
                self.spent = 0;
                self.age = 0;
                self.is_invalid = false;
                self.rig.request("some", "usual", counts);
            }
            Event::Advance(awake, wall) => {
                self.age += awake.max(wall.max(0).cast_unsigned());
                self.rig.advance(awake, wall);
            }
            Event::Set(mode) => self.rig.set_mode(mode),
            Event::Change => {
                self.is_invalid = true;
                self.rig.scheduler.invalidate(WarmEnd::Changed);
                self.rig.advance(0, 0);
            }
            Event::PingNow(outcome) => self.ping_after(0, outcome),
            Event::PingWhenDue(outcome) => self.ping_after(self.rig.due().unwrap_or(0), outcome),
        }
    }

    fn ping_after(&mut self, seconds: u64, outcome: PingOutcome) {
        let rig = &mut self.rig;
        self.age += seconds;
        rig.advance(seconds, seconds.cast_signed());
        let Some(ping) = rig.scheduler.begin_ping(rig.now) else {
            return;
        };

        let cache = rig.cache();
        let cost = |counts| cache.cost(counts).unwrap().0;
        assert_ne!(rig.mode, WarmMode::Off);
        assert!(!self.is_invalid, "a ping was sent for a useless cache");
        assert!(
            self.age + 15 < cache.lifetime.as_secs(),
            "a ping was too late"
        );
        assert!(self.spent + cost(ping.estimate) <= cache.rewrite_cost().unwrap().0);

        self.spent += outcome.charge(&ping).map_or(0, cost);
        if matches!(outcome, PingOutcome::Used(_)) {
            self.age = 0;
        }
        self.is_invalid |= outcome == MISS;
        rig.scheduler.finish_ping(ping, outcome, rig.now);
        rig.advance(0, 0);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_ping_is_wanted_useful_in_time_and_estimated_within_the_bound(
        events in prop::collection::vec(event(), 0..200),
    ) {
        let rig = Rig::after(FOR_FIVE_MINUTES);
        let mut checker = Checker { rig, spent: 0, age: 0, is_invalid: false };
        for event in events {
            checker.apply(event);
        }
    }

    #[test]
    fn turning_keep_warm_off_and_on_allows_no_extra_pings(
        mode in select(vec![WarmMode::Auto, WarmMode::Hours(3)]),
        toggles in prop::collection::vec(any::<bool>(), 40),
    ) {
        let new_rig = || Rig { mode, ..Rig::after(FOR_AN_HOUR) };
        let mut rig = new_rig();
        let mut count = 0;
        for is_toggled in toggles {
            if is_toggled {
                rig.set_mode(WarmMode::Off);
                rig.set_mode(mode);
            }
            count += usize::from(rig.ping(HIT).is_some());
        }
        prop_assert_eq!(count, new_rig().ping_until_end(HIT).0);
    }
}
