//! Prompt-cache spend, pings and keep-warm advice.
//!
//! Per million tokens, Opus 5.6 costs $0.20 to read from the cache, $5 to write to it for five
//! minutes, and $8 to write to it for an hour.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use pretty_assertions::assert_eq;
use smoor_api::{Advice, DateRange, Grouping};
use smoor_core::usage::{ResponseKey, UsageCounts, UsageRecord};
use smoor_core::warm::{PingRecord, PingRecordKind, WarmMode};
use smoor_testkit::Transcript;

use crate::fixture::Fixture;

const PREFIX: u32 = 100_000;

fn minute(number: i64) -> Timestamp {
    "2026-03-01T12:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_mins(number)
}

/// Builds a transcript with a turn at each of these minutes. Every turn writes the whole cache.
fn turns_at_minutes(minutes: &[i64]) -> Transcript {
    minutes.iter().fold(Transcript::new("/shop"), |all, &at| {
        all.at(minute(at)).prompt("go").cached_reply(0, PREFIX)
    })
}

fn cents(usd: f64) -> i64 {
    (usd * 100.0).round() as i64
}

async fn advice(transcript: &Transcript, now: i64) -> Advice {
    Fixture::with(&[transcript])
        .await
        .history()
        .await
        .usage()
        .advise(30, minute(now))
        .await
}

#[tokio::test]
async fn advice_favors_pings_for_short_pauses_and_off_without_returns_and_ignores_old_history() {
    let often = advice(&turns_at_minutes(&[0, 8, 16, 24]), 25).await;
    let hourly = often.trials[1];
    assert_eq!(
        (
            hourly.mode,
            hourly.pings,
            hourly.rebuilds_avoided,
            cents(hourly.saved_usd)
        ),
        (WarmMode::Hours(1), 3, 3, 144)
    );
    assert_eq!(cents(hourly.net_usd), 137);
    let an_hour = often.trials.iter().find(|trial| trial.one_hour).unwrap();
    assert_eq!(
        (
            an_hour.pings,
            cents(an_hour.premium_usd),
            cents(an_hour.saved_usd)
        ),
        (0, 30, 144)
    );
    assert_eq!(often.best, hourly);

    let never = advice(&turns_at_minutes(&[0]), 3_000).await;
    assert_eq!(
        (
            never.best.mode,
            never.best.one_hour,
            never.trials[1].net_usd < 0.0
        ),
        (WarmMode::Off, false, true)
    );
    assert!(
        advice(&turns_at_minutes(&[0, 8]), 31 * 24 * 60)
            .await
            .trials
            .iter()
            .all(|trial| trial.pings == 0)
    );
}

#[tokio::test]
async fn only_a_late_return_to_the_same_prefix_is_a_rebuild() {
    let transcript = turns_at_minutes(&[0, 2, 20])
        .at(minute(40))
        .prompt("compacted")
        .cached_reply(0, 5_000);
    let history = Fixture::with(&[&transcript
        .at(minute(60))
        .prompt("shared")
        .cached_reply(5_000, 0)])
    .await
    .history()
    .await;
    let spend = history
        .usage()
        .cache_spend(&DateRange::default(), &TimeZone::UTC);
    assert_eq!((spend.rebuilds, cents(spend.rebuild_usd)), (1, 48));
    let later = DateRange {
        since: "2026-03-02".parse().ok(),
        ..DateRange::default()
    };
    assert_eq!(
        history.usage().cache_spend(&later, &TimeZone::UTC).rebuilds,
        0
    );
}

#[tokio::test]
async fn a_ping_counts_once_in_every_total_in_its_own_row_and_survives_a_restart() {
    let transcript = turns_at_minutes(&[0]);
    let fixture = Fixture::with(&[&transcript]).await;
    let history = fixture.history().await;
    let booked = [
        (1, PingRecordKind::Estimate, 9),
        (1, PingRecordKind::Hit, PREFIX),
        (2, PingRecordKind::Estimate, 9),
        (2, PingRecordKind::Void, 0),
    ];
    for (key, kind, cache_read) in booked {
        let request = UsageRecord::complete(
            ResponseKey(key),
            minute(4).into(),
            UsageCounts {
                cache_read,
                ..UsageCounts::default()
            },
        );
        let booking = PingRecord {
            session: transcript.id().into(),
            agent: "claude".into(),
            model: Transcript::MODEL.into(),
            kind,
            request,
        };
        history.usage().book_ping(&booking, drop).await.unwrap();
    }
    for by in [
        Grouping::Session,
        Grouping::Day,
        Grouping::Project,
        Grouping::Model,
    ] {
        let rows = fixture
            .rows(by)
            .await
            .into_iter()
            .map(|row| (row.keep_warm, row.requests, cents(row.cost_usd.unwrap())));
        assert_eq!(rows.collect::<Vec<_>>(), [(false, 1, 50), (true, 1, 2)]);
    }
    let summary = fixture.summaries().await.remove(transcript.id()).unwrap();
    assert_eq!(
        [summary.spend.priced, summary.cache_history.spent].map(|money| cents(money.usd())),
        [52, 2]
    );
    assert_eq!(summary.cache_history.refreshed_at, Some(minute(4)));
    assert_eq!(
        cents(
            history
                .usage()
                .cache_spend(&DateRange::default(), &TimeZone::UTC)
                .net_usd
        ),
        -2
    );
}
