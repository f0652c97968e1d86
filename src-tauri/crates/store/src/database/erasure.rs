//! Removes the text of forgotten sessions from the database, its write-ahead log and its backups.
//!
//! [`Store::erase`] clears the rows at once. [`Store::scrub`] then rewrites the files, because
//! SQLite leaves deleted text in free pages and in its log. A scrub that was interrupted stays
//! pending. [`Store::erase_old_text`] and [`Store::scrub_old_text`] do the same for text that was
//! edited out of a transcript.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use smoor_core::SessionId;
use smoor_system::files::sync_folder_of;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

use crate::sqlite::{purge_deleted, with_side_files};
use crate::{Store, StoreError};

/// The tables whose rows are deleted when a session is forgotten, each with the column that names
/// the session.
const DELETED_ROWS: &[(&str, &str)] = &[
    ("verdicts", "session_id"),
    ("expected_replies", "session_id"),
    ("seen_versions", "session_id"),
    ("drafts", "key"),
    ("draft_images", "key"),
    ("terminal_drafts", "session_id"),
];

/// The values that are overwritten when a session is forgotten, as table, column and new value. A
/// scan's saved reader state holds the session's title, and without that state a file has to be
/// read from the start.
const OVERWRITTEN: &[(&str, &str, &str)] = &[
    ("facts", "title", "NULL"),
    ("facts", "name", "NULL"),
    ("facts", "branch", "NULL"),
    ("facts", "is_forgotten", "1"),
    ("bookmarks", "memo", "''"),
    ("bookmarks", "consumed", "0"),
];

/// The columns of the `sessions` table that are kept when a session is forgotten. All others are
/// cleared, so that a column which is added later cannot keep text by oversight.
const KEPT_SESSION_COLUMNS: &[&str] = &["id", "provisional_id", "agent", "state", "cause", "at"];

/// The stored values that may still quote text which has since been edited out of a transcript,
/// each as table, column and the value to overwrite it with.
const OLD_TEXT: &[(&str, &str, &str)] =
    &[("bookmarks", "memo", "''"), ("bookmarks", "consumed", "0")];

/// How much of a session is erased.
#[derive(Clone, Copy)]
enum ErasureScope {
    Everything,
    /// Only the text that was taken from the session's transcript is erased.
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

    /// Returns the forgotten sessions whose rows have been cleared, but whose text may remain in
    /// the database's free pages or backups.
    pub async fn pending_erasures(&self) -> Result<Vec<SessionId>, StoreError> {
        self.json_rows("SELECT json_group_array(session_id) FROM pending_erasures")
            .await
    }

    /// Removes every byte of these sessions' text from the database's files and from its backups.
    pub async fn scrub(&self, ids: &[SessionId]) -> Result<(), StoreError> {
        scrub_backups(&self.path, ids, ErasureScope::Everything).await?;
        let mut db = self.pool.acquire().await?;
        clear_rows(&mut db, ids).await?;
        purge_deleted(&mut db, &self.path).await?;
        let query = sqlx::query(
            "DELETE FROM pending_erasures WHERE session_id IN (SELECT value FROM json_each(?))",
        );
        query.bind(Json(ids)).execute(&mut *db).await?;
        Ok(())
    }

    /// Clears stored text that may since have been edited out of these sessions' transcripts: their
    /// provisional titles, and the reader state that scans saved. Their files must then be scanned
    /// from the start.
    pub async fn erase_old_text(&self, ids: &[SessionId]) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin_with("BEGIN IMMEDIATE").await?;
        let mut changes = overwrites(&mut transaction, OLD_TEXT).await?;
        changes.push("UPDATE sessions SET title = NULL WHERE id".to_owned());
        apply(&mut transaction, changes, ids).await?;
        Ok(transaction.commit().await?)
    }

    /// Removes every byte of the text that was edited out of these sessions' transcripts from the
    /// database's files and from its backups.
    pub async fn scrub_old_text(&self, ids: &[SessionId]) -> Result<(), StoreError> {
        scrub_backups(&self.path, ids, ErasureScope::TranscriptText).await?;
        purge_deleted(&mut *self.pool.acquire().await?, &self.path).await
    }
}

/// Clears all text of these sessions. A backup has an older schema, so tables and columns that do
/// not exist are skipped.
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
        if !KEPT_SESSION_COLUMNS.contains(&name.as_str()) {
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

/// Clears the text that a backup took from these sessions' transcripts, and keeps what the user
/// entered in Smoor.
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

/// Returns an unfinished `UPDATE` statement for each `(table, column, value)` whose column exists.
/// The caller appends the condition on `session_id`.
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
    let query = r#"SELECT name, "notnull" AS is_required, dflt_value AS default_value
                   FROM pragma_table_info(?)"#;
    sqlx::query_as(query).bind(table).fetch_all(db).await
}

/// Lists the backups made before migrations, the damaged databases that were set aside, and
/// unfinished files of both kinds.
fn backups_of(database: &Path) -> io::Result<Vec<PathBuf>> {
    let stem = database.file_stem().unwrap_or_default().to_string_lossy();
    let mut backups = Vec::new();
    for entry in fs::read_dir(database.with_file_name("."))? {
        let name = entry?.file_name();
        if let Some(suffix) = name.to_str().and_then(|name| name.strip_prefix(&*stem))
            && [".schema-", ".damaged-", ".new."]
                .iter()
                .any(|kind| suffix.starts_with(kind))
            && [".db", ".part"]
                .iter()
                .any(|extension| suffix.ends_with(extension))
        {
            backups.push(database.with_file_name(name));
        }
    }
    Ok(backups)
}

/// Removes the sessions' text from every backup. A backup that is too damaged to edit is deleted
/// instead, if it mentions any of the sessions.
async fn scrub_backups(
    database: &Path,
    ids: &[SessionId],
    scope: ErasureScope,
) -> Result<(), StoreError> {
    let backups = backups_of(database).map_err(|error| StoreError::not_erased(database, error))?;
    for backup in backups {
        match edit_backup(&backup, ids, scope).await {
            Err(error) if error.is_caused_by_data() => delete_if_mentioning(&backup, ids)
                .map_err(|error| StoreError::not_erased(&backup, error))?,
            outcome => outcome?,
        }
    }
    Ok(())
}

async fn edit_backup(
    backup: &Path,
    ids: &[SessionId],
    scope: ErasureScope,
) -> Result<(), StoreError> {
    let options = SqliteConnectOptions::new().filename(backup);
    let mut db = SqliteConnection::connect_with(&options).await?;
    let cleared = match scope {
        ErasureScope::Everything => clear_rows(&mut db, ids).await,
        ErasureScope::TranscriptText => clear_transcript_text(&mut db, ids).await,
    };
    let outcome = match cleared {
        Ok(()) => purge_deleted(&mut db, backup).await,
        Err(error) => Err(error.into()),
    };
    db.close().await.ok();
    outcome
}

/// Deletes a backup if any of its files contains the id of any of the sessions.
fn delete_if_mentioning(backup: &Path, ids: &[SessionId]) -> io::Result<()> {
    let files = with_side_files(backup);
    let mut is_mentioned = false;
    for file in files.iter().filter(|file| file.exists()) {
        let bytes = fs::read(file)?;
        let text = String::from_utf8_lossy(&bytes);
        is_mentioned |= ids.iter().any(|id| text.contains(id.as_str()));
    }
    if !is_mentioned {
        return Ok(());
    }
    // The side files are deleted first, because they can be found only through the database's name.
    for file in files.iter().rev() {
        match fs::remove_file(file) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    sync_folder_of(backup)
}
