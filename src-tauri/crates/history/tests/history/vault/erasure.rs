//! Forgetting a session leaves none of its text in any of Smoor's files.

use std::fs;
use std::path::PathBuf;

use pretty_assertions::assert_eq;
use smoor_api::SearchRequest;
use smoor_testkit::{Rollout, Transcript};
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

use super::{FROM_VAULT, incompressible_text};
use crate::fixture::Fixture;

/// The word that these tests expect Smoor to erase. It shares no prefix with another word, so the
/// search index stores all of its letters and a leftover can be found.
const SECRET: &str = "0kapisecret";

impl Fixture {
    /// Returns the names of Smoor's files that contain the secret, even in compressed form.
    fn files_with_secret(&self) -> Vec<String> {
        let is_smoors = |file: &PathBuf| {
            [".claude", ".codex"]
                .iter()
                .all(|home| !file.starts_with(self.home.path(home)))
        };
        let has_secret = |file: &PathBuf| {
            let bytes = fs::read(file).unwrap();
            String::from_utf8_lossy(&zstd::decode_all(&bytes[..]).unwrap_or(bytes)).contains(SECRET)
        };
        // SQLite's shared-memory file is skipped, because closing it would release this process's
        // locks. That file holds only page numbers.
        let files = self
            .home
            .files("")
            .filter(|file| is_smoors(file) && !file.to_str().unwrap().ends_with("-shm"));
        files
            .filter(has_secret)
            .map(|file| file.file_name().unwrap().to_str().unwrap().to_owned())
            .collect()
    }

    async fn back_up_as(&self, name: &str) -> PathBuf {
        let path = self.home.path(name);
        sqlx::query("VACUUM INTO ?")
            .bind(path.to_str())
            .execute(&mut self.connect().await)
            .await
            .unwrap();
        path
    }
}

/// Creates a session that has the secret in every place where Smoor keeps text, and a session
/// without the secret. Returns their ids.
async fn with_secret_everywhere() -> (Fixture, String, String) {
    let first = Transcript::of("/shop", &[&format!("the password is {SECRET}")]);
    let other = Transcript::of("/shop", &["zebra"]);
    let (fixture, id) = (
        Fixture::with(&[&first, &other]).await,
        first.id().to_owned(),
    );
    let path = fixture.home.transcript(&id);
    fixture.home.write(
        path.with_extension("").join("subagents/agent-a.jsonl"),
        first.text(),
    );
    fixture
        .home
        .write(path.with_extension("").join("tool-results/a.txt"), SECRET);
    fixture.sync().await;
    let longer = first.turn(&format!("{} {SECRET}", incompressible_text(20_000)));
    fixture.home.save(&longer);
    fixture.sync().await;
    fixture
        .home
        .save(&longer.truncated(&format!("THE PASSWORD IS {}", SECRET.to_uppercase())));
    fixture.restore(&id, FROM_VAULT).await.unwrap();

    fixture
        .store
        .save_draft_text(&id, &format!("{} {SECRET}", incompressible_text(20_000)))
        .await
        .unwrap();
    fixture.store.save_draft_text(&id, SECRET).await.unwrap();
    let session = id.as_str().into();
    fixture
        .store
        .save_terminal_draft(&session, SECRET)
        .await
        .unwrap();
    fixture
        .store
        .save_draft_images(&id, &[SECRET.into()])
        .await
        .unwrap();
    fixture
        .history()
        .await
        .prover()
        .expect_reply(&id.as_str().into(), vec![SECRET.into()])
        .await
        .unwrap();
    let rows = format!(
        "ALTER TABLE sessions ADD COLUMN added_later TEXT;
         INSERT INTO sessions
             (id, agent, title, name, unsent, queued, added_later, state, cause, at)
         VALUES ('{id}', 'claude', '{SECRET}', '{SECRET}', '[\"{SECRET}\"]', '[\"{SECRET}\"]',
             '{SECRET}', 'closed', 'user', 0);
         UPDATE facts SET branch = '{SECRET}' WHERE session_id = '{id}';
         INSERT OR REPLACE INTO verdicts VALUES ('{id}', '{SECRET}')"
    );
    sqlx::raw_sql(AssertSqlSafe(rows))
        .execute(&mut fixture.connect().await)
        .await
        .unwrap();
    fixture.back_up_as("smoor.schema-6.db").await;
    let damaged = fixture.back_up_as("smoor.damaged-1.db").await;
    fs::write(
        &damaged,
        [&[7; 100], &fs::read(&damaged).unwrap()[100..]].concat(),
    )
    .unwrap();
    fixture.home.write(
        "smoor.damaged-2.db",
        "no database, and nothing of the session",
    );

    let before = fixture.files_with_secret().join(" ");
    for name in [
        "smoor.db",
        "search.db",
        "schema-6",
        "damaged-1",
        ".jsonl.zst",
        "a.txt.zst",
        &format!("{id}.jsonl "),
    ] {
        assert!(before.contains(name), "{name} is not in {before}");
    }
    (fixture, id, other.id().to_owned())
}

