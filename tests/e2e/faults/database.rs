//! Opening a database that is damaged, or that a newer version of Smoor wrote.

use std::fs;
use std::path::PathBuf;

use pretty_assertions::assert_eq;
use smoor_api::Hit;
use smoor_core::RefusalCode;
use smoor_core::session::State;
use sqlx::Connection;

use super::{DATABASE, INDEX, assert_intact, connect, count_from};
use crate::rig::{Rig, assert_says};

const PAGE_BYTES: usize = 4_096;

/// Fills the database, and returns the ids of two sessions: one that is named and parked, and one
/// that exists only in the vault.
async fn used(rig: &Rig) -> (String, String) {
    let [parked, swept] =
        ["one", "swept"].map(|prompt| rig.save_transcript(&[prompt]).id().to_owned());
    let engine = rig.serve().await;
    rig.session(&["restore", &parked, "--parked"]).await;
    rig.session(&["rename", &parked, "Mine"]).await;
    rig.sync().await;
    engine.terminate().await;
    fs::remove_file(rig.home.transcript(&swept)).unwrap();
    (parked, swept)
}

fn set_aside(rig: &Rig) -> Vec<PathBuf> {
    let is_one = |path: &PathBuf| {
        path.to_str()
            .is_some_and(|name| name.contains("smoor.damaged-") && name.ends_with(".db"))
    };
    rig.home
        .files(".local/share/smoor")
        .filter(is_one)
        .collect()
}

#[tokio::test]
async fn a_database_that_is_all_rubbish_is_set_aside_and_the_vault_and_the_transcripts_bring_back_the_spend()
 {
    let rig = Rig::new().await;
    let (_, swept) = used(&rig).await;
    let (requests, rubbish) = (
        rig.spend_by_session().await.len(),
        "not a database ".repeat(100),
    );
    rig.home.write(DATABASE, &rubbish);

    let output = rig.run(&["ls"]).await;
    let [aside] = &set_aside(&rig)[..] else {
        panic!("{output:#?}")
    };
    assert_says(
        &output.stderr,
        &[
            "was damaged",
            aside.to_str().unwrap(),
            "records of 0",
            "names and waiting messages",
        ],
    );
    assert_eq!(
        (output.code, fs::read_to_string(aside).unwrap()),
        (0, rubbish)
    );
    assert_eq!(
        (
            rig.spend_by_session().await.len(),
            rig.verdict(&swept).await.restorable
        ),
        (requests, true)
    );
    assert_eq!(rig.run(&["ls"]).await.stderr, "");
}

#[tokio::test]
async fn a_row_that_makes_no_sense_is_left_behind_and_the_others_are_kept() {
    let rig = Rig::new().await;
    let (parked, swept) = used(&rig).await;
    let spend = rig.spend_by_session().await;
    let mut database = connect(&rig.home.path(DATABASE)).await;
    let nonsense =
        "INSERT INTO sessions (id, agent, unsent, state, cause, at) VALUES ('x', 'claude', '[', 'parked', 'user', 0);
                    UPDATE usage_pages SET page = x'ffffff'; INSERT INTO pings VALUES (1, '{')";
    sqlx::raw_sql(nonsense)
        .execute(&mut database)
        .await
        .unwrap();
    database.close().await.unwrap();

    let _engine = rig.serve().await;
    assert_says(
        &rig.status().await.notices.concat(),
        &[
            "records of 1",
            "the cost of keep-warm pings",
            "not in the vault",
        ],
    );
    let session = rig.show(&parked).await;
    assert_eq!(
        (session.state, &*session.title, rig.spend_by_session().await),
        (State::Parked, "Mine", spend)
    );
    assert_eq!(rig.session(&["restore", &swept]).await.state, State::Idle);
}

#[tokio::test]
async fn a_cut_is_still_noticed_after_a_recovery() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    let one = rig.save_transcript(&["one"]);
    rig.home.save(&one.clone().turn("two"));
    rig.list().await;
    rig.home.save(&one);
    let mut database = connect(&rig.home.path(DATABASE)).await;
    sqlx::raw_sql("INSERT INTO pings VALUES (1, '{')")
        .execute(&mut database)
        .await
        .unwrap();
    database.close().await.unwrap();

    assert_eq!(
        rig.verdict(one.id()).await.reason,
        Some(RefusalCode::Truncated)
    );
    assert_eq!(set_aside(&rig).len(), 1);
}

