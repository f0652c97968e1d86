//! What the user or Smoor has decided: session records, the sessions that Smoor has hosted, and
//! trusted folders.

use std::path::{Path, PathBuf};

use smoor_core::session::{
    Closed, InactiveState, Parked, Preferences, SessionRecord, State, UnseenResult,
};
use smoor_core::{Message, SessionId};
use sqlx::FromRow;
use sqlx::types::Json;

use super::timestamp;
use crate::{Store, StoreError};

/// A row of `sessions`. The fields have the names of the columns.
#[derive(FromRow)]
struct Row {
    id: String,
    provisional_id: Option<String>,
    agent: String,
    title: Option<String>,
    name: Option<String>,
    is_kept: bool,
    is_new: bool,
    is_blank: bool,
    interface: String,
    terminal_options: Json<Vec<String>>,
    adopts_on_exit: bool,
    queued: Json<Vec<Message>>,
    folder: Option<String>,
    permission_mode: Option<String>,
    former_mode: Option<String>,
    ran_unchecked: bool,
    has_unfinished_turn: bool,
    model: Option<String>,
    has_used_model: bool,
    effort: Option<String>,
    payer: Option<String>,
    unsent: Json<Vec<UnsentMessage>>,
    warm_mode: Option<String>,
    budget: Option<String>,
    spoiled_at: Option<i64>,
    first_message: Option<Json<Message>>,
    allowed_unpriced: Json<Vec<String>>,
    attention: Option<String>,
    attention_at: Option<i64>,
    error: Option<String>,
    state: String,
    cause: String,
    at: i64,
}

/// A message from the user that never reached the model, as stored in the `unsent` column. Version
/// 0.1.0 stored only a message's text.
#[derive(serde::Deserialize)]
#[serde(untagged)]
enum UnsentMessage {
    Text(String),
    Whole(Message),
}

impl From<UnsentMessage> for Message {
    fn from(stored: UnsentMessage) -> Self {
        match stored {
            UnsentMessage::Text(text) => text.into(),
            UnsentMessage::Whole(message) => message,
        }
    }
}

impl Store {
    /// Returns the record of every session that Smoor has acted on.
    pub async fn records(&self) -> Result<Vec<SessionRecord>, StoreError> {
        let rows: Vec<Row> = sqlx::query_as("SELECT * FROM sessions")
            .fetch_all(&self.pool)
            .await?;
        rows.into_iter().map(Row::into_record).collect()
    }

