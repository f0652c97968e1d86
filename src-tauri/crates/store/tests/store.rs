#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use jiff::Timestamp;
use pretty_assertions::assert_eq;
use smoor_core::session::{CloseCause, ParkCause, Record, Rest};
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
