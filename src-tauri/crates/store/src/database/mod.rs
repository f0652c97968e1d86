//! Opens the database, and brings its schema up to date.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use smoor_system::files::{private_options, sync_folder_of};
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::sqlite::SqlitePoolOptions;

use crate::{Store, StoreError, private_database};

static MIGRATIONS: Migrator = sqlx::migrate!("../../../migrations");
/// Only another program can have it locked, and every request waits meanwhile.
const WAIT_FOR_A_LOCK: Duration = Duration::from_secs(2);

impl Store {
    /// It is made if there is none. One of an older schema is first copied to `smoor.schema-N.db`.
    pub async fn open(path: &Path) -> Result<Self, StoreError> {
        // With one connection, writers queue here and never lock each other out.
        let pool = SqlitePoolOptions::new()
            .max_connections(1)
            .test_before_acquire(false);
        let pool = pool.connect_lazy_with(private_database(path)?.busy_timeout(WAIT_FOR_A_LOCK));
        let store = Self {
            pool,
            path: path.into(),
        };
        let Err(error) = store.migrate(path).await else {
            return Ok(store);
        };
        store.close().await;
        let is_damage = error.is_damage();
        Err(match error {
            StoreError::Query(cause) if !is_damage => StoreError::Open {
                path: path.into(),
                cause: cause.to_string(),
            },
            error => error,
        })
    }

    async fn migrate(&self, path: &Path) -> Result<(), StoreError> {
        let (found, latest) = (
            self.schema().await?,
            MIGRATIONS.iter().map(|it| it.version).max(),
        );
        if found > latest {
            return Err(StoreError::Newer { path: path.into() });
        }
        if let Some(older) = found.filter(|_| found < latest) {
            self.copy_to(&path.with_extension(format!("schema-{older}.db")))
                .await?;
        }
        MIGRATIONS
            .run(&self.pool)
            .await
            .map_err(|error| match error {
                MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => {
                    error.into()
                }
                // A released migration never changes, so the record of it must have.
                error => StoreError::Corrupt(error.to_string()),
            })
    }

    async fn schema(&self) -> Result<Option<i64>, StoreError> {
        let has_one = "SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = '_sqlx_migrations')";
        if !sqlx::query_scalar::<_, bool>(has_one)
            .fetch_one(&self.pool)
            .await?
        {
            return Ok(None);
        }
        Ok(
            sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations")
                .fetch_one(&self.pool)
                .await?,
        )
    }

    /// The copy has its name only once it is whole.
    async fn copy_to(&self, copy: &Path) -> Result<(), StoreError> {
        let part = copy.with_extension("part");
        let failed = |error: io::Error| StoreError::Open {
            path: copy.into(),
            cause: error.to_string(),
        };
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
        file.sync_all()
            .and_then(|()| fs::rename(&part, copy))
            .and_then(|()| sync_folder_of(copy))
            .map_err(failed)
    }
}