#[tokio::test]
async fn no_byte_of_a_forgotten_sessions_text_is_left_and_other_sessions_keep_theirs() {
    let (fixture, id, other) = with_secret_everywhere().await;
    let (_history, worker) = fixture.start().await;
    worker.forget(id.as_str().into()).await.unwrap();
    assert_eq!(fixture.files_with_secret(), [""; 0]);

    let path = fixture.home.transcript(&id);
    fs::write(&path, fs::read_to_string(&path).unwrap().repeat(2)).unwrap();
    fixture.sync().await;
    assert_eq!(fixture.files_with_secret(), [""; 0]);

    let request: SearchRequest =
        serde_json::from_value(serde_json::json!({"text": "zebra"})).unwrap();
    assert_eq!(
        (
            fixture.search(request).await.len(),
            fixture.has_copy(&other)
        ),
        (1, true)
    );
    let mut backup =
        SqliteConnection::connect(fixture.home.path("smoor.schema-6.db").to_str().unwrap())
            .await
            .unwrap();
    let titles = sqlx::query_scalar::<_, String>("SELECT title FROM facts WHERE title IS NOT NULL");
    assert_eq!(titles.fetch_all(&mut backup).await.unwrap(), ["zebra"]);
    assert!(fixture.home.path("smoor.damaged-2.db").exists());
}

#[tokio::test]
async fn an_erasure_that_a_kill_interrupted_is_finished_by_the_next_run() {
    let (fixture, id, _) = with_secret_everywhere().await;
    fixture.store.erase(&[id.into()]).await.unwrap();
    fixture.sync().await;
    assert_eq!(
        (
            fixture.files_with_secret(),
            fixture.store.pending_erasures().await.unwrap()
        ),
        (Vec::new(), Vec::new())
    );
}

#[tokio::test]
async fn a_codex_threads_name_and_its_subagents_text_are_erased_too() {
    let parent = Rollout::new("/shop").turn(SECRET);
    let helper = parent
        .child(serde_json::json!({"parent_thread_id": parent.id()}))
        .turn(SECRET);
    let fixture = Fixture::with_rollouts(&[&parent, &helper]).await;
    let naming = serde_json::json!({"id": parent.id(), "thread_name": SECRET});
    fixture
        .home
        .write(".codex/session_index.jsonl", format!("{naming}\n"));
    fixture.sync().await;
    assert!(!fixture.files_with_secret().is_empty());
    fixture
        .worker()
        .await
        .forget(parent.id().into())
        .await
        .unwrap();
    fixture.home.write(
        ".codex/session_index.jsonl",
        format!("{naming}\n{naming}\n"),
    );
    fixture.sync().await;
    assert_eq!(fixture.files_with_secret(), [""; 0]);
}
