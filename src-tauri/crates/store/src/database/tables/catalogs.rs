//! What each agent last offered, so that it can be shown for a session that has no process.

use std::path::Path;

use smoor_core::AgentId;
use smoor_core::catalog::Catalog;
use sqlx::types::Json;

use crate::{Store, StoreError};

impl Store {
    /// The latest models, with the commands of this folder if the agent has run in it.
    pub async fn catalog(
        &self,
        agent: &AgentId,
        folder: &Path,
    ) -> Result<Option<Catalog>, StoreError> {
        let query = sqlx::query_scalar::<_, String>(
            "SELECT catalog FROM catalogs WHERE agent = ?1
             AND (folder = ?2 OR rowid = (SELECT max(rowid) FROM catalogs WHERE agent = ?1)) ORDER BY rowid",
        );
        let rows = query
            .bind(agent.as_str())
            .bind(folder.to_string_lossy())
            .fetch_all(&self.pool)
            .await?;
        // One that this version cannot read is asked for anew.
        let catalogs = rows
            .iter()
            .filter_map(|row| serde_json::from_str::<Catalog>(row).ok());
        Ok(catalogs.reduce(|of_folder, latest| Catalog {
            models: latest.models,
            ..of_folder
        }))
    }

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
