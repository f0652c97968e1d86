//! What the user last chose for a new session in each folder.

use std::path::Path;

use smoor_core::catalog::ProjectChoices;

use crate::{Store, StoreError};

type Row = (String, Option<String>, Option<String>, Option<String>, bool);

impl Store {
    /// Returns what the user chose for the latest new session in `folder`, if there was one.
    pub async fn project_choices(
        &self,
        folder: &Path,
    ) -> Result<Option<ProjectChoices>, StoreError> {
        let query = sqlx::query_as(
            "SELECT agent, model, effort, permission_mode, worktree
             FROM project_choices WHERE folder = ?",
        );
        let row: Option<Row> = query
            .bind(folder.to_string_lossy())
            .fetch_optional(&self.pool)
            .await?;
        Ok(row.map(
            |(agent, model, effort, permission_mode, worktree)| ProjectChoices {
                agent: agent.into(),
                model,
                effort,
                permission_mode,
                worktree,
            },
        ))
    }

    pub async fn save_project_choices(
        &self,
        folder: &Path,
        choices: &ProjectChoices,
    ) -> Result<(), StoreError> {
        sqlx::query(
            "INSERT OR REPLACE INTO project_choices
             (folder, agent, model, effort, permission_mode, worktree)
             VALUES (?, ?, ?, ?, ?, ?)",
        )
        .bind(folder.to_string_lossy())
        .bind(choices.agent.as_str())
        .bind(&choices.model)
        .bind(&choices.effort)
        .bind(&choices.permission_mode)
        .bind(choices.worktree)
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
