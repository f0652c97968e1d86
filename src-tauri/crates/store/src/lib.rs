//! What Smoor keeps: the [`Store`], whose schema is in `migrations/`, the search [`SearchIndex`], which
//! can be rebuilt, and the [`Vault`], whose files need neither database.

mod catalogs;
mod cursor;
mod drafts;
mod erasure;
mod facts;
mod homes;
mod index;
mod opening;
mod pings;
mod processes;
mod project_choices;
mod proofs;
mod records;
mod replies;
mod salvage;
mod scans;
mod usage;
mod vault;
mod versions;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use smoor_system::files::private_options;
use sqlx::SqlitePool;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};

pub use self::cursor::{FileCursor, FilePosition, FileStamp};
pub use self::homes::SessionHome;
pub use self::index::{IndexUpdate, Passages, SearchIndex, SearchMatch, SearchScope};
pub use self::processes::{ChildProcess, ExternalProcess, ProcessId};
pub use self::proofs::{FurthestUpdate, ProofBaseline, ProofRecord, StoredVerdict};
pub use self::replies::ExpectedReply;
pub use self::salvage::SalvageReport;
pub use self::scans::{KnownFile, ScanBatch, ScanCheckpoint};
pub use self::vault::{Vault, VaultCopy, VaultLabel};
pub use self::versions::FileVersion;

/// A statement for each row is many times slower.
const ROWS_A_STATEMENT: usize = 500;

#[derive(Debug, Clone)]
pub struct Store {
    pool: SqlitePool,
    path: Arc<Path>,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("The database {} cannot be opened: {cause}. Check its folder's access and free space.", path.display())]
    Open { path: PathBuf, cause: String },
    #[error("The database {} was written by a newer Smoor, and was left as it is. Upgrade Smoor.", path.display())]
    Newer { path: PathBuf },
    #[error("the forgotten text could not be removed from {}: {cause}", path.display())]
    NotErased { path: PathBuf, cause: String },
    #[error("the database failed: {0}")]
    Query(#[from] sqlx::Error),
    #[error("the database holds a value that Smoor never writes: {0}")]
    Corrupt(String),
}

impl Store {
    /// For a query whose one value is a JSON array of rows. That is several times faster than having
    /// sqlx pass each row between threads, and every command that only reads pays for it.
    async fn table<T: DeserializeOwned>(&self, query: &'static str) -> Result<Vec<T>, StoreError> {
        let json: String = sqlx::query_scalar(query).fetch_one(&self.pool).await?;
        serde_json::from_str(&json).map_err(|error| StoreError::Corrupt(error.to_string()))
    }

    /// What SQLite finds wrong with the file, if anything.
    pub async fn integrity_problem(&self) -> Result<Option<String>, StoreError> {
        let finding: String = sqlx::query_scalar("PRAGMA quick_check(1)")
            .fetch_one(&self.pool)
            .await?;
        Ok(Some(finding).filter(|finding| finding != "ok"))
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

impl StoreError {
    /// The file itself is wrong, so trying again will not help.
    pub fn is_damage(&self) -> bool {
        const CORRUPT: i32 = 11;
        const NOT_A_DATABASE: i32 = 26;
        matches!(
            self,
            Self::Corrupt(_) | Self::Query(sqlx::Error::ColumnDecode { .. })
        ) || matches!(self.code(), Some(CORRUPT | NOT_A_DATABASE))
    }

    /// And not about the disk.
    fn is_about_a_value(&self) -> bool {
        const BAD_STATEMENT: i32 = 1;
        const CONSTRAINT: i32 = 19;
        const MISMATCH: i32 = 20;
        matches!(self.code(), Some(BAD_STATEMENT | CONSTRAINT | MISMATCH))
    }

    /// SQLite's primary one.
    fn code(&self) -> Option<i32> {
        let Self::Query(error) = self else {
            return None;
        };
        Some(error.as_database_error()?.code()?.parse::<i32>().ok()? & 0xff)
    }
}

/// A database, and then the two files that SQLite may keep beside it.
fn with_side_files(path: &Path) -> impl Iterator<Item = PathBuf> {
    ["", "-wal", "-shm"]
        .into_iter()
        .map(|ending| OsString::from_iter([path.as_os_str(), ending.as_ref()]).into())
}

/// SQLite would create it readable by all. Its side files take this one's mode.
fn private_database(path: &Path) -> Result<SqliteConnectOptions, StoreError> {
    // One that exists is left alone: closing it here would drop this process's locks on it.
    match private_options().create_new(true).write(true).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(StoreError::Open {
            path: path.into(),
            cause: error.to_string(),
        }),
        _ => Ok(SqliteConnectOptions::new()
            .filename(path)
            .journal_mode(SqliteJournalMode::Wal)),
    }
}

fn time(milliseconds: i64) -> Result<Timestamp, StoreError> {
    Timestamp::from_millisecond(milliseconds)
        .map_err(|error| StoreError::Corrupt(error.to_string()))
}
