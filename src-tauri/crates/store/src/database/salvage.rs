//! Rebuilds a damaged database from the rows that can still be read, and sets the damaged file
//! aside.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use futures_util::StreamExt;
use jiff::Timestamp;
use smoor_system::files::sync_folder_of;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

use crate::sqlite::{delete_database, with_side_files};
use crate::{Store, StoreError};

/// The tables that cannot be rebuilt from the agents' files, each with a description for the user.
const TABLES: &[(&str, &str)] = &[
    (
        "sessions",
        "the states, names and waiting messages of sessions",
    ),
    ("facts", "session titles"),
    (
        "usage_pages",
        "the spend of transcripts that are gone and not in the vault",
    ),
    ("pings", "the cost of keep-warm pings"),
    (
        "fingerprints",
        "the data that detects shortened transcripts",
    ),
    ("bookmarks", "the data that detects shortened transcripts"),
    ("expected_replies", "the data that detects lost replies"),
    ("seen_versions", "the data that detects edited transcripts"),
    ("session_homes", "the agent homes of sessions"),
    (
        "pending_erasures",
        "the list of forgotten sessions that are still in backups",
    ),
    ("drafts", "drafts"),
    ("draft_images", "drafts"),
    ("terminal_drafts", "drafts"),
    ("trusted_folders", "trusted folders"),
    ("folder_repositories", "the projects of deleted folders"),
    ("hosted", "the list of sessions that Smoor has run"),
    ("children", "the list of processes that Smoor left running"),
];

/// The result of rebuilding a damaged database. The text form is a message for the user.
#[derive(Debug)]
pub struct SalvageReport {
    /// Where the damaged database is kept.
    set_aside: PathBuf,
    /// The number of session records that were recovered.
    sessions: usize,
    /// The descriptions of the tables that may have lost rows.
    incomplete: BTreeSet<&'static str>,
}

impl Store {
    /// Replaces the damaged database at `path` with a new one that has all the rows which could be
    /// read. The database must not be open.
    ///
    /// The damaged file stays in place until the last step, so an interrupted rebuild simply starts
    /// over.
    pub async fn salvage(path: &Path, now: Timestamp) -> Result<SalvageReport, StoreError> {
        let replacement = path.with_extension("new.db");
        delete_database(&replacement);
        let store = Self::open(&replacement).await?;
        let filled = store.fill_from(path).await;
        store.close().await;
        let (sessions, incomplete) = filled?;

        let time = now.strftime("%Y%m%dT%H%M%S%3f");
        let set_aside = path.with_extension(format!("damaged-{time}.db"));
        swap_databases(path, &replacement, &set_aside)
            .map_err(|error| StoreError::open(path, error))?;
        Ok(SalvageReport {
            set_aside,
            sessions,
            incomplete,
        })
    }

    /// Copies the readable rows of a damaged database into this one. Returns the number of session
    /// records that were recovered, and the descriptions of the tables that may have lost rows.
    async fn fill_from(
        &self,
        damaged: &Path,
    ) -> Result<(usize, BTreeSet<&'static str>), StoreError> {
        let options = SqliteConnectOptions::new()
            .filename(damaged)
            .read_only(true);
        let mut damaged = SqliteConnection::connect_with(&options).await.ok();
        let mut incomplete = BTreeSet::new();
        for &(table, description) in TABLES {
            let (rows, has_read_all) = match &mut damaged {
                Some(damaged) => dump_rows(damaged, table).await,
                None => (Vec::new(), false),
            };
            let has_kept_all = self.insert_valid_rows(&rows).await?;
            if !(has_read_all && has_kept_all) {
                incomplete.insert(description);
            }
        }
        if let Some(damaged) = damaged {
            damaged.close().await.ok();
        }
        self.rewind_checkpoints().await?;
        Ok((self.records().await?.len(), incomplete))
    }

