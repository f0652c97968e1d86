//! Tests of the main database against real SQLite files: round trips, migrations and stored
//! formats.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use jiff::Timestamp;
use pretty_assertions::assert_eq;
use smoor_core::session::{
    Attention, CloseCause, InactiveState, ParkCause, SessionRecord, UnseenResult,
};
use smoor_core::usage::{
    Attribution, Completeness, ResponseKey, SessionOrigin, Speed, UsageBatch, UsageCounts,
    UsageRecord,
};
use smoor_core::warm::{PingRecord, PingRecordKind};
use smoor_core::{Fingerprint, SessionId};
use smoor_store::{
    FileCursor, FilePosition, FileStamp, FurthestUpdate, ProofRecord, ScanBatch, ScanCheckpoint,
    Store, StoreError,
};
use sqlx::{Connection, SqliteConnection};

#[tokio::test]
async fn every_field_of_the_latest_record_survives_reopening() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a?b#c 日本.db");
    let at = Timestamp::from_millisecond(1_700_000_000_123).unwrap();
    let record = SessionRecord {
        first_message: Some("hello".into()),
        unseen: Some(UnseenResult::new(
            Attention::Error,
            Some("failed".into()),
            Timestamp::UNIX_EPOCH,
        )),
        id: "s".into(),
        provisional_id: Some("p".into()),
        agent: "agent".into(),
        title: Some("'); DROP TABLE sessions; --".into()),
        preferences: smoor_core::session::Preferences {
            name: Some("Mine".into()),
            is_pinned: true,
            warm_mode: "2h".parse().ok(),
            budget: "7.05".parse().ok(),
            allowed_unpriced: vec!["novel".into()],
            model: Some("large".into()),
            effort: Some("high".into()),
            permission_mode: Some("plan".into()),
            terminal_options: vec!["--verbose".into()],
        },
        is_new: true,
        is_blank: true,
        interface: smoor_core::session::Interface::Terminal,
        adopts_on_exit: true,
        queued: vec!["later".into()],
        folder: Some("/my shop".into()),
        former_mode: Some("careful".into()),
        ran_unchecked: true,
        has_unfinished_turn: true,
        has_used_model: true,
        payer: Some(smoor_core::catalog::Payer::ApiKey),
        unsent: vec!["and \"this\"".into()],
        cache_invalidated_at: Some(at),
        inactive_state: InactiveState::closed(at, CloseCause::Cleared),
    };
    let store = Store::open(&path).await.unwrap();
    store
        .save_record(&SessionRecord {
            inactive_state: InactiveState::parked(at, ParkCause::User),
            ..record.clone()
        })
        .await
        .unwrap();
    store.save_record(&record).await.unwrap();
    store.close().await;
    assert_eq!(
        Store::open(&path).await.unwrap().records().await.unwrap(),
        [record]
    );
}

#[tokio::test]
async fn a_scan_does_not_restore_a_furthest_position_that_a_proof_has_reset() {
    let (folder, id) = (tempfile::tempdir().unwrap(), SessionId::from("s"));
    let store = Store::open(&folder.path().join("smoor.db")).await.unwrap();
    let (long, cut) = (
        FilePosition::after(b"one two", 7),
        FilePosition::after(b"one", 3),
    );
    let scan = async |mark: FilePosition, furthest| {
        let cursor = FileCursor {
            stamp: FileStamp {
                length: mark.offset,
                changed: 1,
            },
            mark,
        };
        let checkpoint = ScanCheckpoint {
            cursor,
            furthest,
            session: Some(id.clone()),
            skipped_line: false,
            memo: String::new(),
        };
        let batch = ScanBatch {
            checkpoints: vec![("/s.jsonl".into(), checkpoint)],
            ..ScanBatch::default()
        };
        store.save_scan_batch(&batch).await.unwrap();
        store
            .checkpoint("/s.jsonl".as_ref())
            .await
            .unwrap()
            .unwrap()
            .furthest
            .offset
    };
    assert_eq!((scan(long, long).await, scan(cut, long).await), (7, 7));
    let proof = ProofRecord {
        furthest: FurthestUpdate::Reset,
        ..ProofRecord::new(id.clone())
    };
    store.save_proofs(&[proof]).await.unwrap();
    assert_eq!((scan(cut, long).await, scan(cut, cut).await), (0, 3));
}

#[tokio::test]
async fn a_database_of_a_newer_smoor_is_not_opened() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("smoor.db");
    Store::open(&path).await.unwrap().close().await;
    let mut database = SqliteConnection::connect(path.to_str().unwrap())
        .await
        .unwrap();
    let later =
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                 VALUES (9999, 'later', true, x'00', 0)";
    sqlx::query(later).execute(&mut database).await.unwrap();
    assert!(matches!(
        Store::open(&path).await,
        Err(StoreError::Newer { .. })
    ));
}

