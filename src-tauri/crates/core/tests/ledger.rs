//! Tests of the ledger and of keep-warm's advice. How each agent's transcript lines are counted is
//! tested in the `history` crate.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use pretty_assertions::assert_eq;
use smoor_core::usage::{
    Attribution, Completeness, ResponseKey, SessionOrigin, UnixMillis, UsageBatch, UsageCounts,
    UsageRecord,
};
use smoor_core::warm::{
    BillingTerms, Caching, PingRecord, PingRecordKind, PingTotal, PolicyEstimate, RequestGap,
    WarmMode, advise, best, replay,
};
use smoor_core::{
    CustomPrice, Ledger, Money, Prices, Rate, Rates, SessionId, Spend, Tokens, Total,
};

/// A model that costs, per million tokens: $3 for input, $15 for output, $0.30 for a cache read,
/// and $3.75 or $6 for a cache write.
const MODEL: &str = "claude-sonnet-4-5";
const NONE: UsageCounts = UsageCounts {
    input: 0,
    output: 0,
    cache_read: 0,
    cache_write: 0,
    cache_write_1h: 0,
    web_searches: 0,
};
const WRITE: UsageCounts = UsageCounts {
    cache_write: 20_000,
    ..NONE
};
const READ: UsageCounts = UsageCounts {
    cache_read: 20_000,
    ..NONE
};

fn minute(number: i64) -> Timestamp {
    "2026-03-01T12:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_mins(number)
}

fn microdollars(count: u128) -> Money {
    Money(count * 1_000_000)
}

/// Creates the usage record of a model request at the given minute, which also serves as its key.
fn request(at: i64, counts: UsageCounts) -> UsageRecord {
    UsageRecord::complete(ResponseKey(at.cast_unsigned()), minute(at).into(), counts)
}

fn usage(session: &str, attribution: Attribution, requests: &[UsageRecord]) -> UsageBatch {
    let mut usage = UsageBatch::new("agent".into());
    for request in requests {
        usage.push(session, MODEL, attribution, *request);
    }
    usage
}

/// Creates a batch without usage records, which says only when a session began and which session it
/// descends from.
fn origin(session: &str, parent: Option<&str>, is_subagent: bool) -> UsageBatch {
    let (began, parent) = (minute(0).into(), parent.map(Into::into));
    UsageBatch {
        origin: Some(SessionOrigin {
            session: session.into(),
            began,
            parent,
            is_subagent,
        }),
        ..UsageBatch::new("agent".into())
    }
}

fn ping(at: i64, kind: PingRecordKind, counts: UsageCounts) -> PingRecord {
    PingRecord {
        session: "s".into(),
        agent: "agent".into(),
        model: MODEL.into(),
        kind,
        request: request(at, counts),
    }
}

/// Creates a ledger in which the session "s" has made these requests.
fn ledger(requests: &[UsageRecord]) -> Ledger {
    let caching = Caching {
        offers_an_hour: true,
        ..Caching::default()
    };
    let mut ledger = Ledger::new(
        BillingTerms::new(Prices::default(), [("agent".into(), caching)].into()),
        0,
    );
    ledger.add(&usage("s", Attribution::Main, requests));
    ledger
}

fn gaps(ledger: &Ledger, now: i64) -> Vec<RequestGap> {
    ledger.gaps(minute(now), |_, _| true)
}

fn total(ledger: &Ledger) -> Total {
    ledger.lines(|_| true, |_| Some(()))[0].total
}

#[test]
fn a_total_adds_up_every_bucket() {
    let counts = UsageCounts {
        input: 1,
        output: 2,
        cache_read: 3,
        cache_write: 9,
        cache_write_1h: 5,
        web_searches: 0,
    };
    let ledger = ledger(&[
        request(0, counts),
        UsageRecord {
            completeness: Completeness::Partial,
            ..request(1, counts)
        },
    ]);
    let tokens = Tokens {
        input: 2,
        output: 4,
        cache_read: 6,
        cache_write_5m: 8,
        cache_write_1h: 10,
    };
    let sum = Total {
        tokens,
        requests: 2,
        unpriced: 0,
        cost: Money(157_800_000),
        lower_bound: true,
    };
    assert_eq!((total(&ledger), tokens.prompt()), (sum, 26));
}

