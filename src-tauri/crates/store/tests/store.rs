#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use jiff::Timestamp;
use pretty_assertions::assert_eq;
use smoor_core::session::{CloseCause, ParkCause, Record, Rest};
use smoor_core::usage::{Counts, Extent, Key, Origin, Sighting, Speed, Standing, Usage};
use smoor_store::{Store, StoreError};
use sqlx::{Connection, SqliteConnection};

#[tokio::test]
async fn the_latest_record_of_a_session_comes_back_whole_after_a_reopening() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a?b#c 日本.db");
    let at = Timestamp::from_millisecond(1_700_000_000_123).unwrap();
    let record = Record {
        id: "s".into(),
        agent: "agent".into(),
        title: Some("'); DROP TABLE sessions; --".into()),
        folder: Some("/my shop".into()),
        permission_mode: Some("plan".into()),
        model: Some("large".into()),
        unsent: vec!["and \"this\"".into()],
        rest: Rest::closed(at, CloseCause::Cleared),
    };
    let store = Store::open(&path).await.unwrap();
    store.save_record(&Record { rest: Rest::parked(at, ParkCause::User), ..record.clone() }).await.unwrap();
    store.save_record(&record).await.unwrap();
    store.close().await;
    assert_eq!(Store::open(&path).await.unwrap().records().await.unwrap(), [record]);
}

#[tokio::test]
async fn a_database_of_a_newer_smoor_is_not_opened() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("smoor.db");
    Store::open(&path).await.unwrap().close().await;
    let mut database = SqliteConnection::connect(path.to_str().unwrap()).await.unwrap();
    let later = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                 VALUES (9999, 'later', true, x'00', 0)";
    sqlx::query(later).execute(&mut database).await.unwrap();
    assert!(matches!(Store::open(&path).await, Err(StoreError::Newer { .. })));
}

/// If this fails, the stored form of `Usage` or of a key has changed, and users' totals with it.
#[tokio::test]
async fn a_page_of_format_1_is_read_as_it_was_written() {
    const PAGE: &str = "056167656E74010173F6A1ABFEF96201017001FEFFFFFFFFFFFFFFFF01010173016D05018F90BBE3C595AEF39F01F6A1ABFEF962010203050406030301";
    let at = Timestamp::from_millisecond(1_700_000_000_123).unwrap().into();
    let mut usage = Usage::new("agent".into());
    usage.origin = Some(Origin { session: "s".into(), began: at, parent: Some("p".into()), is_subagent: true });
    let counts = Counts { input: 1, output: 2, cache_read: 3, cache_write: 5, cache_write_1h: 4, web_searches: 6 };
    let key = Key::of("id").and("more");
    let sighting = Sighting { key, at, counts, extent: Extent::Whole, speed: Speed::Ultrafast, is_regional: true };
    usage.push("s", "m", Standing::Anonymous, sighting);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("smoor.db");
    let store = Store::open(&path).await.unwrap();
    let mut database = SqliteConnection::connect(path.to_str().unwrap()).await.unwrap();
    sqlx::query("INSERT INTO usage_pages VALUES (1, 1, unhex(?))").bind(PAGE).execute(&mut database).await.unwrap();
    let mut stored = Vec::new();
    store.read_usage(|usage| stored.push(usage)).await.unwrap();
    assert_eq!(stored, [usage]);
}
