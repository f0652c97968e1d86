//! The processes that the next start has to know of, should this one not end in good order.

use smoor_core::session::Holder;
use smoor_core::{AgentId, SessionId};

use crate::{Store, StoreError};

#[derive(Debug, Clone, PartialEq, sqlx::FromRow)]
pub struct Child {
    pub marker: String,
    pub boot: String,
    /// These two are known once it has been spawned.
    pub pid: Option<u32>,
    pub started: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, serde::Deserialize)]
pub struct WasOpen {
    pub session: SessionId,
    pub agent: AgentId,
    pub pid: u32,
    pub boot: String,
}

impl Store {
    pub async fn children(&self) -> Result<Vec<Child>, StoreError> {
        Ok(sqlx::query_as("SELECT * FROM children").fetch_all(&self.pool).await?)
    }

    pub async fn save_child(&self, Child { marker, boot, pid, started }: &Child) -> Result<(), StoreError> {
        let query = sqlx::query("INSERT OR REPLACE INTO children (marker, boot, pid, started) VALUES (?, ?, ?, ?)");
        query.bind(marker).bind(boot).bind(pid).bind(started).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn remove_child(&self, child: &Child) -> Result<(), StoreError> {
        sqlx::query("DELETE FROM children WHERE marker = ?").bind(&child.marker).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn open_elsewhere(&self) -> Result<Vec<WasOpen>, StoreError> {
        self.table("SELECT json_group_array(json_array(session_id, agent, pid, boot)) FROM open_elsewhere").await
    }

    pub async fn save_open_elsewhere(&self, holders: &[Holder], boot: &str) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        sqlx::query("DELETE FROM open_elsewhere").execute(&mut *transaction).await?;
        for Holder { session, agent, pid, .. } in holders {
            let query = sqlx::query("INSERT INTO open_elsewhere (session_id, agent, pid, boot) VALUES (?, ?, ?, ?)");
            query.bind(session.as_str()).bind(agent.as_str()).bind(pid).bind(boot).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}
