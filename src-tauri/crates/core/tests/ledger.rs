//! The ledger and the advice by themselves. How each agent's lines are counted is tested in `history`.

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

/// For a million tokens: $3 in, $15 out, $0.30 read, and $3.75 or $6 written.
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

fn request(at: i64, counts: UsageCounts) -> UsageRecord {
    UsageRecord::complete(ResponseKey(at.cast_unsigned()), minute(at).into(), counts)
}

fn usage(session: &str, standing: Attribution, requests: &[UsageRecord]) -> UsageBatch {
    let mut usage = UsageBatch::new("agent".into());
    requests
        .iter()
        .for_each(|request| usage.push(session, MODEL, standing, *request));
    usage
}

fn child(session: &str, parent: Option<&str>, is_subagent: bool) -> UsageBatch {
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

/// With these requests of the session "s".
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
fn what_has_no_price_is_a_lower_bound_beside_what_has_one_and_never_nothing() {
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
        totals
            .iter()
            .for_each(|it| _ = (total.add(it), spend.add("model", it)));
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
fn a_new_price_for_a_clouds_own_id_holds_at_once_and_a_search_that_it_leaves_out_is_a_lower_bound()
{
    const IN_A_CLOUD: &str = "eu.anthropic.claude-sonnet-4-5";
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
            model: IN_A_CLOUD.into(),
            since: None,
            rates,
        }],
    };
    for web_searches in [0, 1] {
        let (mut ledger, mut usage) = (ledger(&[]), UsageBatch::new("agent".into()));
        usage.push(
            "s",
            IN_A_CLOUD,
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
fn counters_that_a_session_shows_twice_are_one_request_at_the_earlier_time() {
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
            Vec::from_iter(ledger.lines(|_| true, Some).iter().map(|line| line.slot)),
            [first.at]
        );
    }
}

#[test]
fn a_response_whose_lines_disagree_on_the_model_has_one_price_in_any_order() {
    let orders = [["unknown", MODEL], [MODEL, "unknown"]];
    for (models, standing) in orders
        .into_iter()
        .flat_map(|it| [(it, Attribution::Main), (it, Attribution::Anonymous)])
    {
        let mut ledger = ledger(&[]);
        for model in models {
            let mut usage = UsageBatch::new("agent".into());
            usage.push("s", model, standing, request(0, READ));
            ledger
                .retain_new(usage)
                .iter()
                .for_each(|news| ledger.add(news));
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
    assert_eq!(
        Vec::from_iter(
            ledger
                .lines(|_| true, |_| Some(()))
                .iter()
                .map(|it| it.session.as_str())
        ),
        ["s", "other"]
    );
}

#[test]
fn only_what_changes_the_ledger_is_news() {
    let (first, grown) = (
        request(0, WRITE),
        request(0, UsageCounts { output: 7, ..WRITE }),
    );
    let mut ledger = ledger(&[first]);
    let news =
        |requests: &[UsageRecord]| ledger.retain_new(usage("s", Attribution::Main, requests));
    assert_eq!(
        (news(&[first]), news(&[grown])),
        (None, Some(usage("s", Attribution::Main, &[grown])))
    );

    let (orphan, fork) = (child("fork", None, false), child("fork", Some("s"), false));
    ledger.add(&orphan);
    assert_eq!(
        (ledger.retain_new(orphan), ledger.retain_new(fork.clone())),
        (None, Some(fork.clone()))
    );
    ledger.add(&fork);
    assert_eq!(ledger.retain_new(fork), None);
}

#[test]
fn new_usage_concerns_whoever_had_paid_for_it_and_their_family() {
    let mut ledger = ledger(&[request(0, WRITE)]);
    [
        child("helper", Some("s"), true),
        child("stranger", None, false),
    ]
    .iter()
    .for_each(|usage| ledger.add(usage));
    let concerned = ledger.affected_sessions(&usage(
        "original",
        Attribution::Explicit,
        &[request(0, WRITE)],
    ));
    assert_eq!(
        ledger.with_relatives(concerned),
        BTreeSet::from(["helper", "original", "s"].map(SessionId::from))
    );
}

#[test]
fn the_warming_of_a_session_has_the_pings_since_its_last_request() {
    let mut ledger = ledger(&[request(0, WRITE), request(10, READ)]);
    ledger.add(&usage("s", Attribution::Side, &[request(30, WRITE)]));
    let kinds = [
        (4, PingRecordKind::Hit),
        (14, PingRecordKind::Hit),
        (18, PingRecordKind::Estimate),
        (22, PingRecordKind::Void),
    ];
    kinds
        .into_iter()
        .for_each(|(at, kind)| ledger.add_ping(&ping(at, kind, READ)));
    ledger.add_ping(&ping(11, PingRecordKind::Saving, WRITE));

    let warming = ledger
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
        (warming.total, warming.spent, warming.refreshed_at),
        (total, microdollars(12_000), Some(minute(14)))
    );
    assert_eq!(
        warming.cache.unwrap().request.at,
        UnixMillis::from(minute(10))
    );
    assert_eq!(ledger.ping_total(|_| true), total);
    let lines = ledger.lines(|_| true, |_| Some(()));
    let shown = lines
        .iter()
        .map(|line| (line.total.requests, line.total.lower_bound));
    assert_eq!(Vec::from_iter(shown), [(3, false), (3, true)]);
}

#[test]
fn a_gap_ends_in_a_rebuild_of_what_was_not_read_or_was_read_only_thanks_to_a_ping() {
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
        pinged_at
            .into_iter()
            .for_each(|at| ledger.add_ping(&ping(at, PingRecordKind::Hit, READ)));
        let gap = &gaps(&ledger, 60)[0];
        assert_eq!(
            (gap.rebuilt, gap.was_kept_warm),
            expected,
            "{back_at} {counts:?} {pinged_at:?}"
        );
    }
}

#[test]
fn a_subagent_has_no_gaps_and_an_hours_cache_cannot_be_lengthened() {
    let mut ledger = ledger(&[request(
        0,
        UsageCounts {
            cache_write_1h: 20_000,
            ..WRITE
        },
    )]);
    [
        child("helper", Some("s"), true),
        usage("helper", Attribution::Main, &[request(1, WRITE)]),
    ]
    .iter()
    .for_each(|usage| ledger.add(usage));
    assert_eq!(
        Vec::from_iter(gaps(&ledger, 60).iter().map(|gap| gap.could_last_an_hour)),
        [false]
    );
}

#[test]
fn a_replay_pings_before_the_return_and_says_whether_that_found_the_cache() {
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
fn a_trial_sets_the_pings_and_the_premium_against_the_rebuilds_that_they_avoid() {
    let history = ledger(&[request(0, WRITE), request(10, WRITE), request(20, WRITE)]);
    let trials = advise(&gaps(&history, 25));
    let trial = |mode, one_hour| {
        *trials
            .iter()
            .find(|it| (it.mode, it.one_hour) == (mode, one_hour))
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
    let (premium, saved) = (microdollars(3 * 45_000), microdollars(2 * 114_000));
    let by_an_hour = PolicyEstimate {
        one_hour: true,
        premium,
        saved,
        ..avoiding
    };
    assert_eq!(
        [trial(WarmMode::Hours(1), false), trial(WarmMode::Off, true)],
        [by_pings, by_an_hour]
    );
    assert_eq!(
        [by_pings, by_an_hour].map(|it| (it.net_usd() * 1e6).round()),
        [94_500.0, 93_000.0]
    );
    assert_eq!(
        (trial(WarmMode::Off, false), best(&trials)),
        (PolicyEstimate::default(), by_pings)
    );
}
