//! Sets a damaged database aside, and makes a new one of each row that can still be read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use futures_util::StreamExt;
use jiff::Timestamp;
use smoor_system::files::sync_folder_of;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

use crate::{Store, StoreError, with_side_files};

/// The tables that cannot be made again from the agents' files, with what the user knows each as.
const TABLES: &[(&str, &str)] = &[
    (
        "sessions",
        "the states, names and waiting messages of sessions",
    ),
    ("facts", "titles"),
    (
        "usage_pages",
        "the spend of transcripts that are gone and not in the vault",
    ),
    ("pings", "the cost of pings"),
    ("fingerprints", "what shows that a transcript was cut"),
    ("bookmarks", "what shows that a transcript was cut"),
    ("expected_replies", "what shows that a reply was lost"),
    ("seen_versions", "what shows that a transcript was edited"),
    ("session_homes", "the agent homes of sessions"),
    (
        "pending_erasures",
        "which forgotten sessions are still in backups",
    ),
    ("drafts", "drafts"),
    ("draft_images", "drafts"),
    ("trusted_folders", "trusted folders"),
    ("hosted", "which sessions Smoor has run"),
    ("children", "which processes an earlier Smoor left running"),
];

/// What came of it. Its text is for the user.
#[derive(Debug)]
pub struct SalvageReport {
    set_aside: PathBuf,
    sessions: usize,
    incomplete: BTreeSet<&'static str>,
}

impl Store {
    /// Nothing may have it open. Until the last step it stays in its place, so a kill only means starting over.
    pub async fn salvage(path: &Path, now: Timestamp) -> Result<SalvageReport, StoreError> {
        let failed = |error: io::Error| StoreError::Open {
            path: path.into(),
            cause: error.to_string(),
        };
        let fresh = path.with_extension("new.db");
        with_side_files(&fresh).for_each(|file| drop(fs::remove_file(file)));
        let store = Self::open(&fresh).await?;
        let filled = store.fill_from(path).await;
        store.close().await;
        let (sessions, incomplete) = filled?;

        let set_aside =
            path.with_extension(format!("damaged-{}.db", now.strftime("%Y%m%dT%H%M%S%3f")));
        fs::copy(path, &set_aside)
            .and_then(|_| fs::File::open(&set_aside)?.sync_all())
            .map_err(failed)?;
        for (own, aside) in with_side_files(path)
            .zip(with_side_files(&set_aside))
            .skip(1)
            .filter(|it| it.0.exists())
        {
            fs::rename(own, aside).map_err(failed)?;
        }
        // The damaged file's copy must be on the disk before the file itself is replaced.
        sync_folder_of(&set_aside).map_err(failed)?;
        fs::rename(fresh, path)
            .and_then(|()| sync_folder_of(path))
            .map_err(failed)?;
        Ok(SalvageReport {
            set_aside,
            sessions,
            incomplete,
        })
    }

    async fn fill_from(
        &self,
        damaged: &Path,
    ) -> Result<(usize, BTreeSet<&'static str>), StoreError> {
        let options = SqliteConnectOptions::new()
            .filename(damaged)
            .read_only(true);
        let (mut damaged, mut incomplete) = (
            SqliteConnection::connect_with(&options).await.ok(),
            BTreeSet::new(),
        );
        for &(table, meaning) in TABLES {
            let (rows, is_all) = match &mut damaged {
                Some(damaged) => rows_of(damaged, table).await,
                None => (Vec::new(), false),
            };
            let has_kept_all = self.insert_the_readable(&rows).await?;
            incomplete.extend((!(is_all && has_kept_all)).then_some(meaning));
        }
        if let Some(damaged) = damaged {
            damaged.close().await.ok();
        }
        self.rewind_bookmarks().await?;
        Ok((self.records().await?.len(), incomplete))
    }

    /// A row can be sound to SQLite and nonsense to Smoor. Halving finds those. False if there were any.
    async fn insert_the_readable(&self, rows: &[String]) -> Result<bool, StoreError> {
        let run = async |sql: String| {
            sqlx::raw_sql(AssertSqlSafe(sql))
                .execute(&self.pool)
                .await
                .map(drop)
        };
        let (mut parts, mut has_kept_all) = (vec![rows], true);
        while let Some(part) = parts.pop() {
            run("SAVEPOINT part".to_owned()).await?;
            let outcome = match run(part.concat()).await {
                Ok(()) => self.read_all().await,
                Err(error) => Err(error.into()),
            };
            match outcome {
                Ok(()) => run("RELEASE part".to_owned()).await?,
                Err(error) if !error.is_damage() && !error.is_about_a_value() => return Err(error),
                Err(_) => {
                    run("ROLLBACK TO part; RELEASE part".to_owned()).await?;
                    has_kept_all = false;
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first].into_iter().filter(|_| part.len() > 1));
                }
            }
        }
        Ok(has_kept_all)
    }

    /// All that a start reads.
    async fn read_all(&self) -> Result<(), StoreError> {
        self.read_usage(drop).await?;
        futures_util::try_join!(self.homes(), self.versions())?;
        futures_util::try_join!(
            self.records(),
            self.facts(),
            self.pings(),
            self.children(),
            self.hosted()
        )
        .map(drop)
    }
}

/// As statements, read from both ends up to any damage. False if there was some.
async fn rows_of(damaged: &mut SqliteConnection, table: &str) -> (Vec<String>, bool) {
    let columns = sqlx::query_as::<_, (String, bool)>("SELECT name, pk FROM pragma_table_info(?)")
        .bind(table);
    let columns = columns.fetch_all(&mut *damaged).await.unwrap_or_default();
    let Some((key, _)) = columns.iter().find(|(_, is_key)| *is_key) else {
        return (Vec::new(), false);
    };
    let names = Vec::from_iter(columns.iter().map(|(name, _)| name.as_str()));
    let values =
        Vec::from_iter(names.iter().map(|name| format!("quote({name})"))).join(" || ',' || ");
    let mut rows = Vec::new();
    // An index can be the damaged part, so the first way uses none.
    for (way, is_first) in [
        ("NOT INDEXED".to_owned(), true),
        (format!("ORDER BY {key} DESC"), false),
    ] {
        let query = sqlx::query_scalar::<_, Vec<u8>>(AssertSqlSafe(format!(
            "SELECT {values} FROM {table} {way}"
        )));
        let (mut read, mut is_all) = (query.fetch(&mut *damaged), is_first);
        while let Some(row) = read.next().await {
            let Ok(row) = row else {
                is_all = false;
                break;
            };
            let row = String::from_utf8_lossy(&row);
            rows.push(format!(
                "INSERT OR IGNORE INTO {table} ({}) VALUES ({row});",
                names.join(",")
            ));
        }
        if is_all {
            return (rows, true);
        }
    }
    (rows, false)
}

impl fmt::Display for SalvageReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Smoor's database was damaged, and is kept as {}. ",
            self.set_aside.display()
        )?;
        write!(
            f,
            "A new one has the records of {} of its sessions, and all history is read again. ",
            self.sessions
        )?;
        match Vec::from_iter(self.incomplete.iter().copied()).join("; ") {
            lost if lost.is_empty() => write!(f, "Nothing seems to be missing."),
            lost => write!(f, "Part of this may be missing: {lost}."),
        }
    }
}
