use std::collections::HashMap;
use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use smoor_core::session::Facts;
use smoor_core::{AgentId, SessionId};
use sqlx::{QueryBuilder, SqliteConnection};

use crate::{ROWS_A_STATEMENT, Store, StoreError, time};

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
}

impl Store {
    pub async fn facts(&self) -> Result<HashMap<SessionId, (AgentId, Facts)>, StoreError> {
        let entry = |row: Row| {
            let Row {
                title,
                name,
                branch,
                model,
                ..
            } = row;
            let (open_turn, begun) = (row.open_turn.map(time).transpose()?, row.begun != 0);
            let (folder, subagent_of) =
                (row.folder.map(Into::into), row.subagent_of.map(Into::into));
            let last_activity = row.last_activity.map(time).transpose()?;
            let is_forgotten = row.is_forgotten != 0;
            let folder_history = serde_json::from_str(&row.folder_history).map_err(|_| {
                StoreError::Corrupt(format!("the folders of session {}", row.session_id))
            })?;
            let facts = Facts {
                title,
                name,
                folder,
                folder_history,
                branch,
                model,
                subagent_of,
                last_activity,
                open_turn,
                turn_failure: None,
                begun,
                is_forgotten,
            };
            Ok((row.session_id.into(), (row.agent.into(), facts)))
        };
        let query = "SELECT json_group_array(json_array(
                         session_id, agent, title, name, folder, branch, model, works_for, last_activity, open_turn, begun,
                         is_forgotten, folder_history))
                     FROM facts";
        self.table(query).await?.into_iter().map(entry).collect()
    }
}

pub(crate) async fn save(
    db: &mut SqliteConnection,
    facts: &HashMap<SessionId, (AgentId, Facts)>,
) -> sqlx::Result<()> {
    for rows in Vec::from_iter(facts).chunks(ROWS_A_STATEMENT) {
        let histories: Result<Vec<String>, _> = rows
            .iter()
            .map(|(_, (_, facts))| serde_json::to_string(&facts.folder_history))
            .collect();
        let histories = histories.map_err(|error| sqlx::Error::Encode(error.into()))?;
        let mut query = QueryBuilder::new(
            "INSERT OR REPLACE INTO facts
             (session_id, agent, title, name, folder, branch, model, works_for, last_activity, open_turn, begun,
              is_forgotten, folder_history) ",
        );
        query.push_values(
            rows.iter().zip(histories),
            |mut row, ((id, (agent, facts)), folder_history)| {
                row.push_bind(id.as_str())
                    .push_bind(agent.as_str())
                    .push_bind(&facts.title)
                    .push_bind(&facts.name);
                row.push_bind(facts.folder.as_deref().map(Path::to_string_lossy))
                    .push_bind(&facts.branch);
                row.push_bind(&facts.model)
                    .push_bind(facts.subagent_of.as_ref().map(SessionId::as_str));
                row.push_bind(facts.last_activity.map(Timestamp::as_millisecond));
                row.push_bind(facts.open_turn.map(Timestamp::as_millisecond))
                    .push_bind(facts.begun);
                row.push_bind(facts.is_forgotten).push_bind(folder_history);
            },
        );
        query.build().execute(&mut *db).await?;
    }
    Ok(())
}
