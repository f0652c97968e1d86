//! Removes the text of forgotten sessions from the database, from its log and from its backups.
//!
//! [`Store::erase`] clears the rows at once. [`Store::scrub`] then rewrites the files, because SQLite
//! leaves deleted text in free pages and in its log. A scrub that was interrupted stays pending.
//! [`Store::erase_old_text`] and [`Store::scrub_old_text`] do the same for text that was edited out of a transcript.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use smoor_core::SessionId;
use smoor_system::files::sync_folder_of;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

use crate::{Store, StoreError, with_side_files};

/// The tables whose rows are deleted, each with the column that names the session.
const DELETED_ROWS: &[(&str, &str)] = &[
    ("verdicts", "session_id"),
    ("expected_replies", "session_id"),
    ("seen_versions", "session_id"),
    ("drafts", "key"),
    ("draft_images", "key"),
];

/// The values that are overwritten: table, column and new value. A bookmark's memo holds the title,
/// and without its memo a file has to be read from the start.
const OVERWRITTEN: &[(&str, &str, &str)] = &[
    ("facts", "title", "NULL"),
    ("facts", "name", "NULL"),
    ("facts", "branch", "NULL"),
    ("facts", "is_forgotten", "1"),
    ("bookmarks", "memo", "''"),
    ("bookmarks", "consumed", "0"),
];

/// All other columns of `sessions` are cleared, so a column that is added later cannot keep text.
const KEPT_OF_A_SESSION: &[&str] = &["id", "provisional_id", "agent", "state", "cause", "at"];

/// Like [`OVERWRITTEN`], for the values that may quote a transcript as it was before an edit.
const OLD_TEXT: &[(&str, &str, &str)] =
    &[("bookmarks", "memo", "''"), ("bookmarks", "consumed", "0")];

/// What is erased of a session.
#[derive(Clone, Copy)]
enum Extent {
    Everything,
    /// Only the text that was taken from its transcript.
    TranscriptText,
}

#[derive(sqlx::FromRow)]
struct Column {
    name: String,
    is_required: bool,
    default_value: Option<String>,
}

impl Store {
    /// Marks these sessions as forgotten, and clears their text from every table.
    pub async fn erase(&self, ids: &[SessionId]) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin_with("BEGIN IMMEDIATE").await?;
        clear_rows(&mut transaction, ids).await?;
        let query =
            sqlx::query("INSERT OR IGNORE INTO pending_erasures SELECT value FROM json_each(?)");
        query.bind(Json(ids)).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// The sessions that have been erased, but not yet scrubbed.
    pub async fn pending_erasures(&self) -> Result<Vec<SessionId>, StoreError> {
        self.table("SELECT json_group_array(session_id) FROM pending_erasures")
            .await
    }

    /// Leaves no byte of these sessions' text in the database's files or in its backups.
    pub async fn scrub(&self, ids: &[SessionId]) -> Result<(), StoreError> {
        for backup in backups_of(&self.path).map_err(not_erased(&self.path))? {
            scrub_backup(&backup, ids, Extent::Everything).await?;
        }
        let mut db = self.pool.acquire().await?;
        clear_rows(&mut db, ids).await?;
        rewrite(&mut db, &self.path).await?;
        let query = sqlx::query(
            "DELETE FROM pending_erasures WHERE session_id IN (SELECT value FROM json_each(?))",
        );
        query.bind(Json(ids)).execute(&mut *db).await?;
        Ok(())
    }

    /// Clears the stand-in titles and the memos of these sessions. Their files must then be scanned from the start.
    pub async fn erase_old_text(&self, ids: &[SessionId]) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin_with("BEGIN IMMEDIATE").await?;
        let mut changes = overwrites(&mut transaction, OLD_TEXT).await?;
        changes.push("UPDATE sessions SET title = NULL WHERE id".to_owned());
        apply(&mut transaction, changes, ids).await?;
        Ok(transaction.commit().await?)
    }

    /// Leaves no byte of these sessions' earlier text in the database's files or in its backups.
    pub async fn scrub_old_text(&self, ids: &[SessionId]) -> Result<(), StoreError> {
        for backup in backups_of(&self.path).map_err(not_erased(&self.path))? {
            scrub_backup(&backup, ids, Extent::TranscriptText).await?;
        }
        rewrite(&mut *self.pool.acquire().await?, &self.path).await
    }
}

/// Rebuilds a database from its rows alone, and empties its log.
pub(crate) async fn rewrite(db: &mut SqliteConnection, path: &Path) -> Result<(), StoreError> {
    sqlx::query("VACUUM").execute(&mut *db).await?;
    let is_busy: bool = sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)")
        .fetch_one(db)
        .await?;
    if is_busy {
        let cause = "another program is reading it. Close that program, then try again".to_owned();
        return Err(StoreError::NotErased {
            path: path.into(),
            cause,
        });
    }
    Ok(())
}

