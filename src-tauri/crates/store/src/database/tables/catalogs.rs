//! The models and commands that each agent last offered, for sessions that have no process to ask.

use std::path::Path;

use smoor_core::AgentId;
use smoor_core::catalog::Catalog;
use sqlx::types::Json;

use crate::{Store, StoreError};

impl Store {
    /// Returns the agent's latest models, together with its commands for this folder. If the agent
    /// has not run in this folder, the commands are those of the folder in which it last ran.
    pub async fn catalog(
        &self,
        agent: &AgentId,
        folder: &Path,
    ) -> Result<Option<Catalog>, StoreError> {
        let query = sqlx::query_scalar::<_, String>(
            "SELECT catalog FROM catalogs WHERE agent = ?1
             AND (folder = ?2 OR rowid = (SELECT max(rowid) FROM catalogs WHERE agent = ?1))
             ORDER BY rowid",
        );
        let rows = query
            .bind(agent.as_str())
            .bind(folder.to_string_lossy())
            .fetch_all(&self.pool)
            .await?;
        // A catalog that this version cannot parse is skipped, so the agent is asked again.
        let catalogs = rows
            .iter()
            .filter_map(|row| serde_json::from_str::<Catalog>(row).ok());
        Ok(catalogs.reduce(|of_folder, latest| Catalog {
            models: latest.models,
            ..of_folder
        }))
    }

    /// Stores the models and commands that the agent offers in this folder.
    pub async fn save_catalog(
        &self,
        agent: &AgentId,
        folder: &Path,
        catalog: &Catalog,
    ) -> Result<(), StoreError> {
        let query = sqlx::query(
            "INSERT OR REPLACE INTO catalogs (agent, folder, catalog) VALUES (?, ?, ?)",
        );
        query
            .bind(agent.as_str())
            .bind(folder.to_string_lossy())
            .bind(Json(catalog))
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
