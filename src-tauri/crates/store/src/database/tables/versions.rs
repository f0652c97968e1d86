//! The contents that Smoor last saw in each file that was rewritten.

use smoor_core::SessionId;
use sqlx::SqliteConnection;

use crate::{Store, StoreError};

/// Identifies a file's contents after it was shortened or edited. A vault copy with other contents
/// is outdated.
///
/// A row is parsed from a JSON array, so the order of the fields matters.
#[derive(Debug, Clone, PartialEq, serde::Deserialize)]
pub struct FileVersion {
    /// The file's name in the vault.
    pub name: String,
    pub session: SessionId,
    pub length: u64,
    /// The BLAKE3 hash of the contents.
    pub hash: String,
    /// The file's change time, in nanoseconds since 1970.
    pub changed: i64,
    /// Whether the file's new contents are damaged or empty, in which case an older copy in the
    /// vault may be the only complete one.
    pub is_damaged: bool,
}

impl Store {
    /// Returns the latest known version of every file that was rewritten.
    pub async fn versions(&self) -> Result<Vec<FileVersion>, StoreError> {
        self.json_rows(
            "SELECT json_group_array(json_array(
                 name, session_id, length, hash, changed, json(iif(is_damaged, 'true', 'false'))))
             FROM seen_versions",
        )
        .await
    }
}

pub(super) async fn save(db: &mut SqliteConnection, version: &FileVersion) -> sqlx::Result<()> {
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
        .await?;
    Ok(())
}
