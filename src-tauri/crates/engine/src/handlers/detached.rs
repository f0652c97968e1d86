//! Handles the requests that list and stop the processes which have detached from a session's
//! agent, such as a tmux server or a `nohup` job.

use std::process;

use smoor_api::{ApiError, DetachedProcess, DetachedRequest, StopDetachedRequest};
use smoor_core::Refusal;
use smoor_core::conversation::headline;
use smoor_store::Store;
use smoor_system::processes::{self, Process};
use tokio::task::spawn_blocking;

use super::{BoardAccess, Dependencies};
use crate::host::process_tree;
use crate::store_failed;

pub(super) struct DetachedHandlers {
    board: BoardAccess,
    store: Store,
}

impl DetachedHandlers {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            board: BoardAccess::new(dependencies),
            store: dependencies.store.clone(),
        }
    }

    pub(super) async fn list(
        &self,
        request: DetachedRequest,
    ) -> Result<Vec<DetachedProcess>, ApiError> {
        self.with_detached(&request.id, |detached| {
            detached.iter().map(describe).collect()
        })
        .await
    }

    /// Stops one process that has detached from a session's agent, such as a `nohup` job, with its
    /// descendants. Returns the session's remaining detached processes.
    pub(super) async fn stop(
        &self,
        request: StopDetachedRequest,
    ) -> Result<Vec<DetachedProcess>, ApiError> {
        let StopDetachedRequest { id, pid } = request;
        let stop = move |detached: Vec<Process>| {
            let Some(process) = detached.into_iter().find(|process| process.pid == pid) else {
                return Err(Refusal::NotDetached { pid });
            };
            process_tree::stop_trees(vec![process]);
            Ok(())
        };
        self.with_detached(&id, stop).await??;
        self.list(DetachedRequest { id }).await
    }

    /// Finds the processes that have detached from a session's agent, such as `nohup` jobs, and
    /// passes them to `work` on a blocking thread.
    async fn with_detached<T: Send + 'static>(
        &self,
        id: &str,
        work: impl FnOnce(Vec<Process>) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        let id = self.board.resolve(id).await?;
        let mut agents = self.store.children().await.map_err(store_failed)?;
        agents.retain(|agent| agent.session.as_ref() == Some(&id));
        let outcome = spawn_blocking(move || {
            // Smoor may itself run in a tmux server that an agent started. Stopping that server
            // would stop Smoor, so Smoor and its ancestors are left out.
            let own_pid = process::id();
            let protected: Vec<u32> = processes::ancestors(own_pid).chain([own_pid]).collect();
            let detached = agents
                .iter()
                .flat_map(process_tree::detached_roots)
                .filter(|process| !protected.contains(&process.pid));
            work(detached.collect())
        });
        Ok(outcome.await.map_err(|_| Refusal::Internal)?)
    }
}

fn describe(process: &Process) -> DetachedProcess {
    let command_line = processes::command_line(process.pid);
    DetachedProcess {
        pid: process.pid,
        command: headline(command_line.as_ref().unwrap_or(&process.name)),
        descendants: process_tree::descendants(process).len(),
    }
}
