//! The main database: how it is opened and migrated.
//!
//! The queries are in [`tables`], with one file for each subject. [`erasure`] and [`salvage`] work
//! on the database as a whole.

mod erasure;
pub(crate) mod salvage;
pub(crate) mod tables;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use serde::de::DeserializeOwned;
use smoor_system::files::{private_options, sync_folder_of};
use sqlx::SqlitePool;
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::sqlite::SqlitePoolOptions;

use crate::StoreError;
use crate::sqlite::private_database;

static MIGRATIONS: Migrator = sqlx::migrate!("../../../migrations");
/// How long to wait for another program's lock on the database. The wait is short, because every
/// request waits too.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

/// A handle to the main database. The handle has no state of its own, and clones share one
/// connection.
#[derive(Debug, Clone)]
pub struct Store {
    pool: SqlitePool,
    path: Arc<Path>,
}

impl Store {
    /// Opens the database, or creates it. A database with an older schema is first backed up as
    /// `smoor.schema-N.db`, and then migrated.
    pub async fn open(path: &Path) -> Result<Self, StoreError> {
        // With a single connection, writers queue in the pool and never lock each other out.
        let pool = SqlitePoolOptions::new()
            .max_connections(1)
            .test_before_acquire(false)
            .connect_lazy_with(private_database(path)?.busy_timeout(BUSY_TIMEOUT));
        let store = Self {
            pool,
            path: path.into(),
        };
        let Err(error) = store.migrate().await else {
            return Ok(store);
        };
        store.close().await;
        match &error {
            StoreError::Query(cause) if !error.is_damage() => Err(StoreError::open(path, cause)),
            _ => Err(error),
        }
    }

    /// Runs SQLite's quick integrity check, and returns the first problem that it finds, if any.
    pub async fn integrity_problem(&self) -> Result<Option<String>, StoreError> {
        let finding: String = sqlx::query_scalar("PRAGMA quick_check(1)")
            .fetch_one(&self.pool)
            .await?;
        Ok((finding != "ok").then_some(finding))
    }

    /// Waits for running queries, and closes the database for all clones of this handle.
    pub async fn close(&self) {
        self.pool.close().await;
    }

    /// Runs a query whose single value is a JSON array of rows, and parses those rows.
    ///
    /// This is several times faster than having sqlx pass each row between threads, which matters
    /// because every read-only command loads entire tables when it starts.
    async fn json_rows<T: DeserializeOwned>(
        &self,
        query: &'static str,
    ) -> Result<Vec<T>, StoreError> {
        let json: String = sqlx::query_scalar(query).fetch_one(&self.pool).await?;
        serde_json::from_str(&json).map_err(StoreError::corrupt)
    }

    async fn migrate(&self) -> Result<(), StoreError> {
        let found = self.schema_version().await?;
        let latest = MIGRATIONS.iter().map(|migration| migration.version).max();
        if found > latest {
            let path = self.path.to_path_buf();
            return Err(StoreError::Newer { path });
        }
        if let Some(version) = found
            && found < latest
        {
            let backup = self.path.with_extension(format!("schema-{version}.db"));
            self.back_up_to(&backup).await?;
        }
        match MIGRATIONS.run(&self.pool).await {
            Ok(()) => Ok(()),
            Err(MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _)) => {
                Err(error.into())
            }
            // A released migration never changes, so a mismatch means that its record is damaged.
            Err(error) => Err(StoreError::corrupt(error)),
        }
    }

    /// Returns the number of the last migration that was applied, or `None` for a new database.
    async fn schema_version(&self) -> Result<Option<i64>, StoreError> {
        let query = "SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = '_sqlx_migrations')";
        let was_migrated: bool = sqlx::query_scalar(query).fetch_one(&self.pool).await?;
        if !was_migrated {
            return Ok(None);
        }
        let query = "SELECT max(version) FROM _sqlx_migrations";
        Ok(sqlx::query_scalar(query).fetch_one(&self.pool).await?)
    }

    /// Copies the database. The copy gets its final name only once it is complete and on the disk.
    async fn back_up_to(&self, backup: &Path) -> Result<(), StoreError> {
        let part = backup.with_extension("part");
        let failed = |error: io::Error| StoreError::open(backup, error);
        let file = private_options()
            .create(true)
            .write(true)
            .truncate(true)
            .open(&part)
            .map_err(failed)?;
        sqlx::query("VACUUM INTO ?")
            .bind(part.to_string_lossy())
            .execute(&self.pool)
            .await?;
        file.sync_all().map_err(failed)?;
        fs::rename(&part, backup).map_err(failed)?;
        sync_folder_of(backup).map_err(failed)
    }
}
