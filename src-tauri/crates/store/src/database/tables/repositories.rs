//! The repository that each session's folder was last found in.

use std::collections::HashMap;
use std::path::PathBuf;

use sqlx::types::Json;

use crate::{Store, StoreError};

impl Store {
    /// Returns the main checkout of each folder that has been found in a repository.
    pub async fn folder_repositories(&self) -> Result<HashMap<PathBuf, PathBuf>, StoreError> {
        let query = sqlx::query_as("SELECT folder, repository FROM folder_repositories");
        let rows: Vec<(String, String)> = query.fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(folder, repository)| (folder.into(), repository.into()))
            .collect())
    }

    /// Records the main checkout of each of these folders, and leaves other folders as they are.
    pub async fn save_folder_repositories(
        &self,
        repositories: &HashMap<PathBuf, PathBuf>,
    ) -> Result<(), StoreError> {
        sqlx::query(
            "INSERT OR REPLACE INTO folder_repositories (folder, repository)
             SELECT key, value FROM json_each(?)",
        )
        .bind(Json(repositories))
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
