//! The scheduler by itself, with no process and no clock.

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

    fn after(counts: UsageCounts) -> Self {
        let mut rig = Self::new();
        rig.request("some", "usual", counts);
        rig
    }

    fn request(&mut self, agent: &str, model: &str, counts: UsageCounts) -> Option<UsageCounts> {
        self.requests += 1;
        let request =
            UsageRecord::complete(ResponseKey(self.requests), self.now.wall.into(), counts);
        let cache = self.terms.cache(
            &agent.into(),
            model,
            request,
            self.scheduler.cache().map(|it| it.lifetime),
        );
        let spared = self.scheduler.record_request(cache, self.now, self.now);
        self.pass(0, 0);
        spared
    }

    fn pass(&mut self, awake: u64, wall: i64) {
        self.now = Now {
            wall: self.now.wall + SignedDuration::from_secs(wall),
            awake: self.now.awake + Duration::from_secs(awake),
        };
        self.scheduler.reevaluate(self.mode, None, self.now);
    }

    fn due(&self) -> Option<u64> {
        Some(self.scheduler.due_in(self.now)?.as_secs())
    }

    /// When it is due.
    fn ping(&mut self, outcome: PingOutcome) -> Option<ScheduledPing> {
        let wait = self.due()?;
        self.pass(wait, wait.cast_signed());
        let ping = self.scheduler.begin_ping(self.now)?;
        self.scheduler.finish_ping(ping, outcome, self.now);
        self.pass(0, 0);
        Some(ping)
    }

    fn pings(&mut self, outcome: PingOutcome) -> (usize, Option<WarmEnd>) {
        (
            std::iter::from_fn(|| self.ping(outcome)).count(),
            self.scheduler.last_end(),
        )
    }

    fn cache(&self) -> &CacheEntry {
        self.scheduler.cache().unwrap()
    }
}

#[test]
fn the_worked_example_has_nineteen_pings_and_its_first_estimate() {
    let mut rig = Rig::after(FOR_AN_HOUR);
    assert_eq!(rig.cache().rewrite_cost(), Some(Money(120_000_000_000)));
    assert_eq!(rig.pings(HIT), (19, Some(WarmEnd::Bound)));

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
fn the_lifetime_is_that_of_the_latest_write_and_sets_the_margin() {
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
fn sleep_counts_a_clock_that_is_set_back_does_not_and_the_last_seconds_get_no_ping() {
    let outcomes = [
        (&[(0, 284)][..], Some(0)),
        (&[(0, 285)], None),
        (&[(100, -3_600)], Some(170)),
        (&[(1, -3_600), (0, 290)], None),
    ];
    for (steps, due) in outcomes {
        let mut rig = Rig::after(FOR_FIVE_MINUTES);
        steps
            .iter()
            .for_each(|&(awake, wall)| rig.pass(awake, wall));
        assert_eq!(
            (rig.due(), rig.scheduler.last_end()),
            (due, due.is_none().then_some(WarmEnd::Expired))
        );
    }
}

#[test]
fn a_bad_outcome_ends_the_epoch_and_a_passing_one_is_retried_while_there_is_time() {
    let ends = [
        (MISS, 1, WarmEnd::Missed),
        (PingOutcome::Unaccounted, 1, WarmEnd::Unaccounted),
        (PingOutcome::Unsupported, 1, WarmEnd::Unsupported),
        (PingOutcome::Refused, 3, WarmEnd::Failed),
    ];
    for (outcome, count, end) in ends {
        assert_eq!(
            Rig::after(FOR_FIVE_MINUTES).pings(outcome),
            (count, Some(end))
        );
    }
    let mut small = Rig::after(UsageCounts {
        cache_write: 1_500,
        cache_write_1h: 1_500,
        ..NONE
    });
    assert_eq!(small.pings(PingOutcome::Unknown), (2, Some(WarmEnd::Bound)));
}

#[test]
fn a_model_with_no_price_or_a_senseless_one_is_never_pinged() {
    for (model, end) in [
        ("unknown", WarmEnd::Unpriced),
        ("odd", WarmEnd::NothingToSave),
    ] {
        let mut rig = Rig::new();
        rig.request("some", model, FOR_FIVE_MINUTES);
        assert_eq!(rig.pings(HIT), (0, Some(end)));
    }
}

#[test]
fn a_long_answer_to_one_ping_is_expected_of_the_next() {
    let mut rig = Rig::after(FOR_AN_HOUR);
    rig.ping(PingOutcome::Used(UsageCounts {
        output: 4_000,
        cache_read: PREFIX,
        ..NONE
    }));
    assert_eq!(rig.pings(HIT), (0, Some(WarmEnd::Bound)));
}

#[test]
fn the_forecast_is_when_the_cache_really_ends_by_the_bound_or_the_time_limit() {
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
            (rig.pings(HIT), rig.scheduler.expires_at()),
            (pings, Some(until))
        );
    }
}

#[test]
fn the_forecast_has_the_tail_written_once_and_read_from_then_on() {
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
    rig.pings(PingOutcome::Used(UsageCounts {
        cache_read: PREFIX + 5_000,
        ..read
    }));
    assert_eq!(rig.scheduler.expires_at(), Some(until));
}