#[test]
fn unpriced_requests_make_a_total_a_lower_bound_and_never_count_as_free() {
    let unpriced = Total {
        requests: 1,
        unpriced: 1,
        ..Total::default()
    };
    let priced = Total {
        requests: 1,
        cost: microdollars(500_000),
        ..Total::default()
    };
    let sum = |totals: &[Total]| {
        let (mut total, mut spend) = (Total::default(), Spend::default());
        for part in totals {
            total.add(part);
            spend.add("model", part);
        }
        (
            total.usd(),
            spend.usd(),
            spend.lower_bound,
            spend.unpriced_models.len(),
        )
    };
    assert_eq!(sum(&[]), (Some(0.0), Some(0.0), false, 0));
    assert_eq!(sum(&[priced, priced]), (Some(1.0), Some(1.0), false, 0));
    assert_eq!(sum(&[unpriced, unpriced]), (None, None, true, 1));
    assert_eq!(sum(&[unpriced, priced]), (Some(0.5), Some(0.5), true, 1));
}

#[test]
fn a_custom_price_applies_at_once_and_a_search_without_a_rate_is_a_lower_bound() {
    const CLOUD_MODEL_ID: &str = "eu.anthropic.claude-sonnet-4-5";
    let rate = Rate::per_million(1.0);
    let (cache_read, cache_write_5m, cache_write_1h, web_search) = Default::default();
    let rates = Rates {
        input: rate.clone(),
        output: rate,
        cache_read,
        cache_write_5m,
        cache_write_1h,
        web_search,
    };
    let prices = Prices {
        custom: vec![CustomPrice {
            model: CLOUD_MODEL_ID.into(),
            since: None,
            rates,
        }],
    };
    for web_searches in [0, 1] {
        let (mut ledger, mut usage) = (ledger(&[]), UsageBatch::new("agent".into()));
        usage.push(
            "s",
            CLOUD_MODEL_ID,
            Attribution::Main,
            request(
                0,
                UsageCounts {
                    web_searches,
                    ..WRITE
                },
            ),
        );
        ledger.add(&usage);
        ledger.set_terms(BillingTerms::new(prices.clone(), Default::default()));
        assert_eq!(
            (total(&ledger).cost, total(&ledger).lower_bound),
            (microdollars(20_000), web_searches == 1)
        );
    }
}

#[test]
fn one_line_of_a_response_is_enough_to_show_its_region() {
    let ledger = ledger(&[
        UsageRecord {
            is_regional: true,
            ..request(0, READ)
        },
        request(0, READ),
    ]);
    assert_eq!(total(&ledger).cost, microdollars(6_600));
}

#[test]
fn repeated_anonymous_counters_are_one_request_at_the_earlier_time() {
    let (first, again) = (
        request(0, READ),
        UsageRecord {
            at: minute(9).into(),
            ..request(0, READ)
        },
    );
    for order in [[first, again], [again, first]] {
        let mut ledger = ledger(&[]);
        ledger.add(&usage("s", Attribution::Anonymous, &order));
        assert_eq!(
            ledger
                .lines(|_| true, Some)
                .iter()
                .map(|line| line.slot)
                .collect::<Vec<_>>(),
            [first.at]
        );
    }
}

