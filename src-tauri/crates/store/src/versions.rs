//! What Smoor last saw in each file that was rewritten.

use smoor_core::SessionId;
use sqlx::SqliteConnection;

use crate::{Store, StoreError};

/// The text of a file after it was cut or edited. A vault copy with other text is outdated.
#[derive(Debug, Clone, PartialEq, serde::Deserialize)]
pub struct FileVersion {
    /// The file's name in the vault.
    pub name: String,
    pub session: SessionId,
    pub length: u64,
    /// The BLAKE3 of the text.
    pub hash: String,
    /// The file's change time, in nanoseconds.
    pub changed: i64,
    /// The text is damaged or empty, so an older copy may be the only whole one.
    pub is_damaged: bool,
}

impl Store {
    pub async fn versions(&self) -> Result<Vec<FileVersion>, StoreError> {
        self.table(
            "SELECT json_group_array(json_array(
                 name, session_id, length, hash, changed, json(iif(is_damaged, 'true', 'false'))))
             FROM seen_versions",
        )
        .await
    }
}

pub(crate) async fn save(db: &mut SqliteConnection, version: &FileVersion) -> sqlx::Result<()> {
    let query =
        "INSERT OR REPLACE INTO seen_versions (name, session_id, length, hash, changed, is_damaged)
                 VALUES (?, ?, ?, ?, ?, ?)";
    sqlx::query(query)
        .bind(&version.name)
        .bind(version.session.as_str())
        .bind(version.length.cast_signed())
        .bind(&version.hash)
        .bind(version.changed)
        .bind(version.is_damaged)
        .execute(db)
        .await
        .map(drop)
}
