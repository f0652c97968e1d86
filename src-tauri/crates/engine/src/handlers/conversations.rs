//! Handles the requests that read one session's conversation from its transcript.

use std::path::{Path, PathBuf};

use smoor_api::{
    ApiError, FindRequest, Found, LogRequest, Overview, OverviewRequest, Page, PageRequest,
};
use smoor_core::SessionId;
use smoor_core::conversation::Entry;
use smoor_history::History;

use super::{BoardAccess, Dependencies};
use crate::worktrees::Worktrees;

pub(super) struct ConversationHandlers {
    board: BoardAccess,
    history: History,
    worktrees: Worktrees,
}

impl ConversationHandlers {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            board: BoardAccess::new(dependencies),
            history: dependencies.history.clone(),
            worktrees: dependencies.worktrees.clone(),
        }
    }

    pub(super) async fn log(&self, request: LogRequest) -> Result<Vec<Entry>, ApiError> {
        let (agent, id) = self.board.resolve_with_agent(&request.id).await?;
        let conversations = self.history.conversations();
        let excerpt = conversations.excerpt(&agent, &id, usize::MAX).await?;
        Ok(excerpt.entries)
    }

    pub(super) async fn page(&self, request: PageRequest) -> Result<Page, ApiError> {
        let (agent, id) = self.board.resolve_with_agent(&request.id).await?;
        let conversations = self.history.conversations();
        let page = conversations.page(agent, id, request.subagent, request.which);
        Ok(page.await?)
    }

    pub(super) async fn find(&self, request: FindRequest) -> Result<Found, ApiError> {
        let (agent, id) = self.board.resolve_with_agent(&request.id).await?;
        let folder = self.folder_of(&id).await?;
        let found = self
            .history
            .conversations()
            .find(agent, id, &request, folder);
        Ok(found.await?)
    }

    pub(super) async fn overview(&self, request: OverviewRequest) -> Result<Overview, ApiError> {
        let (agent, id) = self.board.resolve_with_agent(&request.id).await?;
        let folder = self.folder_of(&id).await?;
        Ok(Overview {
            worktree: folder.and_then(|folder| self.worktrees.root_of(&folder)),
            old_copies: self.history.old_copies().count(&id).await,
            ..self.history.conversations().overview(agent, id).await
        })
    }

    async fn folder_of(&self, id: &SessionId) -> Result<Option<PathBuf>, ApiError> {
        self.board
            .read(id, |session| session.folder().map(Path::to_owned))
            .await
    }
}