#[test]
fn a_response_whose_lines_disagree_on_the_model_has_one_price_in_any_order() {
    let orders = [["unknown", MODEL], [MODEL, "unknown"]];
    for (models, attribution) in orders
        .into_iter()
        .flat_map(|order| [(order, Attribution::Main), (order, Attribution::Anonymous)])
    {
        let mut ledger = ledger(&[]);
        for model in models {
            let mut usage = UsageBatch::new("agent".into());
            usage.push("s", model, attribution, request(0, READ));
            if let Some(new) = ledger.retain_new(usage) {
                ledger.add(&new);
            }
        }
        assert_eq!(total(&ledger).cost, microdollars(6_000));
    }
}

#[test]
fn one_file_can_hold_the_requests_of_two_sessions() {
    let (mut ledger, mut both) = (
        ledger(&[]),
        usage("s", Attribution::Main, &[request(0, READ)]),
    );
    both.push("other", MODEL, Attribution::Main, request(1, READ));
    ledger.add(&both);
    let lines = ledger.lines(|_| true, |_| Some(()));
    let sessions: Vec<_> = lines.iter().map(|line| line.session.as_str()).collect();
    assert_eq!(sessions, ["s", "other"]);
}

#[test]
fn retain_new_keeps_only_what_would_change_the_ledger() {
    let (first, grown) = (
        request(0, WRITE),
        request(0, UsageCounts { output: 7, ..WRITE }),
    );
    let mut ledger = ledger(&[first]);
    let new_part =
        |requests: &[UsageRecord]| ledger.retain_new(usage("s", Attribution::Main, requests));
    assert_eq!(
        (new_part(&[first]), new_part(&[grown])),
        (None, Some(usage("s", Attribution::Main, &[grown])))
    );

    let (orphan, fork) = (
        origin("fork", None, false),
        origin("fork", Some("s"), false),
    );
    ledger.add(&orphan);
    assert_eq!(
        (ledger.retain_new(orphan), ledger.retain_new(fork.clone())),
        (None, Some(fork.clone()))
    );
    ledger.add(&fork);
    assert_eq!(ledger.retain_new(fork), None);
}

#[test]
fn new_usage_affects_its_previous_payer_and_that_sessions_relatives() {
    let mut ledger = ledger(&[request(0, WRITE)]);
    ledger.add(&origin("helper", Some("s"), true));
    ledger.add(&origin("stranger", None, false));
    let affected = ledger.affected_sessions(&usage(
        "original",
        Attribution::Explicit,
        &[request(0, WRITE)],
    ));
    assert_eq!(
        ledger.with_relatives(affected),
        BTreeSet::from(["helper", "original", "s"].map(SessionId::from))
    );
}

#[test]
fn a_cache_history_counts_the_pings_since_the_last_request() {
    let mut ledger = ledger(&[request(0, WRITE), request(10, READ)]);
    ledger.add(&usage("s", Attribution::Side, &[request(30, WRITE)]));
    let kinds = [
        (4, PingRecordKind::Hit),
        (14, PingRecordKind::Hit),
        (18, PingRecordKind::Estimate),
        (22, PingRecordKind::Void),
    ];
    for (at, kind) in kinds {
        ledger.add_ping(&ping(at, kind, READ));
    }
    ledger.add_ping(&ping(11, PingRecordKind::Saving, WRITE));

    let history = ledger
        .cache_histories(|_| true)
        .into_values()
        .next()
        .unwrap();
    let total = PingTotal {
        pings: 3,
        cost: microdollars(18_000),
        saved: microdollars(69_000),
    };
    assert_eq!(
        (history.total, history.spent, history.refreshed_at),
        (total, microdollars(12_000), Some(minute(14)))
    );
    assert_eq!(
        history.cache.unwrap().request.at,
        UnixMillis::from(minute(10))
    );
    assert_eq!(ledger.ping_total(|_| true), total);
    let lines = ledger.lines(|_| true, |_| Some(()));
    let shown = lines
        .iter()
        .map(|line| (line.total.requests, line.total.lower_bound));
    assert_eq!(shown.collect::<Vec<_>>(), [(3, false), (3, true)]);
}

