//! The full-text search index, which is an SQLite FTS5 database of its own.
//!
//! Conversations are indexed in *passages* of a few kilobytes. A file's passages are committed
//! together with its cursor, so indexing can continue after a kill. The index holds nothing that
//! cannot be read again from the transcripts.

mod markup;
mod place;
mod query;
mod snippet;
mod words;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use smoor_core::SessionId;
use sqlx::sqlite::SqliteSynchronous;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

pub use self::place::{MatchPlace, fingerprint};
pub use self::query::{SearchMatch, SearchScope};

use crate::StoreError;
use crate::cursor::{CursorRow, FileCursor, path_key};
use crate::sqlite::{delete_database, private_database, purge_deleted};

/// The version of the index. Raise it with any change to the schema or to what is indexed.
const VERSION: i64 = 2;
/// The size at which a *passage*, a run of conversation entries that is indexed as one row, is
/// full.
const PASSAGE_BYTES: usize = 12 << 10;

/// One connection to the search index. Searches use their own connection, so that they never wait
/// for the connection that writes.
#[derive(Debug)]
pub struct SearchIndex {
    db: SqliteConnection,
    path: PathBuf,
}

/// The text of the part of a file that has not been indexed yet.
#[derive(Debug)]
pub struct IndexUpdate {
    pub path: PathBuf,
    pub session: SessionId,
    /// Whether the file was read from its start, in which case this text replaces all that the
    /// index holds for the file.
    pub is_whole: bool,
    pub cursor: FileCursor,
    pub passages: Passages,
}

/// The entries of a conversation, grouped into *passages* of a few kilobytes, each of which is one
/// row of the search index.
#[derive(Debug, Default)]
pub struct Passages(Vec<Passage>);

#[derive(Debug, Default)]
struct Passage {
    text: String,
    /// The passage's camelCase words, split into their parts so that a search finds each part. The
    /// column is named `humps`.
    camel_case_parts: String,
    /// The time of the passage's latest entry, in milliseconds since 1970.
    at: i64,
}

impl Passages {
    /// Adds the text of one entry. An entry is never split between passages, so neither is any
    /// phrase in it.
    pub fn push(&mut self, text: &str, at: Option<Timestamp>) {
        let mut passage = self
            .0
            .pop_if(|last| last.text.len() < PASSAGE_BYTES)
            .unwrap_or_default();
        words::push_tokenizable(&mut passage.text, text);
        passage.text.push('\n');
        words::push_camel_case_parts(&mut passage.camel_case_parts, text);
        passage.at = passage.at.max(at.map_or(0, Timestamp::as_millisecond));
        self.0.push(passage);
    }
}

