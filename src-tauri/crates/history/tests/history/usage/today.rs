//! The totals that budgets rely on.

use std::sync::{Arc, mpsc};

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use pretty_assertions::assert_eq;
use smoor_core::usage::{ResponseKey, UsageCounts, UsageRecord};
use smoor_core::warm::{PingRecord, PingRecordKind};
use smoor_history::{Depth, Report, RunMode};
use smoor_testkit::{Transcript, eventually};
use sqlx::Connection;
use tokio::sync::mpsc::unbounded_channel;

use crate::fixture::Fixture;

#[tokio::test]
async fn a_day_counts_its_own_requests_and_none_that_are_dated_later() {
    let zone = TimeZone::fixed(jiff::tz::offset(9));
    let midnight: Timestamp = "2026-03-02T00:00:00+09:00".parse().unwrap();
    let at = |minutes| midnight + SignedDuration::from_mins(minutes);
    let transcript = Transcript::new("/shop")
        .at(at(-1))
        .turn("late")
        .at(at(1))
        .turn("early")
        .turn("more");
    let fixture = Fixture::with(&[&transcript
        .at(Timestamp::now() + SignedDuration::from_hours(48))
        .turn("future")])
    .await;
    let history = fixture.history().await;
    let requests_on_day_of = |minutes| {
        (history
            .usage()
            .spent_on_day_of(&ZonedDateTime::new(at(minutes), zone.clone()))
            .priced
            .usd()
            / Transcript::USD_PER_REPLY)
            .round()
    };
    assert_eq!(
        [requests_on_day_of(-600), requests_on_day_of(0)],
        [1.0, 2.0]
    );
    assert_eq!(history.usage().spent_today().priced.usd(), 0.0);
}

#[tokio::test]
async fn spend_is_reported_as_stale_while_it_cannot_be_stored_and_as_current_once_it_is() {
    let fixture = Fixture::new().await;
    let (sender, mut reports) = unbounded_channel();
    let (_history, worker) = fixture
        .start_with(
            RunMode::Continuous,
            Arc::new(move |report| {
                sender.send(report).ok();
            }),
        )
        .await;
    worker.refresh(Depth::Vault).await.unwrap();
    let mut sessions_until = async |is_current: bool| {
        let mut sessions = Vec::new();
        loop {
            match eventually("a report", reports.recv()).await.unwrap() {
                Report::Sessions(summaries) => {
                    sessions.extend(summaries.into_iter().map(|summary| summary.id))
                }
                Report::SpendIsCurrent(reported) => {
                    assert_eq!(reported, is_current);
                    return sessions;
                }
                _ => {}
            }
        }
    };

    let mut other_program = fixture.connect().await;
    let lock = other_program.begin_with("BEGIN IMMEDIATE").await.unwrap();
    let transcript = Transcript::of("/shop", &["one"]);
    fixture.home.save(&transcript);
    assert_eq!(sessions_until(false).await, []);
    lock.rollback().await.unwrap();
    assert_eq!(sessions_until(true).await, [transcript.id().into()]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn neither_a_report_nor_the_wait_for_it_occupies_a_worker_of_the_runtime() {
    let fixture = Fixture::new().await;
    let history = fixture.history().await;
    let request = UsageRecord::complete(
        ResponseKey(1),
        Timestamp::now().into(),
        UsageCounts::default(),
    );
    let (session, agent, model) = ("s".into(), "claude".into(), Transcript::MODEL.into());
    let booking = PingRecord {
        session,
        agent,
        model,
        kind: PingRecordKind::Hit,
        request,
    };

    // This report holds the scan state's lock until `finish` is dropped.
    let ((finish, finished), (begin, mut begun)) = (mpsc::channel::<()>(), unbounded_channel());
    let (finished, reporter, waiter) = (
        parking_lot::Mutex::new(finished),
        history.clone(),
        begin.clone(),
    );
    let slow_report = move |_| {
        begin.send(()).ok();
        finished.lock().recv().ok();
    };
    let reporting =
        tokio::spawn(async move { reporter.usage().book_ping(&booking, slow_report).await });
    begun.recv().await.unwrap();
    let waiting = tokio::spawn(async move {
        waiter.send(()).unwrap();
        history.scan_state().set_name(&"s".into(), None);
    });

    // The runtime's timers would stop with its worker, so this waits without them.
    let (ran, has_run) = mpsc::channel();
    tokio::spawn(async move { ran.send(begun.recv().await) });
    let outcome = has_run.recv_timeout(std::time::Duration::from_secs(60));
    drop(finish);
    assert_eq!(outcome, Ok(Some(())));
    reporting.await.unwrap().unwrap();
    waiting.await.unwrap();
}
