//! The agent home that each session belongs to.

use std::path::PathBuf;

use smoor_core::{AgentId, SessionId};
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, SqliteConnection};

use crate::{FileStamp, Store, StoreError};

/// The agent home that a session belongs to.
#[derive(Debug, Clone, PartialEq)]
pub struct SessionHome {
    pub agent: AgentId,
    pub folder: PathBuf,
    /// The session's outdated transcripts in other agent homes. Each is ignored for as long as its
    /// length and change time stay the same.
    pub left_behind: Vec<(PathBuf, FileStamp)>,
}

/// Whether storing a session's agent home replaces a home that is already stored for that session.
#[derive(Clone, Copy)]
pub(super) enum OnConflict {
    Keep,
    Replace,
}

impl SessionHome {
    pub fn new(agent: AgentId, folder: PathBuf) -> Self {
        Self {
            agent,
            folder,
            left_behind: Vec::new(),
        }
    }
}

impl Store {
    /// Returns the home of every session that has one stored.
    pub async fn homes(&self) -> Result<Vec<(SessionId, SessionHome)>, StoreError> {
        let query = "SELECT json_group_array(json_array(
                         session_id, agent, home,
                         iif(json_valid(left_behind), json(left_behind), json_array())))
                     FROM session_homes";
        let entry = |(id, agent, folder, left_behind)| {
            (
                id,
                SessionHome {
                    agent,
                    folder,
                    left_behind,
                },
            )
        };
        Ok(self
            .json_rows(query)
            .await?
            .into_iter()
            .map(entry)
            .collect())
    }

    /// Returns the scanned files of the sessions that have no stored home, in the order in which
    /// the files were found.
    pub async fn files_without_home(
        &self,
    ) -> Result<Vec<(SessionId, AgentId, PathBuf)>, StoreError> {
        self.json_rows(
            "SELECT json_group_array(json_array(session_id, agent, path) ORDER BY bookmarks.rowid)
             FROM bookmarks JOIN facts USING (session_id)
             WHERE session_id NOT IN (SELECT session_id FROM session_homes)",
        )
        .await
    }

    /// Stores the homes of those sessions that have none yet.
    pub async fn add_homes(&self, homes: &[(SessionId, SessionHome)]) -> Result<(), StoreError> {
        let homes = homes.iter().map(|(id, home)| (id, home)).collect();
        Ok(save(&mut *self.pool.acquire().await?, homes, OnConflict::Keep).await?)
    }
}

pub(super) async fn save(
    db: &mut SqliteConnection,
    homes: Vec<(&SessionId, &SessionHome)>,
    on_conflict: OnConflict,
) -> sqlx::Result<()> {
    // A path that is not UTF-8 cannot be stored. The scan reports such a file to the user.
    let rows: Vec<serde_json::Value> = homes
        .into_iter()
        .filter_map(|(id, home)| {
            serde_json::to_value((id, &home.agent, &home.folder, &home.left_behind)).ok()
        })
        .collect();
    if rows.is_empty() {
        return Ok(());
    }
    let resolution = match on_conflict {
        OnConflict::Keep => "IGNORE",
        OnConflict::Replace => "REPLACE",
    };
    let query = format!(
        "INSERT OR {resolution} INTO session_homes (session_id, agent, home, left_behind)
         SELECT value ->> 0, value ->> 1, value ->> 2, value -> 3 FROM json_each(?)"
    );
    sqlx::query(AssertSqlSafe(query))
        .bind(Json(rows))
        .execute(db)
        .await?;
    Ok(())
}
