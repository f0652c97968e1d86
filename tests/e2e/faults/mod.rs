//! Attempts to break the promises: kills, failing disks, damage and races.

mod database;
mod disk;
mod kills;
mod limits;
mod races;

use std::env;
use std::path::Path;

use smoor_api::SpendRow;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Connection, SqliteConnection};

use crate::rig::Rig;

const DATABASE: &str = ".local/share/smoor/smoor.db";
const INDEX: &str = ".local/share/smoor/search.db";

/// Returns a number of repetitions: `usual` in an ordinary run, or the value of `variable` in a
/// thorough one.
fn count_from(variable: &str, usual: u64) -> u64 {
    env::var(variable).map_or(usual, |count| count.parse().unwrap())
}

pub(crate) async fn connect(database: &Path) -> SqliteConnection {
    SqliteConnection::connect_with(&SqliteConnectOptions::new().filename(database))
        .await
        .unwrap()
}

async fn assert_intact(database: &Path) {
    let mut connection = connect(database).await;
    let findings: Vec<String> = sqlx::query_scalar("PRAGMA integrity_check")
        .fetch_all(&mut connection)
        .await
        .unwrap();
    assert_eq!(findings, ["ok"], "{}", database.display());
    connection.close().await.unwrap();
}

impl Rig {
    async fn spend_by_session(&self) -> Vec<SpendRow> {
        self.json(0, &["spend", "--by", "session"]).await
    }

    /// Returns the spend that a new data folder would count from the current transcripts.
    async fn spend_from_fresh_scan(&self) -> Vec<SpendRow> {
        let folder = tempfile::tempdir().unwrap();
        let mut spend = self.home.command(&self.smoorctl);
        let output = spend
            .env("SMOOR_HOME", folder.path())
            .args(["spend", "--by", "session", "--json"])
            .output();
        serde_json::from_slice(&output.await.unwrap().stdout).unwrap()
    }
}