/// A backup has an older schema, so this passes over the tables and columns that do not exist.
async fn clear_rows(db: &mut SqliteConnection, ids: &[SessionId]) -> sqlx::Result<()> {
    let mut changes = Vec::new();
    for (table, key) in DELETED_ROWS {
        if !columns_of(db, table).await?.is_empty() {
            changes.push(format!("DELETE FROM {table} WHERE {key}"));
        }
    }
    changes.extend(overwrites(db, OVERWRITTEN).await?);
    for Column {
        name,
        is_required,
        default_value,
    } in columns_of(db, "sessions").await?
    {
        if !KEPT_OF_A_SESSION.contains(&name.as_str()) {
            // The only required column with no default is a list of messages.
            let value =
                default_value
                    .as_deref()
                    .unwrap_or(if is_required { "'[]'" } else { "NULL" });
            changes.push(format!("UPDATE sessions SET {name} = {value} WHERE id"));
        }
    }
    apply(db, changes, ids).await
}

/// Clears what a backup has taken from these sessions' transcripts, and keeps what the user gave them.
async fn clear_transcript_text(db: &mut SqliteConnection, ids: &[SessionId]) -> sqlx::Result<()> {
    let mut changes = overwrites(db, OLD_TEXT).await?;
    changes.extend(overwrites(db, &[("facts", "title", "NULL"), ("facts", "name", "NULL")]).await?);
    for Column { name, .. } in columns_of(db, "sessions").await? {
        if matches!(name.as_str(), "title" | "first_message") {
            changes.push(format!("UPDATE sessions SET {name} = NULL WHERE id"));
        }
    }
    apply(db, changes, ids).await
}

/// The statements that overwrite those of the columns which exist.
async fn overwrites(
    db: &mut SqliteConnection,
    values: &[(&str, &str, &str)],
) -> sqlx::Result<Vec<String>> {
    let mut changes = Vec::new();
    for (table, name, value) in values {
        if columns_of(db, table)
            .await?
            .iter()
            .any(|column| column.name == *name)
        {
            changes.push(format!(
                "UPDATE {table} SET {name} = {value} WHERE session_id"
            ));
        }
    }
    Ok(changes)
}

/// Runs statements for these sessions. Each statement ends with the column that names the session.
async fn apply(
    db: &mut SqliteConnection,
    changes: Vec<String>,
    ids: &[SessionId],
) -> sqlx::Result<()> {
    for change in changes {
        let query = AssertSqlSafe(format!("{change} IN (SELECT value FROM json_each(?))"));
        sqlx::query(query).bind(Json(ids)).execute(&mut *db).await?;
    }
    Ok(())
}

async fn columns_of(db: &mut SqliteConnection, table: &str) -> sqlx::Result<Vec<Column>> {
    let query = r#"SELECT name, "notnull" AS is_required, dflt_value AS default_value FROM pragma_table_info(?)"#;
    sqlx::query_as(query).bind(table).fetch_all(db).await
}

/// The copies made before migrations, the damaged databases that were set aside, and unfinished files of both kinds.
fn backups_of(database: &Path) -> io::Result<Vec<PathBuf>> {
    let stem = database.file_stem().unwrap_or_default().to_string_lossy();
    let mut backups = Vec::new();
    for entry in fs::read_dir(database.with_file_name("."))? {
        let name = entry?.file_name();
        let is_backup = name
            .to_str()
            .and_then(|name| name.strip_prefix(&*stem))
            .is_some_and(|rest| {
                [".schema-", ".damaged-", ".new."]
                    .iter()
                    .any(|kind| rest.starts_with(kind))
                    && [".db", ".part"].iter().any(|ending| rest.ends_with(ending))
            });
        if is_backup {
            backups.push(database.with_file_name(name));
        }
    }
    Ok(backups)
}

/// A backup that is too damaged to be edited is deleted, if it mentions any of the sessions.
async fn scrub_backup(backup: &Path, ids: &[SessionId], extent: Extent) -> Result<(), StoreError> {
    let edit = async {
        let mut db =
            SqliteConnection::connect_with(&SqliteConnectOptions::new().filename(backup)).await?;
        let cleared = match extent {
            Extent::Everything => clear_rows(&mut db, ids).await,
            Extent::TranscriptText => clear_transcript_text(&mut db, ids).await,
        };
        let outcome = match cleared {
            Ok(()) => rewrite(&mut db, backup).await,
            Err(error) => Err(error.into()),
        };
        db.close().await.ok();
        outcome
    };
    match edit.await {
        Err(error) if error.is_damage() || error.is_about_a_value() => {
            delete_if_it_mentions(backup, ids).map_err(not_erased(backup))
        }
        outcome => outcome,
    }
}

fn delete_if_it_mentions(backup: &Path, ids: &[SessionId]) -> io::Result<()> {
    let mut mentions_one = false;
    for file in with_side_files(backup).filter(|file| file.exists()) {
        let bytes = fs::read(file)?;
        let text = String::from_utf8_lossy(&bytes);
        mentions_one |= ids.iter().any(|id| text.contains(id.as_str()));
    }
    if !mentions_one {
        return Ok(());
    }
    // The side files go first, since only the database's own name leads to them.
    for file in Vec::from_iter(with_side_files(backup)).into_iter().rev() {
        match fs::remove_file(file) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    sync_folder_of(backup)
}

fn not_erased(path: &Path) -> impl Fn(io::Error) -> StoreError {
    move |error| StoreError::NotErased {
        path: path.into(),
        cause: error.to_string(),
    }
}