#[test]
fn the_time_limit_ends_a_period_before_a_ping_that_would_pass_it_and_after_a_sleep_that_has() {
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
    rig.pass(100, 100);
    let ping = rig.scheduler.begin_ping(rig.now).unwrap();
    rig.scheduler.finish_ping(ping, HIT, rig.now);
    rig.pass(0, 3_500);
    assert_eq!(
        (rig.due(), rig.scheduler.last_end()),
        (None, Some(WarmEnd::TimeLimit))
    );
}

#[test]
fn the_shown_expiry_follows_a_clock_that_is_set_back_by_a_little() {
    let mut rig = Rig::after(FOR_FIVE_MINUTES);
    rig.pass(100, 40);
    assert_eq!(
        rig.scheduler.expires_at(),
        Some(rig.now.wall + Duration::from_secs(200))
    );
}

#[test]
fn a_return_is_credited_only_if_pings_kept_its_cache_and_it_read_that() {
    let read = UsageCounts {
        cache_read: PREFIX,
        ..NONE
    };
    for (later, counts, is_spared) in [
        (10, read, false),
        (100, read, true),
        (100, FOR_FIVE_MINUTES, false),
        (400, read, false),
    ] {
        let mut rig = Rig::after(FOR_FIVE_MINUTES);
        rig.ping(HIT);
        rig.pass(later, 0);
        assert_eq!(
            rig.request("some", "usual", counts),
            is_spared.then_some(FOR_FIVE_MINUTES)
        );
    }
}

#[test]
fn a_restart_buys_no_pings() {
    let mut rig = Rig::after(FOR_AN_HOUR);
    let cache = Some(rig.cache().clone());
    rig.pass(0, 3_300 * 17);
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
    rig.pass(0, 0);
    assert_eq!(rig.pings(HIT), (2, Some(WarmEnd::Bound)));
}

#[derive(Debug, Clone)]
enum Event {
    Request(UsageCounts),
    Pass(u64, i64),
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
    let outcome = || prop_oneof![20 => Just(HIT), 2 => select(vec![MISS, long, PingOutcome::Refused, PingOutcome::Unknown])];
    prop_oneof![
        1 => select(vec![FOR_FIVE_MINUTES, FOR_AN_HOUR]).prop_map(Event::Request),
        4 => select(vec![(5, 5), (200, 200), (0, 280), (1, -900), (0, 4_000)]).prop_map(|(awake, wall)| Event::Pass(awake, wall)),
        6 => select(vec![WarmMode::Off, WarmMode::Auto, WarmMode::Auto, WarmMode::Hours(1)]).prop_map(Event::Set),
        1 => Just(Event::Change),
        10 => outcome().prop_map(Event::PingNow),
        20 => outcome().prop_map(Event::PingWhenDue),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// The books and the cache's age are kept here a second time.
    #[test]
    fn only_the_last_ping_passes_the_bound_and_none_is_off_late_or_in_vain(events in prop::collection::vec(event(), 0..200)) {
        let mut rig = Rig::after(FOR_FIVE_MINUTES);
        let (mut spent, mut age, mut has_changed) = (0, 0, false);
        for event in events {
            let (outcome, wait) = match event {
                Event::PingNow(outcome) => (outcome, 0),
                Event::PingWhenDue(outcome) => (outcome, rig.due().unwrap_or(0)),
                Event::Request(counts) => { (spent, age, has_changed) = (0, 0, false); rig.request("some", "usual", counts); continue }
                Event::Pass(awake, wall) => { age += awake.max(wall.max(0).cast_unsigned()); rig.pass(awake, wall); continue }
                Event::Set(mode) => { rig.mode = mode; rig.scheduler.enable(); rig.pass(0, 0); continue }
                Event::Change => { has_changed = true; rig.scheduler.invalidate(WarmEnd::Changed); rig.pass(0, 0); continue }
            };
            age += wait;
            rig.pass(wait, wait.cast_signed());
            let Some(ping) = rig.scheduler.begin_ping(rig.now) else { continue };
            prop_assert!(rig.mode != WarmMode::Off && !has_changed && age + 15 < rig.cache().lifetime.as_secs());
            prop_assert!(spent + rig.cache().cost(ping.estimate).unwrap().0 <= rig.cache().rewrite_cost().unwrap().0);
            spent += outcome.charge(&ping).map_or(0, |counts| rig.cache().cost(counts).unwrap().0);
            age = if matches!(outcome, PingOutcome::Used(_)) { 0 } else { age };
            has_changed |= outcome == MISS;
            rig.scheduler.finish_ping(ping, outcome, rig.now);
            rig.pass(0, 0);
        }
    }

    #[test]
    fn toggling_buys_no_ping(mode in select(vec![WarmMode::Auto, WarmMode::Hours(3)]), toggles in prop::collection::vec(any::<bool>(), 40)) {
        let mut rig = Rig { mode, ..Rig::after(FOR_AN_HOUR) };
        let mut count = 0;
        for is_toggled in toggles {
            for mode in [WarmMode::Off, mode].into_iter().filter(|_| is_toggled) {
                rig.mode = mode;
                rig.scheduler.enable();
                rig.pass(0, 0);
            }
            count += usize::from(rig.ping(HIT).is_some());
        }
        prop_assert_eq!(count, Rig { mode, ..Rig::after(FOR_AN_HOUR) }.pings(HIT).0);
    }
}
