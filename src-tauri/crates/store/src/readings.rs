//! Stores what was read from transcripts, together with how far the reading got.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Value, json};
use smoor_core::session::Facts;
use smoor_core::{AgentId, Response, SessionId};
use sqlx::SqliteConnection;

use crate::{Store, StoreError};

/// Tells whether a file has been touched. `changed` is its ctime in nanoseconds, which a copy that
/// keeps the modification time cannot hide.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub length: u64,
    pub changed: i64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Cursor {
    pub stamp: Stamp,
    pub consumed: u64,
    pub tail_hash: String,
    pub memo: String,
}

/// One pass over the unread part of one file. Storing it twice changes nothing.
#[derive(Debug, Clone, PartialEq)]
pub struct Reading {
    pub path: PathBuf,
    pub agent: AgentId,
    /// `None` if the file could not be read, so that it is tried again.
    pub cursor: Option<Cursor>,
    /// Set for a session's main transcript.
    pub facts: Option<(SessionId, Facts)>,
    pub responses: Vec<Response>,
    pub ends_at: Option<Timestamp>,
}

impl Store {
    pub async fn stamps(&self) -> Result<HashMap<PathBuf, Stamp>, StoreError> {
        let query = sqlx::query_as("SELECT path, length, changed FROM cursors");
        let rows: Vec<(Vec<u8>, u64, i64)> = query.fetch_all(&self.pool).await?;
        let entry = |(path, length, changed)| (OsString::from_vec(path).into(), Stamp { length, changed });
        Ok(rows.into_iter().map(entry).collect())
    }

    pub async fn cursor(&self, path: &Path) -> Result<Option<Cursor>, StoreError> {
        let query = sqlx::query_as("SELECT length, changed, consumed, tail_hash, memo FROM cursors WHERE path = ?");
        let row = query.bind(path.as_os_str().as_bytes()).fetch_optional(&self.pool).await?;
        Ok(row.map(|(length, changed, consumed, tail_hash, memo)| Cursor {
            stamp: Stamp { length, changed },
            consumed,
            tail_hash,
            memo,
        }))
    }

    /// Stores all of the readings or none, and returns the sessions that they may have changed.
    pub async fn save_readings(&self, readings: &[Reading]) -> Result<BTreeSet<SessionId>, StoreError> {
        let mut transaction = self.pool.begin().await?;
        let mut changed = BTreeSet::new();
        for reading in readings {
            if let Some((id, facts)) = &reading.facts {
                save_facts(&mut transaction, id, &reading.agent, facts).await?;
                changed.insert(id.clone());
            }
            if !reading.responses.is_empty() {
                changed.extend(save_responses(&mut transaction, reading).await?);
            }
            if let Some(cursor) = &reading.cursor {
                save_cursor(&mut transaction, &reading.path, cursor).await?;
            }
        }
        transaction.commit().await?;
        Ok(changed)
    }
}

/// A file that has been emptied or damaged does not wipe what was known of its session.
async fn save_facts(db: &mut SqliteConnection, id: &SessionId, agent: &AgentId, facts: &Facts) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO facts (session_id, agent, title, folder, branch, model, last_activity, begun)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET
             title = coalesce(excluded.title, title),
             folder = coalesce(excluded.folder, folder),
             branch = iif(excluded.folder IS NULL, branch, excluded.branch),
             model = coalesce(excluded.model, model),
             last_activity = coalesce(excluded.last_activity, last_activity),
             begun = begun OR excluded.begun",
    )
    .bind(id.as_str())
    .bind(agent.as_str())
    .bind(&facts.title)
    .bind(facts.folder.as_deref().map(Path::to_string_lossy))
    .bind(&facts.branch)
    .bind(&facts.model)
    .bind(facts.last_activity.map(Timestamp::as_millisecond))
    .bind(facts.begun)
    .execute(db)
    .await?;
    Ok(())
}

/// Each counter keeps the largest value seen, since early lines of a response undercount it.
/// Returns the sessions that claim these responses, and those that had them until now.
async fn save_responses(db: &mut SqliteConnection, reading: &Reading) -> sqlx::Result<BTreeSet<SessionId>> {
    let rows = Value::from_iter(reading.responses.iter().map(row)).to_string();
    let owners = "SELECT DISTINCT session_id FROM responses WHERE key IN (SELECT value ->> 0 FROM json_each(?))";
    let owners: Vec<String> = sqlx::query_scalar(owners).bind(&rows).fetch_all(&mut *db).await?;
    sqlx::query(
        "INSERT INTO responses (key, session_id, model, at, input, output, cache_read, cache_write, cache_write_1h,
                                standing, file_ends_at)
         SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4, value ->> 5, value ->> 6,
                value ->> 7, value ->> 8, value ->> 9, ?
         FROM json_each(?) WHERE true
         ON CONFLICT DO UPDATE SET
             at = coalesce(min(at, excluded.at), at, excluded.at),
             input = max(input, excluded.input),
             output = max(output, excluded.output),
             cache_read = max(cache_read, excluded.cache_read),
             cache_write = max(cache_write, excluded.cache_write),
             cache_write_1h = max(cache_write_1h, excluded.cache_write_1h),
             (standing, file_ends_at, session_id) = (
                 SELECT standing, file_ends_at, session_id
                 UNION ALL SELECT excluded.standing, excluded.file_ends_at, excluded.session_id
                 ORDER BY 1, 2, 3 LIMIT 1)",
    )
    .bind(reading.ends_at.map_or(0, Timestamp::as_millisecond))
    .bind(&rows)
    .execute(&mut *db)
    .await?;

    // A subagent's file can outlive its parent's, and its spend still needs a session.
    let mut sessions: BTreeSet<SessionId> = reading.responses.iter().map(|response| response.session.clone()).collect();
    for id in &sessions {
        let query = sqlx::query("INSERT OR IGNORE INTO facts (session_id, agent, begun) VALUES (?, ?, false)");
        query.bind(id.as_str()).bind(reading.agent.as_str()).execute(&mut *db).await?;
    }
    sessions.extend(owners.into_iter().map(SessionId::from));
    Ok(sessions)
}

/// A file's responses go to SQLite as one JSON array: a statement for each is many times slower.
fn row(Response { key, session, model, at, tokens, standing }: &Response) -> Value {
    json!([
        key,
        session,
        model,
        at.map(Timestamp::as_millisecond),
        tokens.input,
        tokens.output,
        tokens.cache_read,
        tokens.cache_write_5m + tokens.cache_write_1h,
        tokens.cache_write_1h,
        *standing as u8,
    ])
}

async fn save_cursor(db: &mut SqliteConnection, path: &Path, cursor: &Cursor) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT OR REPLACE INTO cursors (path, length, changed, consumed, tail_hash, memo) VALUES (?, ?, ?, ?, ?, ?)",
    )
    .bind(path.as_os_str().as_bytes())
    .bind(cursor.stamp.length.cast_signed())
    .bind(cursor.stamp.changed)
    .bind(cursor.consumed.cast_signed())
    .bind(&cursor.tail_hash)
    .bind(&cursor.memo)
    .execute(db)
    .await?;
    Ok(())
}
