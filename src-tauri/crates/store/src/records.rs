//! What Smoor itself has decided or seen: resting sessions, fingerprints and trusted folders.

use std::path::Path;

use smoor_core::session::{Closed, Parked, Record, Rest, State};
use smoor_core::{Fingerprint, SessionId};
use sqlx::FromRow;
use sqlx::types::Json;

use crate::{Store, StoreError, time};

#[derive(FromRow)]
struct Row {
    id: String,
    agent: String,
    title: Option<String>,
    folder: Option<String>,
    permission_mode: Option<String>,
    model: Option<String>,
    unsent: Json<Vec<String>>,
    state: String,
    cause: String,
    at: i64,
}

impl Store {
    pub async fn records(&self) -> Result<Vec<Record>, StoreError> {
        let rows: Vec<Row> = sqlx::query_as("SELECT * FROM sessions").fetch_all(&self.pool).await?;
        rows.into_iter().map(Row::into_record).collect()
    }

    pub async fn save_record(&self, record: &Record) -> Result<(), StoreError> {
        let (state, cause, at) = match record.rest {
            Rest::Parked(Parked { at, cause }) => (State::Parked, cause.to_string(), at),
            Rest::Closed(Closed { at, cause }) => (State::Closed, cause.to_string(), at),
        };
        sqlx::query(
            "INSERT OR REPLACE INTO sessions (id, agent, title, folder, permission_mode, model, unsent, state, cause, at)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )
        .bind(record.id.as_str())
        .bind(record.agent.as_str())
        .bind(&record.title)
        .bind(record.folder.as_deref().map(Path::to_string_lossy))
        .bind(&record.permission_mode)
        .bind(&record.model)
        .bind(Json(&record.unsent))
        .bind(state.to_string())
        .bind(cause)
        .bind(at.as_millisecond())
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn fingerprint(&self, id: &SessionId) -> Result<Option<Fingerprint>, StoreError> {
        let query = sqlx::query_as("SELECT length, hash FROM fingerprints WHERE session_id = ?").bind(id.as_str());
        Ok(query.fetch_optional(&self.pool).await?.map(|(length, hash)| Fingerprint { length, hash }))
    }

    pub async fn save_fingerprint(&self, id: &SessionId, fingerprint: &Fingerprint) -> Result<(), StoreError> {
        sqlx::query("INSERT OR REPLACE INTO fingerprints (session_id, length, hash) VALUES (?, ?, ?)")
            .bind(id.as_str())
            .bind(fingerprint.length.cast_signed())
            .bind(&fingerprint.hash)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn is_trusted(&self, folder: &Path) -> Result<bool, StoreError> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM trusted_folders WHERE path = ?)");
        Ok(query.bind(folder.to_string_lossy()).fetch_one(&self.pool).await?)
    }

    pub async fn trust(&self, folder: &Path) -> Result<(), StoreError> {
        let query = sqlx::query("INSERT OR IGNORE INTO trusted_folders (path) VALUES (?)");
        query.bind(folder.to_string_lossy()).execute(&self.pool).await?;
        Ok(())
    }
}

impl Row {
    fn into_record(self) -> Result<Record, StoreError> {
        let at = time(self.at)?;
        let rest = match self.state.parse() {
            Ok(State::Parked) => self.cause.parse().ok().map(|cause| Rest::parked(at, cause)),
            Ok(State::Closed) => self.cause.parse().ok().map(|cause| Rest::closed(at, cause)),
            Ok(State::Live | State::Idle) | Err(_) => None,
        };
        let unknown = || StoreError::Corrupt(format!("session {} is {} by {}", self.id, self.state, self.cause));
        Ok(Record {
            rest: rest.ok_or_else(unknown)?,
            id: self.id.into(),
            agent: self.agent.into(),
            title: self.title,
            folder: self.folder.map(Into::into),
            permission_mode: self.permission_mode,
            model: self.model,
            unsent: self.unsent.0,
        })
    }
}
