//! The processes that the next start has to know of, should this one not end in good order.

use smoor_core::session::Holder;
use smoor_core::{AgentId, SessionId};

use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use crate::{Store, StoreError};

/// An agent's process that Smoor has started.
#[derive(Debug, Clone, PartialEq)]
pub struct ChildProcess {
    /// The name of the variable that the agent and its descendants have.
    pub marker: String,
    pub session: Option<SessionId>,
    pub boot: String,
    /// The agent itself, once it has been spawned.
    pub process: Option<ProcessId>,
    /// The processes that end with the agent, together with their own descendants.
    pub attached: Vec<ProcessId>,
}

/// A pid with its process's start time, which tells the process from a later one with that pid.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    pub started: u64,
}

#[derive(sqlx::FromRow)]
struct ChildRow {
    marker: String,
    session_id: Option<String>,
    boot: String,
    pid: Option<u32>,
    started: Option<i64>,
    attached: Json<Vec<ProcessId>>,
}

impl From<ChildRow> for ChildProcess {
    fn from(
        ChildRow {
            marker,
            session_id,
            boot,
            pid,
            started,
            attached,
        }: ChildRow,
    ) -> Self {
        let process = pid.zip(started).map(|(pid, started)| ProcessId {
            pid,
            started: started.cast_unsigned(),
        });
        Self {
            marker,
            session: session_id.map(Into::into),
            boot,
            process,
            attached: attached.0,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct ExternalProcess {
    pub session: SessionId,
    pub agent: AgentId,
    pub pid: u32,
    pub boot: String,
}

impl Store {
    pub async fn children(&self) -> Result<Vec<ChildProcess>, StoreError> {
        let rows: Vec<ChildRow> = sqlx::query_as("SELECT * FROM children")
            .fetch_all(&self.pool)
            .await?;
        Ok(rows.into_iter().map(ChildProcess::from).collect())
    }

    pub async fn save_child(&self, child: &ChildProcess) -> Result<(), StoreError> {
        sqlx::query(
            "INSERT OR REPLACE INTO children (marker, session_id, boot, pid, started, attached)
             VALUES (?, ?, ?, ?, ?, ?)",
        )
        .bind(&child.marker)
        .bind(child.session.as_ref().map(SessionId::as_str))
        .bind(&child.boot)
        .bind(child.process.map(|process| process.pid))
        .bind(child.process.map(|process| process.started.cast_signed()))
        .bind(Json(&child.attached))
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn remove_child(&self, child: &ChildProcess) -> Result<(), StoreError> {
        sqlx::query("DELETE FROM children WHERE marker = ?")
            .bind(&child.marker)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn open_elsewhere(&self) -> Result<Vec<ExternalProcess>, StoreError> {
        self.table(
            "SELECT json_group_array(json_array(session_id, agent, pid, boot)) FROM open_elsewhere",
        )
        .await
    }

    pub async fn save_open_elsewhere(
        &self,
        holders: &[Holder],
        boot: &str,
    ) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        sqlx::query("DELETE FROM open_elsewhere")
            .execute(&mut *transaction)
            .await?;
        for Holder {
            session,
            agent,
            pid,
            ..
        } in holders.iter().filter(|holder| holder.pid.is_some())
        {
            let query = sqlx::query(
                "INSERT INTO open_elsewhere (session_id, agent, pid, boot) VALUES (?, ?, ?, ?)",
            );
            query
                .bind(session.as_str())
                .bind(agent.as_str())
                .bind(pid)
                .bind(boot)
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }
}
