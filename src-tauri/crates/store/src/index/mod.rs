//! The search index, in a database of its own.

mod query;
mod snippet;
mod words;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use smoor_core::SessionId;
use sqlx::sqlite::SqliteSynchronous;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

pub use self::query::{SearchMatch, SearchScope};

use crate::cursor::{CursorRow, FileCursor, name_of};
use crate::{StoreError, erasure, private_database, with_side_files};

/// Raise this with any change to the schema or to what is indexed.
const VERSION: i64 = 2;
const PASSAGE_BYTES: usize = 12 << 10;

/// One connection. Searches have their own, so that they never wait for the one that writes.
#[derive(Debug)]
pub struct SearchIndex {
    db: SqliteConnection,
    path: PathBuf,
}

/// The text in the part of a file that had not been indexed.
#[derive(Debug)]
pub struct IndexUpdate {
    pub path: PathBuf,
    pub session: SessionId,
    /// It was read from its start, so this replaces all that the index has of it.
    pub is_whole: bool,
    pub cursor: FileCursor,
    pub passages: Passages,
}

#[derive(Debug, Default)]
pub struct Passages(Vec<Passage>);

#[derive(Debug, Default)]
struct Passage {
    text: String,
    humps: String,
    at: i64,
}

impl Passages {
    /// An entry is never split, so that no phrase in it is.
    pub fn push(&mut self, text: &str, at: Option<Timestamp>) {
        let mut passage = self
            .0
            .pop_if(|last| last.text.len() < PASSAGE_BYTES)
            .unwrap_or_default();
        words::push_spaced(&mut passage.text, text);
        passage.text.push('\n');
        words::push_humps(&mut passage.humps, text);
        passage.at = passage.at.max(at.map_or(0, Timestamp::as_millisecond));
        self.0.push(passage);
    }
}

impl SearchIndex {
    pub async fn open(path: &Path) -> Result<Self, StoreError> {
        let options = private_database(path)?
            .synchronous(SqliteSynchronous::Normal)
            .pragma("journal_size_limit", "4000000");
        let mut db = SqliteConnection::connect_with(&options).await?;
        match sqlx::query_scalar("PRAGMA user_version")
            .fetch_one(&mut db)
            .await?
        {
            VERSION => {}
            0 => {
                let schema = format!(
                    "BEGIN IMMEDIATE; {} PRAGMA user_version = {VERSION}; COMMIT",
                    include_str!("schema.sql")
                );
                sqlx::raw_sql(AssertSqlSafe(schema))
                    .execute(&mut db)
                    .await?;
            }
            // Version 1 indexed messages with their editor's wrapping. Files that still exist are read again.
            1 => {
                let rewind =
                    "BEGIN IMMEDIATE; DELETE FROM cursors; PRAGMA user_version = 2; COMMIT";
                sqlx::raw_sql(rewind).execute(&mut db).await?;
            }
            other => {
                return Err(StoreError::Corrupt(format!(
                    "a search index of version {other}"
                )));
            }
        }
        Ok(Self {
            db,
            path: path.into(),
        })
    }

    /// Whatever is left of it shows when it is next opened.
    pub fn delete(path: &Path) {
        with_side_files(path).for_each(|file| drop(fs::remove_file(file)));
    }

    pub async fn close(self) {
        self.db.close().await.ok();
    }

    pub async fn cursors(&mut self) -> Result<HashMap<OsString, FileCursor>, StoreError> {
        let rows: Vec<CursorRow> = sqlx::query_as("SELECT * FROM cursors")
            .fetch_all(&mut self.db)
            .await?;
        Ok(rows
            .into_iter()
            .map(|row| (OsString::from(&row.path), row.into()))
            .collect())
    }

    /// Removes every byte of these sessions' text from the index's files. The cursors of the sessions'
    /// files stay, so that nothing offers those files again.
    pub async fn forget(&mut self, sessions: &[SessionId]) -> Result<(), StoreError> {
        let mut transaction = self.db.begin_with("BEGIN IMMEDIATE").await?;
        // The sessions whose text is known to be gone. Made here, so that an older index need not be rebuilt for it.
        let query = "CREATE TABLE IF NOT EXISTS scrubbed (session_id TEXT PRIMARY KEY) STRICT";
        sqlx::query(query).execute(&mut *transaction).await?;
        let query = "DELETE FROM passages WHERE session_id IN (SELECT value FROM json_each(?)) RETURNING id";
        let passages = sqlx::query_scalar(query)
            .bind(Json(sessions))
            .fetch_all(&mut *transaction)
            .await?;
        if !passages.is_empty() {
            sqlx::query("DELETE FROM scrubbed")
                .execute(&mut *transaction)
                .await?;
        }
        delete_texts(&mut transaction, passages).await?;
        let query = "SELECT EXISTS (SELECT 1 FROM json_each(?) WHERE value NOT IN (SELECT session_id FROM scrubbed))";
        let needs_scrub: bool = sqlx::query_scalar(query)
            .bind(Json(sessions))
            .fetch_one(&mut *transaction)
            .await?;
        transaction.commit().await?;

        if needs_scrub {
            self.scrub().await?;
            let query =
                sqlx::query("INSERT OR IGNORE INTO scrubbed SELECT value FROM json_each(?)");
            query.bind(Json(sessions)).execute(&mut self.db).await?;
        }
        Ok(())
    }

