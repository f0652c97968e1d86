//! Lists and stops the processes that have detached from a session's agent.

use std::process;

use smoor_api::{ApiError, DetachedProcess};
use smoor_core::Refusal;
use smoor_core::conversation::headline;
use smoor_system::processes::{self, Process};
use tokio::task::spawn_blocking;

use crate::host::family;
use crate::service::Service;
use crate::store_failed;

impl Service {
    pub(crate) async fn detached(&self, id: &str) -> Result<Vec<DetachedProcess>, ApiError> {
        let describe = |process: &Process| DetachedProcess {
            pid: process.pid,
            command: headline(
                &processes::command_line(process.pid).unwrap_or_else(|| process.name.clone()),
            ),
            descendants: family::descendants(process).len(),
        };
        self.with_detached(id, move |found| found.iter().map(describe).collect())
            .await
    }

    /// Returns those that are left.
    pub(crate) async fn stop_detached(
        &self,
        id: &str,
        pid: u32,
    ) -> Result<Vec<DetachedProcess>, ApiError> {
        let stop = move |found: Vec<Process>| {
            let chosen = found.into_iter().find(|process| process.pid == pid);
            chosen
                .map(|process| family::end_trees(vec![process]))
                .ok_or(Refusal::NotDetached { pid })
        };
        self.with_detached(id, stop).await??;
        self.detached(id).await
    }

    /// Runs `work` on a blocking thread. A tmux server in which Smoor itself was started is left out.
    async fn with_detached<T: Send + 'static>(
        &self,
        id: &str,
        work: impl FnOnce(Vec<Process>) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        let (_, id) = self.identify(id).await?;
        let mut agents = self.store.children().await.map_err(store_failed)?;
        agents.retain(|agent| agent.session.as_ref() == Some(&id));
        let outcome = spawn_blocking(move || {
            let smoor = Vec::from_iter(processes::ancestors(process::id()).chain([process::id()]));
            work(
                agents
                    .iter()
                    .flat_map(family::detached)
                    .filter(|found| !smoor.contains(&found.pid))
                    .collect(),
            )
        });
        Ok(outcome.await.map_err(|_| Refusal::Internal)?)
    }
}