impl SearchIndex {
    /// Opens the index, or creates it. An index of an unknown version is reported as damaged.
    pub async fn open(path: &Path) -> Result<Self, StoreError> {
        let options = private_database(path)?
            .synchronous(SqliteSynchronous::Normal)
            .pragma("journal_size_limit", "4000000");
        let mut db = SqliteConnection::connect_with(&options).await?;
        let version = sqlx::query_scalar("PRAGMA user_version")
            .fetch_one(&mut db)
            .await?;
        match version {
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
            // Version 1 included the markup that editors wrap around messages. Dropping the cursors
            // makes all files that still exist be indexed again.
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

    /// Deletes the index's files. If a file cannot be deleted, the next [`open`](Self::open)
    /// reports the problem.
    pub fn delete(path: &Path) {
        delete_database(path);
    }

    pub async fn close(self) {
        self.db.close().await.ok();
    }

    /// Finds up to `limit` sessions that contain all the words of `text`.
    ///
    /// First come the sessions that have the words as a phrase, and then those that have the words
    /// anywhere in one passage. The same two groups follow with the last word as a prefix. Last
    /// come the sessions that have the words in different passages. Each group is ordered by BM25.
    pub async fn search(
        &mut self,
        text: &str,
        scope: SearchScope,
        limit: usize,
    ) -> Result<Vec<SearchMatch>, StoreError> {
        Ok(query::search(&mut self.db, text, scope, limit).await?)
    }

    /// Returns how far each file has been indexed, by path.
    pub async fn cursors(&mut self) -> Result<HashMap<OsString, FileCursor>, StoreError> {
        let rows: Vec<CursorRow> = sqlx::query_as("SELECT * FROM cursors")
            .fetch_all(&mut self.db)
            .await?;
        Ok(rows
            .into_iter()
            .map(|row| (OsString::from(&row.path), row.into()))
            .collect())
    }

    /// Removes every byte of these sessions' text from the index's files. The record of how far the
    /// sessions' files were indexed stays, so that those files are not indexed again.
    pub async fn forget(&mut self, sessions: &[SessionId]) -> Result<(), StoreError> {
        let mut transaction = self.db.begin_with("BEGIN IMMEDIATE").await?;
        // This table lists the sessions whose text is known to be gone. It is created here rather
        // than in the schema, so that an older index does not have to be rebuilt.
        let query = "CREATE TABLE IF NOT EXISTS scrubbed (session_id TEXT PRIMARY KEY) STRICT";
        sqlx::query(query).execute(&mut *transaction).await?;
        if delete_sessions(&mut transaction, sessions).await? {
            sqlx::query("DELETE FROM scrubbed")
                .execute(&mut *transaction)
                .await?;
        }
        let query = "SELECT EXISTS (SELECT 1 FROM json_each(?)
                                    WHERE value NOT IN (SELECT session_id FROM scrubbed))";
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

    /// Removes every byte of these sessions' text from the index, and forgets how far their files
    /// were indexed, so that those files are indexed again.
    pub async fn rewind(&mut self, sessions: &[SessionId]) -> Result<(), StoreError> {
        let mut transaction = self.db.begin_with("BEGIN IMMEDIATE").await?;
        let query = "DELETE FROM cursors WHERE path IN (
                         SELECT path FROM passages
                         WHERE session_id IN (SELECT value FROM json_each(?)))";
        sqlx::query(query)
            .bind(Json(sessions))
            .execute(&mut *transaction)
            .await?;
        delete_sessions(&mut transaction, sessions).await?;
        transaction.commit().await?;
        self.scrub().await
    }

    /// Removes every byte of deleted text from the index's files.
    async fn scrub(&mut self) -> Result<(), StoreError> {
        // FTS5 keeps the words of deleted rows until it merges its segments.
        sqlx::query("INSERT INTO texts (texts) VALUES ('optimize')")
            .execute(&mut self.db)
            .await?;
        purge_deleted(&mut self.db, &self.path).await
    }

    /// Adds newly read text of transcripts to the index in one transaction: all of the updates, or
    /// none.
    pub async fn save(&mut self, updates: &[IndexUpdate]) -> Result<(), StoreError> {
        let mut transaction = self.db.begin_with("BEGIN IMMEDIATE").await?;
        for update in updates {
            apply_update(&mut transaction, update).await?;
        }
        Ok(transaction.commit().await?)
    }
}

async fn apply_update(db: &mut SqliteConnection, update: &IndexUpdate) -> sqlx::Result<()> {
    let path = &*path_key(&update.path);
    let mut passages = update.passages.0.as_slice();
    if update.is_whole {
        let old_passages = sqlx::query_scalar("DELETE FROM passages WHERE path = ? RETURNING id")
            .bind(path)
            .fetch_all(&mut *db)
            .await?;
        delete_texts(db, old_passages).await?;
    } else if let [first, rest @ ..] = passages
        && extend_last_passage(db, path, first).await?
    {
        passages = rest;
    }
    for passage in passages {
        insert_passage(db, path, &update.session, passage).await?;
    }
    let FileCursor { stamp, mark } = update.cursor;
    sqlx::query("INSERT OR REPLACE INTO cursors VALUES (?, ?, ?, ?, ?)")
        .bind(path)
        .bind(stamp.length.cast_signed())
        .bind(stamp.changed)
        .bind(mark.offset.cast_signed())
        .bind(mark.tail_hash)
        .execute(db)
        .await?;
    Ok(())
}

async fn insert_passage(
    db: &mut SqliteConnection,
    path: &str,
    session: &SessionId,
    passage: &Passage,
) -> sqlx::Result<()> {
    let id = sqlx::query("INSERT INTO passages (path, session_id, at, bytes) VALUES (?, ?, ?, ?)")
        .bind(path)
        .bind(session.as_str())
        .bind(passage.at)
        .bind(passage.text.len() as i64)
        .execute(&mut *db)
        .await?
        .last_insert_rowid();
    sqlx::query("INSERT INTO texts (rowid, text, humps) VALUES (?, ?, ?)")
        .bind(id)
        .bind(&passage.text)
        .bind(&passage.camel_case_parts)
        .execute(db)
        .await?;
    Ok(())
}

/// Deletes the passages of these sessions. Returns whether there were any.
async fn delete_sessions(db: &mut SqliteConnection, sessions: &[SessionId]) -> sqlx::Result<bool> {
    let query = "DELETE FROM passages WHERE session_id IN (SELECT value FROM json_each(?))
                 RETURNING id";
    let passages = sqlx::query_scalar(query)
        .bind(Json(sessions))
        .fetch_all(&mut *db)
        .await?;
    let had_passages = !passages.is_empty();
    delete_texts(db, passages).await?;
    Ok(had_passages)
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

/// Appends to a file's last passage, because a live session arrives one line at a time. Returns
/// false if that passage is full or does not exist.
async fn extend_last_passage(
    db: &mut SqliteConnection,
    path: &str,
    more: &Passage,
) -> sqlx::Result<bool> {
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
        .bind(&more.camel_case_parts)
        .bind(id)
        .execute(db)
        .await?;
    Ok(true)
}
