//! Smoor's SQLite database. The schema, with the meaning of each table, is in `migrations/`.

mod readings;
mod records;
mod summaries;

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sqlx::SqlitePool;
use sqlx::migrate::MigrateError;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions};

pub use self::readings::{Cursor, Reading, Stamp};
pub use self::summaries::{Known, Usage};

#[derive(Debug, Clone)]
pub struct Store {
    pool: SqlitePool,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("The database {} cannot be opened: {cause}. Check its folder's access and free space. If it is damaged, move it aside.", path.display())]
    Open { path: PathBuf, cause: String },
    #[error("The database {} was written by a newer Smoor, and was left as it is. Upgrade Smoor.", path.display())]
    Newer { path: PathBuf },
    #[error("the database failed: {0}")]
    Query(#[from] sqlx::Error),
    #[error("the database holds a value that Smoor never writes: {0}")]
    Corrupt(String),
}

impl Store {
    /// Opens the database, creating it or bringing its schema up to date.
    pub async fn open(path: &Path) -> Result<Self, StoreError> {
        let failed = |cause: &dyn std::error::Error| StoreError::Open { path: path.into(), cause: cause.to_string() };
        // SQLite would create it readable by all. Its side files take this one's mode.
        OpenOptions::new().create(true).append(true).mode(0o600).open(path).map_err(|error| failed(&error))?;
        let options = SqliteConnectOptions::new().filename(path).journal_mode(SqliteJournalMode::Wal);
        // With one connection, writers queue here and never meet SQLITE_BUSY.
        let pool = SqlitePoolOptions::new().max_connections(1).connect_with(options).await;
        let pool = pool.map_err(|error| failed(&error))?;
        match sqlx::migrate!("../../../migrations").run(&pool).await {
            Ok(()) => Ok(Self { pool }),
            Err(MigrateError::VersionMissing(_)) => Err(StoreError::Newer { path: path.into() }),
            Err(error) => Err(failed(&error)),
        }
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

fn time(milliseconds: i64) -> Result<Timestamp, StoreError> {
    Timestamp::from_millisecond(milliseconds).map_err(|error| StoreError::Corrupt(error.to_string()))
}