    /// Runs the `INSERT` statements whose rows Smoor can read back. Returns false if any row was
    /// dropped.
    ///
    /// A row can be valid to SQLite and still make no sense to Smoor. Such rows are found by
    /// bisection.
    async fn insert_valid_rows(&self, rows: &[String]) -> Result<bool, StoreError> {
        let run = async |sql: String| {
            sqlx::raw_sql(AssertSqlSafe(sql))
                .execute(&self.pool)
                .await?;
            Ok::<(), sqlx::Error>(())
        };
        let mut parts = vec![rows];
        let mut has_kept_all = true;
        while let Some(part) = parts.pop() {
            run("SAVEPOINT part".to_owned()).await?;
            let outcome = match run(part.concat()).await {
                Ok(()) => self.read_all().await,
                Err(error) => Err(error.into()),
            };
            match outcome {
                Ok(()) => run("RELEASE part".to_owned()).await?,
                Err(error) if !error.is_caused_by_data() => return Err(error),
                Err(_) => {
                    run("ROLLBACK TO part; RELEASE part".to_owned()).await?;
                    has_kept_all = false;
                    if part.len() > 1 {
                        let (first, second) = part.split_at(part.len() / 2);
                        parts.extend([second, first]);
                    }
                }
            }
        }
        Ok(has_kept_all)
    }

    /// Reads everything that Smoor reads when it starts, to check that all of it parses.
    async fn read_all(&self) -> Result<(), StoreError> {
        self.read_usage(drop).await?;
        futures_util::try_join!(self.homes(), self.versions())?;
        futures_util::try_join!(
            self.records(),
            self.facts(),
            self.pings(),
            self.children(),
            self.hosted()
        )?;
        Ok(())
    }
}

/// Keeps the database at `path` as `set_aside`, and moves `replacement` into its place.
fn swap_databases(path: &Path, replacement: &Path, set_aside: &Path) -> io::Result<()> {
    fs::copy(path, set_aside)?;
    fs::File::open(set_aside)?.sync_all()?;
    let [_, side_files @ ..] = with_side_files(path);
    let [_, destinations @ ..] = with_side_files(set_aside);
    for (side_file, destination) in side_files.iter().zip(destinations) {
        if side_file.exists() {
            fs::rename(side_file, destination)?;
        }
    }
    // The copy of the damaged file must be on the disk before that file is replaced.
    sync_folder_of(set_aside)?;
    fs::rename(replacement, path)?;
    sync_folder_of(path)
}

/// Returns a table's rows as `INSERT` statements, and whether all rows could be read. A damaged
/// table is read from both ends up to the damage.
async fn dump_rows(damaged: &mut SqliteConnection, table: &str) -> (Vec<String>, bool) {
    let columns = sqlx::query_as::<_, (String, bool)>("SELECT name, pk FROM pragma_table_info(?)")
        .bind(table);
    let columns = columns.fetch_all(&mut *damaged).await.unwrap_or_default();
    let Some((key, _)) = columns.iter().find(|(_, is_key)| *is_key) else {
        return (Vec::new(), false);
    };
    let names: Vec<&str> = columns.iter().map(|(name, _)| name.as_str()).collect();
    let literals: Vec<String> = names.iter().map(|name| format!("quote({name})")).collect();
    let select = format!("SELECT {} FROM {table}", literals.join(" || ',' || "));
    let insert = format!("INSERT OR IGNORE INTO {table} ({}) VALUES", names.join(","));

    let mut statements = Vec::new();
    // Appends the rows of a query up to the first error, and returns whether there was no error.
    let mut read_rows = async |query: String| {
        let mut rows = sqlx::query_scalar::<_, Vec<u8>>(AssertSqlSafe(query)).fetch(&mut *damaged);
        while let Some(row) = rows.next().await {
            let Ok(row) = row else { return false };
            statements.push(format!("{insert} ({});", String::from_utf8_lossy(&row)));
        }
        true
    };
    // An index can be the damaged part, so the forward read uses none.
    let has_read_all = read_rows(format!("{select} NOT INDEXED")).await;
    if !has_read_all {
        read_rows(format!("{select} ORDER BY {key} DESC")).await;
    }
    (statements, has_read_all)
}

impl fmt::Display for SalvageReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.sessions == 1 { "" } else { "s" };
        write!(
            f,
            "Smoor's database was damaged, so Smoor has rebuilt it. The records of {} \
             session{plural} were recovered, and all history is being read again. The damaged \
             file is kept as {}. ",
            self.sessions,
            self.set_aside.display(),
        )?;
        if self.incomplete.is_empty() {
            return write!(f, "Nothing seems to be missing.");
        }
        let incomplete: Vec<&str> = self.incomplete.iter().copied().collect();
        write!(
            f,
            "Some of the following may be missing: {}.",
            incomplete.join("; ")
        )
    }
}
