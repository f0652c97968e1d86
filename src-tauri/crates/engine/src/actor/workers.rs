//! Runs the board's slow effects outside the actor: proofs, writes and agent processes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use smoor_core::agent::{AgentCommand, Launch};
use smoor_core::board::{Generation, Input, ProofRequest, Ticket};
use smoor_core::{Refusal, SessionId};
use smoor_history::{History, ScanWorker};
use smoor_system::tasks::catch_panic;

use super::Inbox;
use super::recorder::Recorder;
use crate::DraftBackups;
use crate::host::{Host, HostDependencies};
use crate::projects::FolderQueue;
use crate::worktrees::Worktrees;

/// Starts the background work that the board asks for, such as proofs and agent processes. Each
/// result comes back to the board as an input.
pub(crate) struct Workers {
    history: History,
    scan_worker: ScanWorker,
    /// The queue of folders whose project is to be found in the background. Only a long-running
    /// engine has this queue; an engine for a single command finds projects on request.
    folder_queue: Option<FolderQueue>,
    host_dependencies: HostDependencies,
    draft_backups: DraftBackups,
    worktrees: Worktrees,
    inbox: Inbox,
    recorder: Recorder,
    hosts: HashMap<Generation, Host>,
}

impl Workers {
    pub(crate) fn new(
        host_dependencies: HostDependencies,
        scan_worker: ScanWorker,
        folder_queue: Option<FolderQueue>,
        draft_backups: DraftBackups,
        worktrees: Worktrees,
    ) -> Self {
        let HostDependencies {
            history,
            store,
            inbox,
            ..
        } = host_dependencies.clone();
        Self {
            recorder: Recorder::spawn(store, history.clone(), inbox.clone()),
            history,
            scan_worker,
            folder_queue,
            host_dependencies,
            draft_backups,
            worktrees,
            inbox,
            hosts: HashMap::new(),
        }
    }

    pub(super) fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    /// Finds the project of a session's folder, and reports `ProjectsChanged` if it has changed.
    pub(super) fn find_project(&self, folder: Option<&Path>) {
        if let (Some(queue), Some(folder)) = (&self.folder_queue, folder) {
            queue.push(folder);
        }
    }

    /// Proves a session, and reports `ProofFinished` even if the proof panics.
    pub(super) fn prove(&self, ticket: Ticket, mut request: ProofRequest) {
        let callers = &self.host_dependencies.callers;
        request.has_own_environment = callers.environment(&request.id).is_some();
        let history = self.history.clone();
        let inbox = self.inbox.clone();
        tokio::spawn(async move {
            let id = request.id.clone();
            let proof = catch_panic(history.prover().prove(request))
                .await
                .unwrap_or(Err(Refusal::Internal));
            inbox.input(Input::ProofFinished { id, ticket, proof });
        });
    }

    /// Removes the environment, the terminal draft and the unused worktree of a discarded session.
    pub(super) fn clean_up(
        &self,
        id: SessionId,
        keeps_draft: bool,
        vacated_folder: Option<PathBuf>,
    ) {
        self.host_dependencies.callers.remove(&id);
        self.recorder.remove_terminal_draft(id, keeps_draft);
        if let Some(folder) = vacated_folder {
            let worktrees = self.worktrees.clone();
            tokio::spawn(async move {
                worktrees.roll_back(&folder).await;
            });
        }
    }

    /// Erases a session's vault copy, title, drafts and search entries, and reports
    /// `EraseFinished`.
    pub(super) fn erase(&self, ticket: Ticket, id: SessionId) {
        self.host_dependencies.callers.remove(&id);
        let scan_worker = self.scan_worker.clone();
        let draft_backups = self.draft_backups.clone();
        let inbox = self.inbox.clone();
        tokio::spawn(async move {
            let erased = scan_worker.forget(id.clone()).await.and_then(|()| {
                let deleted = draft_backups.delete(id.as_str());
                deleted.map_err(|error| error.to_string())
            });
            let outcome = erased.map_err(|cause| Refusal::NotRecorded { cause });
            inbox.input(Input::EraseFinished {
                id,
                ticket,
                outcome,
            });
        });
    }

    /// Starts an agent process, which reports its events and finally `ProcessExited`.
    pub(super) fn launch(&mut self, generation: Generation, launch: Launch) {
        let host = Host::spawn(generation, launch, self.host_dependencies.clone());
        self.hosts.insert(generation, host);
    }

    /// Drops the message on the command line of a terminal whose start the user has called off, so
    /// that a later start does not send it.
    pub(super) fn drop_first_message(&self, id: &SessionId) {
        self.host_dependencies.callers.take_prompt(id);
    }

    /// Sends a command to an agent process, unless that process is stopping or has exited.
    pub(super) fn send_command(&self, generation: Generation, command: AgentCommand) {
        if let Some(host) = self.hosts.get(&generation) {
            host.send(command);
        }
    }

    /// Drops the handle to an agent process, which stops the process if it is still running.
    pub(super) fn drop_host(&mut self, generation: Generation) {
        self.hosts.remove(&generation);
    }

    /// Waits until all queued writes to the store have finished.
    pub(super) async fn finish(self) {
        self.recorder.finish().await;
    }
}