    /// Removes every byte of these sessions' text, and the cursors of their files, so that those are read again.
    pub async fn rewind(&mut self, sessions: &[SessionId]) -> Result<(), StoreError> {
        let mut transaction = self.db.begin_with("BEGIN IMMEDIATE").await?;
        let query = "DELETE FROM cursors
                     WHERE path IN (SELECT path FROM passages WHERE session_id IN (SELECT value FROM json_each(?)))";
        sqlx::query(query)
            .bind(Json(sessions))
            .execute(&mut *transaction)
            .await?;
        let query = "DELETE FROM passages WHERE session_id IN (SELECT value FROM json_each(?)) RETURNING id";
        let passages = sqlx::query_scalar(query)
            .bind(Json(sessions))
            .fetch_all(&mut *transaction)
            .await?;
        delete_texts(&mut transaction, passages).await?;
        transaction.commit().await?;
        self.scrub().await
    }

    /// Leaves no byte of deleted text in the index's files.
    async fn scrub(&mut self) -> Result<(), StoreError> {
        // FTS5 keeps the words of deleted rows until it merges its segments.
        sqlx::query("INSERT INTO texts (texts) VALUES ('optimize')")
            .execute(&mut self.db)
            .await?;
        erasure::rewrite(&mut self.db, &self.path).await
    }

    /// Stores all of the texts or none.
    pub async fn save(&mut self, texts: &[IndexUpdate]) -> Result<(), StoreError> {
        let mut transaction = self.db.begin_with("BEGIN IMMEDIATE").await?;
        for text in texts {
            save(&mut transaction, text).await?;
        }
        Ok(transaction.commit().await?)
    }
}

async fn save(db: &mut SqliteConnection, text: &IndexUpdate) -> sqlx::Result<()> {
    let (path, FileCursor { stamp, mark }) = (&*name_of(&text.path), text.cursor);
    let mut passages = text.passages.0.iter().peekable();
    if text.is_whole {
        let forget =
            sqlx::query_scalar::<_, i64>("DELETE FROM passages WHERE path = ? RETURNING id")
                .bind(path);
        let passages = forget.fetch_all(&mut *db).await?;
        delete_texts(db, passages).await?;
    } else if let Some(first) = passages.peek()
        && extend_last(db, path, first).await?
    {
        passages.next();
    }
    for passage in passages {
        let query =
            sqlx::query("INSERT INTO passages (path, session_id, at, bytes) VALUES (?, ?, ?, ?)");
        let query = query
            .bind(path)
            .bind(text.session.as_str())
            .bind(passage.at)
            .bind(passage.text.len() as i64);
        let id = query.execute(&mut *db).await?.last_insert_rowid();
        let query = sqlx::query("INSERT INTO texts (rowid, text, humps) VALUES (?, ?, ?)");
        query
            .bind(id)
            .bind(&passage.text)
            .bind(&passage.humps)
            .execute(&mut *db)
            .await?;
    }
    let query = sqlx::query("INSERT OR REPLACE INTO cursors VALUES (?, ?, ?, ?, ?)").bind(path);
    let query = query
        .bind(stamp.length.cast_signed())
        .bind(stamp.changed)
        .bind(mark.offset.cast_signed());
    query.bind(mark.tail_hash).execute(db).await.map(drop)
}

async fn delete_texts(db: &mut SqliteConnection, passages: Vec<i64>) -> sqlx::Result<()> {
    for id in passages {
        sqlx::query("DELETE FROM texts WHERE rowid = ?")
            .bind(id)
            .execute(&mut *db)
            .await?;
    }
    Ok(())
}

/// A live session comes a line at a time. False if the file's last passage is full.
async fn extend_last(db: &mut SqliteConnection, path: &str, more: &Passage) -> sqlx::Result<bool> {
    let query = sqlx::query_scalar::<_, i64>(
        "UPDATE passages SET at = max(at, ?), bytes = bytes + ?
         WHERE id = (SELECT max(id) FROM passages WHERE path = ?) AND bytes < ? RETURNING id",
    );
    let query = query
        .bind(more.at)
        .bind(more.text.len() as i64)
        .bind(path)
        .bind(PASSAGE_BYTES as i64);
    let Some(id) = query.fetch_all(&mut *db).await?.pop() else {
        return Ok(false);
    };
    let query =
        sqlx::query("UPDATE texts SET text = text || ?, humps = humps || ? WHERE rowid = ?");
    query
        .bind(&more.text)
        .bind(&more.humps)
        .bind(id)
        .execute(db)
        .await?;
    Ok(true)
}
