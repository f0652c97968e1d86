//! Examples of when pings are sent, what they cost and why they stop.

use std::time::Duration;

use jiff::Timestamp;
use pretty_assertions::assert_eq;
use smoor_core::Money;
use smoor_core::usage::UsageCounts;
use smoor_core::warm::{CacheHistory, PingOutcome, PingScheduler, PingSize, WarmEnd, WarmMode};

use super::{FOR_AN_HOUR, FOR_FIVE_MINUTES, HIT, MISS, NONE, PREFIX, Rig};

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
fn a_permanent_failure_ends_the_period_and_a_temporary_one_is_retried() {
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