#[tokio::test]
async fn whichever_page_is_overwritten_smoor_starts_with_all_its_spend_and_says_if_a_session_lost_its_state()
 {
    let rig = Rig::new().await;
    let (parked, _) = used(&rig).await;
    let (spend, path) = (rig.spend_by_session().await, rig.home.path(DATABASE));
    let (whole, mut salvages) = (fs::read(&path).unwrap(), 0);
    for seed in 0..count_from("SMOOR_SEEDS", 1) {
        let mut random = fastrand::Rng::with_seed(seed);
        for page in 0..whole.len() / PAGE_BYTES {
            let mut damaged = whole.clone();
            random.fill(&mut damaged[page * PAGE_BYTES..][..PAGE_BYTES]);
            fs::write(&path, &damaged).unwrap();
            let engine = rig.serve().await;
            let (notices, session) = (rig.status().await.notices.concat(), rig.show(&parked).await);
            let is_as_it_was = (session.state, &*session.title) == (State::Parked, "Mine");
            assert!(
                is_as_it_was || notices.contains("names and waiting"),
                "page {page}: {notices}"
            );
            let costs = |rows: &[smoor_api::SpendRow]| {
                rows.iter()
                    .map(|row| (row.key.clone(), row.cost_usd))
                    .collect::<Vec<_>>()
            };
            assert_eq!(
                costs(&rig.spend_by_session().await),
                costs(&spend),
                "page {page}: {notices}"
            );
            engine.terminate().await;
            assert_intact(&path).await;
            for aside in set_aside(&rig) {
                assert!(
                    fs::read(&aside).unwrap() == damaged,
                    "page {page} was not set aside as it was"
                );
                fs::remove_file(aside).unwrap();
                salvages += 1;
            }
        }
    }
    assert!(salvages > 10, "{salvages}");
}

#[tokio::test]
async fn whichever_page_of_the_index_is_overwritten_a_search_rebuilds_it() {
    let rig = Rig::new().await;
    used(&rig).await;
    let (path, mut random) = (rig.home.path(INDEX), fastrand::Rng::with_seed(1));
    // The last connection to close moves all that is in the log into the file.
    assert_intact(&path).await;
    let whole = fs::read(&path).unwrap();
    assert!(whole.len() / PAGE_BYTES > 8, "{} bytes", whole.len());
    for (page, serves) in
        (0..whole.len() / PAGE_BYTES).flat_map(|page| [(page, false), (page, true)])
    {
        let mut damaged = whole.clone();
        random.fill(&mut damaged[page * PAGE_BYTES..][..PAGE_BYTES]);
        for ending in ["-wal", "-shm"] {
            _ = fs::remove_file(rig.home.path(format!("{INDEX}{ending}")));
        }
        fs::write(&path, damaged).unwrap();
        let engine = if serves {
            Some(rig.serve().await)
        } else {
            None
        };
        assert_eq!(
            rig.json::<Vec<Hit>>(0, &["search", "one"]).await.len(),
            1,
            "page {page}"
        );
        if let Some(engine) = engine {
            engine.terminate().await;
        }
    }
}

#[tokio::test]
async fn a_database_of_a_newer_smoor_is_refused_untouched() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    used(&rig).await;
    let mut database = connect(&rig.home.path(DATABASE)).await;
    let later = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                 VALUES (9999, 'later', true, x'00', 0); UPDATE sessions SET state = 'of a new kind'";
    sqlx::raw_sql(later).execute(&mut database).await.unwrap();
    database.close().await.unwrap();

    let before = fs::read(rig.home.path(DATABASE)).unwrap();
    for command in ["serve", "ls"] {
        let output = rig.run(&[command]).await;
        assert_says(&output.stderr, &["newer version of Smoor", "Upgrade"]);
        assert_eq!((output.code, set_aside(&rig)), (1, Vec::new()));
    }
    assert!(fs::read(rig.home.path(DATABASE)).unwrap() == before);
}
