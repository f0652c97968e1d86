//! Handles the requests that ask about the engine or its sessions without changing a session. The
//! requests about sessions first read whatever is new on disk.

use std::cmp::Reverse;

use smoor_api::{
    ApiError, CheckRequest, Focus, FocusRequest, ListRequest, Session, ShowRequest, Status, Synced,
};
use smoor_core::board::SessionFilter;
use smoor_core::{Refusal, Verdict};
use smoor_history::{Depth, History, ScanWorker};

use super::board_access::scan;
use super::{BoardAccess, Dependencies, Folders, ProjectScopes, require_known_agent};
use crate::actor::Inbox;
use crate::focus;

pub(super) struct QueryHandlers {
    board: BoardAccess,
    folders: Folders,
    history: History,
    inbox: Inbox,
    projects: ProjectScopes,
    scan_worker: ScanWorker,
}

impl QueryHandlers {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            board: BoardAccess::new(dependencies),
            folders: Folders::new(dependencies),
            history: dependencies.history.clone(),
            inbox: dependencies.inbox.clone(),
            projects: ProjectScopes::new(dependencies),
            scan_worker: dependencies.scan_worker.clone(),
        }
    }

    pub(super) async fn status(&self) -> Result<Status, ApiError> {
        Ok(self.inbox.status().await?)
    }

    pub(super) async fn sync(&self) -> Result<Synced, ApiError> {
        scan(&self.scan_worker, Depth::Vault).await
    }

    pub(super) async fn list(&self, request: ListRequest) -> Result<Vec<Session>, ApiError> {
        if let Some(agent) = &request.agent {
            require_known_agent(&self.history, agent)?;
        }
        self.board.refresh().await?;
        let projects = self
            .projects
            .scope(request.project.as_deref(), false)
            .await?;

        let filter = SessionFilter {
            text: request.text.unwrap_or_default(),
            agent: request.agent,
            ..SessionFilter::default()
        };
        let mut sessions = self.inbox.listed_sessions(filter).await?;
        if let Some(state) = request.state {
            sessions.retain(|session| session.state == state);
        }
        if request.needs_you == Some(true) {
            sessions.retain(|session| session.attention.is_some());
        }
        sessions.retain(|session| projects.includes(session.cwd.as_deref()));
        sessions.sort_by_key(|session| Reverse(session.newest_time()));
        if request.needs_you == Some(true) {
            sessions.sort_by_key(Session::attention_order);
        }
        if let Some(limit) = request.limit {
            sessions.truncate(limit);
        }
        self.board.add_stored_verdicts(&mut sessions).await?;
        Ok(sessions)
    }

    pub(super) async fn show(&self, request: ShowRequest) -> Result<Session, ApiError> {
        let id = self.board.resolve(&request.id).await?;
        self.board.current_session(&id).await
    }

    pub(super) async fn check(&self, request: CheckRequest) -> Result<Verdict, ApiError> {
        let folder = self.folders.optional_absolute(request.cwd.as_deref())?;
        let id = self.board.resolve(&request.id).await?;
        self.board.refresh().await?;
        let (proof_request, is_forgotten) = self
            .board
            .read(&id, |session| {
                (session.proof_request(folder), session.facts().is_forgotten)
            })
            .await?;
        let proof = if is_forgotten {
            Err(Refusal::Forgotten)
        } else {
            self.history.prover().check(proof_request).await
        };
        self.board
            .read(&id, move |session| session.verdict_of(&proof))
            .await
    }

    pub(super) async fn focus(&self, request: FocusRequest) -> Result<Focus, ApiError> {
        let id = self.board.resolve(&request.id).await?;
        self.board.refresh().await?;
        let holder = self
            .board
            .read(&id, |session| session.holder().cloned())
            .await?
            .ok_or(Refusal::NotExternal)?;
        Ok(focus::focus(&self.history, holder).await?)
    }
}
