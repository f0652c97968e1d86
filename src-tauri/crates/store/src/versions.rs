//! What Smoor last saw in each file that was rewritten.

use smoor_core::SessionId;
use sqlx::SqliteConnection;

use crate::{Store, StoreError};

/// The text of a file after it was cut or edited. A vault copy with other text is outdated.
#[derive(Debug, Clone, PartialEq, serde::Deserialize)]
pub struct Version {
    /// The file's name in the vault.
    pub name: String,
    pub session: SessionId,
    pub length: u64,
    /// The BLAKE3 of the text.
    pub hash: String,
    /// The file's change time, in nanoseconds.
    pub changed: i64,
}

impl Store {
    pub async fn versions(&self) -> Result<Vec<Version>, StoreError> {
        self.table("SELECT json_group_array(json_array(name, session_id, length, hash, changed)) FROM seen_versions")
            .await
    }
}

pub(crate) async fn save(db: &mut SqliteConnection, version: &Version) -> sqlx::Result<()> {
    sqlx::query("INSERT OR REPLACE INTO seen_versions (name, session_id, length, hash, changed) VALUES (?, ?, ?, ?, ?)")
        .bind(&version.name)
        .bind(version.session.as_str())
        .bind(version.length.cast_signed())
        .bind(&version.hash)
        .bind(version.changed)
        .execute(db)
        .await
        .map(drop)
}
