//! The facts that scans have read from each session's files, such as its title and folder.

use std::collections::HashMap;
use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use smoor_core::session::Facts;
use smoor_core::{AgentId, SessionId};
use sqlx::{QueryBuilder, SqliteConnection};

use super::{ROWS_PER_INSERT, timestamp};
use crate::{Store, StoreError};

/// A row of `facts`. The row is parsed from a JSON array, so the order of the fields matters and
/// their names do not.
#[derive(Deserialize)]
struct Row {
    session_id: String,
    agent: String,
    title: Option<String>,
    name: Option<String>,
    folder: Option<String>,
    branch: Option<String>,
    model: Option<String>,
    subagent_of: Option<String>,
    last_activity: Option<i64>,
    open_turn: Option<i64>,
    begun: u8,
    is_forgotten: u8,
    folder_history: String,
    answered_at: Option<i64>,
}

impl Store {
    /// Returns every known session's agent, and what scans have read from the session's files, such
    /// as its title and folder.
    pub async fn facts(&self) -> Result<HashMap<SessionId, (AgentId, Facts)>, StoreError> {
        let query = "SELECT json_group_array(json_array(
                         session_id, agent, title, name, folder, branch, model, works_for,
                         last_activity, open_turn, begun, is_forgotten, folder_history,
                         answered_at))
                     FROM facts";
        let rows = self.json_rows(query).await?;
        rows.into_iter().map(Row::into_entry).collect()
    }
}

impl Row {
    fn into_entry(self) -> Result<(SessionId, (AgentId, Facts)), StoreError> {
        let folder_history = serde_json::from_str(&self.folder_history).map_err(|_| {
            StoreError::Corrupt(format!("the folders of session {}", self.session_id))
        })?;
        let facts = Facts {
            title: self.title,
            name: self.name,
            folder: self.folder.map(Into::into),
            folder_history,
            branch: self.branch,
            model: self.model,
            subagent_of: self.subagent_of.map(Into::into),
            last_activity: self.last_activity.map(timestamp).transpose()?,
            open_turn: self.open_turn.map(timestamp).transpose()?,
            answered_at: self.answered_at.map(timestamp).transpose()?,
            turn_failure: None,
            begun: self.begun != 0,
            is_forgotten: self.is_forgotten != 0,
        };
        Ok((self.session_id.into(), (self.agent.into(), facts)))
    }
}

pub(super) async fn save(
    db: &mut SqliteConnection,
    facts: &HashMap<SessionId, (AgentId, Facts)>,
) -> sqlx::Result<()> {
    let entries: Vec<_> = facts.iter().collect();
    for rows in entries.chunks(ROWS_PER_INSERT) {
        let histories: Result<Vec<String>, _> = rows
            .iter()
            .map(|(_, (_, facts))| serde_json::to_string(&facts.folder_history))
            .collect();
        let histories = histories.map_err(|error| sqlx::Error::Encode(error.into()))?;
        let mut query = QueryBuilder::new(
            "INSERT OR REPLACE INTO facts
             (session_id, agent, title, name, folder, branch, model, works_for, last_activity,
              open_turn, begun, is_forgotten, folder_history, answered_at) ",
        );
        query.push_values(
            rows.iter().zip(histories),
            |mut row, ((id, (agent, facts)), folder_history)| {
                row.push_bind(id.as_str())
                    .push_bind(agent.as_str())
                    .push_bind(&facts.title)
                    .push_bind(&facts.name)
                    .push_bind(facts.folder.as_deref().map(Path::to_string_lossy))
                    .push_bind(&facts.branch)
                    .push_bind(&facts.model)
                    .push_bind(facts.subagent_of.as_ref().map(SessionId::as_str))
                    .push_bind(facts.last_activity.map(Timestamp::as_millisecond))
                    .push_bind(facts.open_turn.map(Timestamp::as_millisecond))
                    .push_bind(facts.begun)
                    .push_bind(facts.is_forgotten)
                    .push_bind(folder_history)
                    .push_bind(facts.answered_at.map(Timestamp::as_millisecond));
            },
        );
        query.build().execute(&mut *db).await?;
    }
    Ok(())
}