#[test]
fn a_gap_counts_the_tokens_that_were_rewritten_or_kept_warm_by_a_ping() {
    let partly = UsageCounts {
        cache_read: 5_000,
        cache_write: 15_000,
        ..NONE
    };
    let cases = [
        (4, WRITE, None, (0, false)),
        (10, partly, None, (15_000, false)),
        (10, READ, None, (0, false)),
        (10, READ, Some(4), (20_000, true)),
        (10, READ, Some(14), (0, false)),
    ];
    for (back_at, counts, pinged_at, expected) in cases {
        let mut ledger = ledger(&[request(0, WRITE), request(back_at, counts)]);
        if let Some(at) = pinged_at {
            ledger.add_ping(&ping(at, PingRecordKind::Hit, READ));
        }
        let gap = &gaps(&ledger, 60)[0];
        assert_eq!(
            (gap.rebuilt, gap.was_kept_warm),
            expected,
            "{back_at} {counts:?} {pinged_at:?}"
        );
    }
}

#[test]
fn a_subagent_has_no_gaps_and_a_one_hour_entry_cannot_be_lengthened() {
    let mut ledger = ledger(&[request(
        0,
        UsageCounts {
            cache_write_1h: 20_000,
            ..WRITE
        },
    )]);
    ledger.add(&origin("helper", Some("s"), true));
    ledger.add(&usage("helper", Attribution::Main, &[request(1, WRITE)]));
    let gaps = gaps(&ledger, 60);
    assert_eq!((gaps.len(), gaps[0].could_last_an_hour), (1, false));
}

#[test]
fn a_replay_pings_until_the_gap_ends_and_reports_whether_the_cache_is_warm() {
    let cache = &gaps(&ledger(&[request(0, WRITE)]), 1)[0].cache;
    let cases = [
        (WarmMode::Auto, 270, 0, true),
        (WarmMode::Auto, 271, 1, true),
        (WarmMode::Off, 299, 0, true),
        (WarmMode::Off, 300, 0, false),
    ];
    for (mode, seconds, pings, is_warm) in cases {
        let replay = replay(cache, mode, Duration::from_secs(seconds));
        assert_eq!(
            (replay.pings, replay.is_warm),
            (pings, is_warm),
            "{mode} {seconds}"
        );
    }
}

#[test]
fn an_estimate_weighs_pings_and_the_premium_against_avoided_rebuilds() {
    let history = ledger(&[request(0, WRITE), request(10, WRITE), request(20, WRITE)]);
    let estimates = advise(&gaps(&history, 25));
    let estimate = |mode, one_hour| {
        *estimates
            .iter()
            .find(|estimate| (estimate.mode, estimate.one_hour) == (mode, one_hour))
            .unwrap()
    };
    let avoiding = PolicyEstimate {
        rebuilds_avoided: 2,
        ..PolicyEstimate::default()
    };
    let (ping_cost, saved) = (microdollars(5 * 8_700), microdollars(2 * 69_000));
    let by_pings = PolicyEstimate {
        mode: WarmMode::Hours(1),
        pings: 5,
        ping_cost,
        saved,
        ..avoiding
    };
    // Only the first of the three writes would still happen, so only that write pays the premium.
    let premium = microdollars(45_000);
    let by_an_hour = PolicyEstimate {
        one_hour: true,
        premium,
        saved,
        ..avoiding
    };
    assert_eq!(
        [
            estimate(WarmMode::Hours(1), false),
            estimate(WarmMode::Off, true)
        ],
        [by_pings, by_an_hour]
    );
    assert_eq!(
        [by_pings, by_an_hour].map(|estimate| (estimate.net_usd() * 1e6).round()),
        [94_500.0, 93_000.0]
    );
    assert_eq!(
        (estimate(WarmMode::Off, false), best(&estimates)),
        (PolicyEstimate::default(), by_pings)
    );
}