    /// Stores a session's record. Its provisional title, which is shown until a scan finds one in
    /// the transcript, is left out from then on, because it would keep text that is later edited
    /// out of the transcript.
    pub async fn save_record(&self, record: &SessionRecord) -> Result<(), StoreError> {
        let Preferences {
            name,
            is_pinned,
            warm_mode,
            budget,
            allowed_unpriced,
            model,
            effort,
            permission_mode,
            terminal_options,
        } = &record.preferences;
        let (state, cause, at) = match record.inactive_state {
            InactiveState::Parked(Parked { at, cause }) => (State::Parked, cause.to_string(), at),
            InactiveState::Closed(Closed { at, cause }) => (State::Closed, cause.to_string(), at),
        };
        sqlx::query(
            "INSERT OR REPLACE INTO sessions
             (id, provisional_id, agent, title, name, is_kept, is_new, queued, folder,
              permission_mode, model, has_used_model, effort, payer, unsent, warm_mode, budget,
              spoiled_at, first_message, allowed_unpriced, attention, attention_at, error,
              former_mode, ran_unchecked, has_unfinished_turn, is_blank, interface,
              terminal_options, adopts_on_exit, state, cause, at)
             VALUES (?, ?, ?,
                     iif(EXISTS (SELECT 1 FROM facts WHERE session_id = ? AND title IS NOT NULL),
                         NULL, ?),
                     ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
                     ?, ?, ?, ?)",
        )
        .bind(record.id.as_str())
        .bind(record.provisional_id.as_ref().map(SessionId::as_str))
        .bind(record.agent.as_str())
        .bind(record.id.as_str())
        .bind(&record.title)
        .bind(name)
        .bind(*is_pinned)
        .bind(record.is_new)
        .bind(Json(&record.queued))
        .bind(record.folder.as_deref().map(Path::to_string_lossy))
        .bind(permission_mode)
        .bind(model)
        .bind(record.has_used_model)
        .bind(effort)
        .bind(record.payer.map(|payer| payer.to_string()))
        .bind(Json(&record.unsent))
        .bind(warm_mode.map(|mode| mode.to_string()))
        .bind(budget.map(|budget| budget.to_string()))
        .bind(record.cache_invalidated_at.map(|at| at.as_millisecond()))
        .bind(record.first_message.as_ref().map(Json))
        .bind(Json(allowed_unpriced))
        .bind(record.unseen.as_ref().map(|unseen| unseen.kind.to_string()))
        .bind(
            record
                .unseen
                .as_ref()
                .map(|unseen| unseen.at.as_millisecond()),
        )
        .bind(
            record
                .unseen
                .as_ref()
                .and_then(|unseen| unseen.message.as_ref()),
        )
        .bind(&record.former_mode)
        .bind(record.ran_unchecked)
        .bind(record.has_unfinished_turn)
        .bind(record.is_blank)
        .bind(record.interface.to_string())
        .bind(Json(terminal_options))
        .bind(record.adopts_on_exit)
        .bind(state.to_string())
        .bind(cause)
        .bind(at.as_millisecond())
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn remove_record(&self, id: &SessionId) -> Result<(), StoreError> {
        sqlx::query("DELETE FROM sessions WHERE id = ?")
            .bind(id.as_str())
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Returns the names that the user has given to sessions.
    pub async fn names(&self) -> Result<Vec<(SessionId, String)>, StoreError> {
        self.json_rows(
            "SELECT json_group_array(json_array(id, name)) FROM sessions WHERE name IS NOT NULL",
        )
        .await
    }

    /// Returns the sessions that have been started or restored in Smoor.
    pub async fn hosted(&self) -> Result<Vec<SessionId>, StoreError> {
        self.json_rows("SELECT json_group_array(session_id) FROM hosted")
            .await
    }

    /// Records that a session has been started or restored in Smoor.
    pub async fn mark_hosted(&self, id: &SessionId) -> Result<(), StoreError> {
        sqlx::query("INSERT OR IGNORE INTO hosted (session_id) VALUES (?)")
            .bind(id.as_str())
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Whether the user has trusted exactly this folder.
    pub async fn is_trusted(&self, folder: &Path) -> Result<bool, StoreError> {
        let query =
            sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM trusted_folders WHERE path = ?)");
        Ok(query
            .bind(folder.to_string_lossy())
            .fetch_one(&self.pool)
            .await?)
    }

    /// Returns every folder that the user has trusted.
    pub async fn trusted_folders(&self) -> Result<Vec<PathBuf>, StoreError> {
        self.json_rows("SELECT json_group_array(path) FROM trusted_folders")
            .await
    }

    /// Records that the user trusts this folder.
    pub async fn trust(&self, folder: &Path) -> Result<(), StoreError> {
        let query = sqlx::query("INSERT OR IGNORE INTO trusted_folders (path) VALUES (?)");
        query
            .bind(folder.to_string_lossy())
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}

impl Row {
    fn into_record(self) -> Result<SessionRecord, StoreError> {
        let at = timestamp(self.at)?;
        let inactive_state = match self.state.parse() {
            Ok(State::Parked) => self
                .cause
                .parse()
                .ok()
                .map(|cause| InactiveState::parked(at, cause)),
            Ok(State::Closed) => self
                .cause
                .parse()
                .ok()
                .map(|cause| InactiveState::closed(at, cause)),
            Ok(_) | Err(_) => None,
        };
        let unknown = || {
            StoreError::Corrupt(format!(
                "session {} has the state {} with the cause {}",
                self.id, self.state, self.cause
            ))
        };
        let unseen = match self.attention.zip(self.attention_at) {
            Some((kind, at)) => Some(UnseenResult::new(
                kind.parse().map_err(|_| StoreError::corrupt(&kind))?,
                self.error,
                timestamp(at)?,
            )),
            None => None,
        };
        Ok(SessionRecord {
            unseen,
            first_message: self.first_message.map(|message| message.0),
            inactive_state: inactive_state.ok_or_else(unknown)?,
            id: self.id.into(),
            provisional_id: self.provisional_id.map(Into::into),
            agent: self.agent.into(),
            title: self.title,
            preferences: Preferences {
                name: self.name,
                is_pinned: self.is_kept,
                warm_mode: self
                    .warm_mode
                    .map(|mode| mode.parse())
                    .transpose()
                    .map_err(StoreError::corrupt)?,
                budget: self
                    .budget
                    .map(|budget| budget.parse())
                    .transpose()
                    .map_err(StoreError::corrupt)?,
                allowed_unpriced: self.allowed_unpriced.0,
                model: self.model,
                effort: self.effort,
                permission_mode: self.permission_mode,
                terminal_options: self.terminal_options.0,
            },
            is_new: self.is_new,
            is_blank: self.is_blank,
            interface: self.interface.parse().map_err(StoreError::corrupt)?,
            adopts_on_exit: self.adopts_on_exit,
            queued: self.queued.0,
            folder: self.folder.map(Into::into),
            former_mode: self.former_mode,
            ran_unchecked: self.ran_unchecked,
            has_unfinished_turn: self.has_unfinished_turn,
            has_used_model: self.has_used_model,
            payer: self.payer.and_then(|payer| payer.parse().ok()),
            unsent: self.unsent.0.into_iter().map(Message::from).collect(),
            cache_invalidated_at: self.spoiled_at.map(timestamp).transpose()?,
        })
    }
}
