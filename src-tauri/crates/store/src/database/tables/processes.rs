//! The processes that Smoor's next start must know about, in case this run ends in a crash.

use serde::{Deserialize, Serialize};
use smoor_core::session::Holder;
use smoor_core::{AgentId, SessionId};
use sqlx::types::Json;

use crate::{Store, StoreError};

/// An agent's process that Smoor has started.
#[derive(Debug, Clone, PartialEq)]
pub struct ChildProcess {
    /// The name of the environment variable that marks the agent and its descendants.
    pub marker: String,
    pub session: Option<SessionId>,
    /// The id of the system boot during which the process started. After a reboot, the stored pids
    /// mean nothing.
    pub boot: String,
    /// The agent's own process, once it has been spawned.
    pub process: Option<ProcessId>,
    /// The processes that are stopped with the agent, together with their descendants.
    pub attached: Vec<ProcessId>,
}

/// A pid with its process's start time, which distinguishes the process from a later one with the
/// same pid. The id is stored as JSON, so the field names must stay.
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
    fn from(row: ChildRow) -> Self {
        let process = row.pid.zip(row.started).map(|(pid, started)| ProcessId {
            pid,
            started: started.cast_unsigned(),
        });
        Self {
            marker: row.marker,
            session: row.session_id.map(Into::into),
            boot: row.boot,
            process,
            attached: row.attached.0,
        }
    }
}

/// A process that Smoor did not start, and that had a session open when Smoor last looked.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct ExternalProcess {
    pub session: SessionId,
    pub agent: AgentId,
    pub pid: u32,
    /// The id of the boot in which the process was seen.
    pub boot: String,
}

impl Store {
    /// Returns the processes that Smoor has started and has not yet seen end completely.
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

    /// Returns the external processes that were last stored.
    pub async fn open_elsewhere(&self) -> Result<Vec<ExternalProcess>, StoreError> {
        self.json_rows(
            "SELECT json_group_array(json_array(session_id, agent, pid, boot)) FROM open_elsewhere",
        )
        .await
    }

    /// Replaces the stored external processes with those of `holders` that run on this machine.
    pub async fn save_open_elsewhere(
        &self,
        holders: &[Holder],
        boot: &str,
    ) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        sqlx::query("DELETE FROM open_elsewhere")
            .execute(&mut *transaction)
            .await?;
        for holder in holders.iter().filter(|holder| holder.pid.is_some()) {
            sqlx::query(
                "INSERT INTO open_elsewhere (session_id, agent, pid, boot) VALUES (?, ?, ?, ?)",
            )
            .bind(holder.session.as_str())
            .bind(holder.agent.as_str())
            .bind(holder.pid)
            .bind(boot)
            .execute(&mut *transaction)
            .await?;
        }
        Ok(transaction.commit().await?)
    }
}