#[tokio::test]
async fn a_database_of_the_first_schema_is_backed_up_and_migrated_without_loss() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("smoor.db");
    let mut database = SqliteConnection::connect(&format!("{}?mode=rwc", path.display()))
        .await
        .unwrap();
    sqlx::migrate!("../../../migrations")
        .run_to(1, &mut database)
        .await
        .unwrap();
    let rows = "INSERT INTO sessions VALUES ('s', 'agent', 'Title', '/shop', 'plan', NULL,
                                      '[\"hi\"]', 'parked', 'quit', 5);
         INSERT INTO facts VALUES ('s', 'agent', 'Title', NULL, '/shop', NULL, NULL, NULL, 7,
                                   NULL, 1);
         INSERT INTO fingerprints VALUES ('s', 9, 'hash');";
    sqlx::raw_sql(rows).execute(&mut database).await.unwrap();

    let (store, id) = (Store::open(&path).await.unwrap(), SessionId::from("s"));
    let record = store.records().await.unwrap().remove(0);
    let rest = InactiveState::parked(Timestamp::from_millisecond(5).unwrap(), ParkCause::Quit);
    assert_eq!(
        (
            record.title.as_deref(),
            record.unsent,
            record.inactive_state
        ),
        (Some("Title"), vec!["hi".into()], rest)
    );
    assert!(store.facts().await.unwrap()[&id].1.has_card());
    let fingerprint = Fingerprint {
        length: 9,
        hash: "hash".into(),
        name: None,
        inherited: None,
        turns: None,
        edition: None,
    };
    assert_eq!(
        store
            .proof_baselines(std::slice::from_ref(&id))
            .await
            .unwrap()[&id]
            .fingerprint,
        Some(fingerprint)
    );
    assert_eq!(store.hosted().await.unwrap(), [id]);

    let mut copy =
        SqliteConnection::connect(folder.path().join("smoor.schema-1.db").to_str().unwrap())
            .await
            .unwrap();
    let before =
        sqlx::query_as("SELECT max(version), (SELECT title FROM sessions) FROM _sqlx_migrations");
    assert_eq!(
        before.fetch_one(&mut copy).await.ok(),
        Some((1, "Title".to_owned()))
    );
}

/// Checks that usage stored by version 0.1.0 is still read correctly. If this fails, the stored
/// form of a `UsageBatch` or of a key has changed, which would change users' totals.
#[tokio::test]
async fn a_page_of_format_1_is_read_as_it_was_written() {
    const PAGE: &str = "056167656E74010173F6A1ABFEF96201017001FEFFFFFFFFFFFFFFFF01010173\
                        016D05018F90BBE3C595AEF39F01F6A1ABFEF962010203050406030301";
    let at = Timestamp::from_millisecond(1_700_000_000_123)
        .unwrap()
        .into();
    let mut usage = UsageBatch::new("agent".into());
    usage.origin = Some(SessionOrigin {
        session: "s".into(),
        began: at,
        parent: Some("p".into()),
        is_subagent: true,
    });
    let counts = UsageCounts {
        input: 1,
        output: 2,
        cache_read: 3,
        cache_write: 5,
        cache_write_1h: 4,
        web_searches: 6,
    };
    let key = ResponseKey::of("id").and("more");
    let record = UsageRecord {
        key,
        at,
        counts,
        completeness: Completeness::Complete,
        speed: Speed::Ultrafast,
        is_regional: true,
    };
    usage.push("s", "m", Attribution::Anonymous, record);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("smoor.db");
    let store = Store::open(&path).await.unwrap();
    let mut database = SqliteConnection::connect(path.to_str().unwrap())
        .await
        .unwrap();
    sqlx::query("INSERT INTO usage_pages VALUES (1, 1, unhex(?))")
        .bind(PAGE)
        .execute(&mut database)
        .await
        .unwrap();
    let mut stored = Vec::new();
    store.read_usage(|usage| stored.push(usage)).await.unwrap();
    assert_eq!(stored, [usage]);
}

/// Checks that pings stored by version 0.1.0 are still read correctly. If this fails, the JSON
/// names of a ping's fields or variants have changed.
#[tokio::test]
async fn a_ping_is_read_under_its_released_json_names() {
    const PING: &str = r#"{"session": "s", "agent": "agent", "model": "m", "kind": "hit",
        "request": {"key": 7, "at": 0, "extent": "Whole", "speed": "Standard", "is_regional": false,
                    "counts": {"input": 0, "output": 0, "cache_read": 0, "cache_write": 0,
                               "cache_write_1h": 0, "web_searches": 0}}}"#;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("smoor.db");
    let store = Store::open(&path).await.unwrap();
    let mut database = SqliteConnection::connect(path.to_str().unwrap())
        .await
        .unwrap();
    sqlx::query("INSERT INTO pings (key, booking) VALUES (7, ?)")
        .bind(PING)
        .execute(&mut database)
        .await
        .unwrap();

    let at = Timestamp::UNIX_EPOCH.into();
    let expected = PingRecord {
        session: "s".into(),
        agent: "agent".into(),
        model: "m".into(),
        kind: PingRecordKind::Hit,
        request: UsageRecord::complete(ResponseKey(7), at, UsageCounts::default()),
    };
    assert_eq!(store.pings().await.unwrap(), [expected]);
}
