//! Handles the request that starts a new session.

use std::path::{Path, PathBuf};

use smoor_api::{ApiError, NewRequest, Session, TerminalSize};
use smoor_core::board::{Input, NewSession};
use smoor_core::catalog::ProjectChoices;
use smoor_core::session::Interface;
use smoor_core::{Message, Refusal};
use smoor_history::History;
use smoor_store::Store;
use uuid::Uuid;

use super::choices::{ChoiceValidator, Choices};
use super::message::validate_message;
use super::{BoardAccess, Dependencies, Folders, require_known_agent, require_terminals};
use crate::actor::Inbox;
use crate::projects::Projects;
use crate::terminal::Terminals;
use crate::worktrees::{StartOutcome, Worktrees};

pub(super) struct StartHandler {
    board: BoardAccess,
    folders: Folders,
    history: History,
    inbox: Inbox,
    projects: Projects,
    store: Store,
    terminals: Terminals,
    validator: ChoiceValidator,
    worktrees: Worktrees,
}

impl StartHandler {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            board: BoardAccess::new(dependencies),
            folders: Folders::new(dependencies),
            history: dependencies.history.clone(),
            inbox: dependencies.inbox.clone(),
            projects: dependencies.projects.clone(),
            store: dependencies.store.clone(),
            terminals: dependencies.terminals.clone(),
            validator: ChoiceValidator::new(dependencies),
            worktrees: dependencies.worktrees.clone(),
        }
    }

    pub(super) async fn start(&self, request: NewRequest) -> Result<Session, ApiError> {
        require_known_agent(&self.history, &request.agent)?;
        let message = first_message(&request)?;
        // Fails if the agent is not installed.
        let agents = self.history.agents();
        agents.get(&request.agent)?.launcher().program()?;
        let project = self.folders.trusted(&request.cwd, request.trust).await?;
        self.validate_and_save_choices(&request, &project).await?;

        let folder = if request.worktree {
            self.create_worktree(&project, &request.text).await?
        } else {
            project
        };
        // The session's first card then already names the right project.
        self.projects.check([folder.clone()].into()).await;
        let new = NewSession {
            id: Uuid::new_v4().to_string().into(),
            agent: request.agent,
            folder: folder.clone(),
            model: request.model,
            effort: request.effort,
            permission_mode: request.permission_mode,
            ignores_invalid_settings: request.ignore_invalid_settings,
            interface: request.interface,
            terminal_options: Vec::new(),
            message,
            wait: request.wait,
            replies_at_once: false,
        };
        if let Some(traits) = request.traits {
            self.terminals
                .reserve(&new.id, TerminalSize::default(), traits);
        }
        let outcome = self.inbox.ask(|caller| Input::Start { caller, new }).await;
        if request.worktree {
            self.finish_worktree(&folder, &outcome).await;
        }

        let session = outcome?;
        if request.wait {
            return Ok(self.board.with_latest_cost(session).await);
        }
        Ok(session)
    }

    /// Validates the model, effort and permission mode of a new session, and saves them as the
    /// defaults for the project's next new session.
    async fn validate_and_save_choices(
        &self,
        request: &NewRequest,
        project: &Path,
    ) -> Result<(), Refusal> {
        let choices = Choices {
            model: request.model.clone(),
            effort: request.effort.clone(),
            permission_mode: request.permission_mode.clone(),
            skip_checks: request.skip_checks,
        };
        self.validator
            .validate(&request.agent, project, None, &choices)
            .await?;
        let defaults = ProjectChoices {
            agent: request.agent.clone(),
            model: choices.model,
            effort: choices.effort,
            permission_mode: choices.permission_mode,
            worktree: request.worktree,
        };
        let saved = self.store.save_project_choices(project, &defaults).await;
        saved.map_err(|error| Refusal::NotRecorded {
            cause: error.to_string(),
        })
    }

    /// Creates a worktree of `project`, and returns the folder in which the session is to run.
    async fn create_worktree(
        &self,
        project: &Path,
        first_message: &str,
    ) -> Result<PathBuf, ApiError> {
        let folder = self.worktrees.create(project, first_message).await?;
        // The user trusts the repository, and that trust extends to its worktree.
        if let Err(error) = self.folders.trust(&folder).await {
            self.worktrees.roll_back(&folder).await;
            return Err(error);
        }
        Ok(folder)
    }

    /// Keeps a new git worktree if its session started, and removes the worktree again if the start
    /// failed.
    async fn finish_worktree(&self, folder: &Path, outcome: &Result<Session, Refusal>) {
        let start = match outcome {
            Ok(_) => StartOutcome::Started,
            // A board that is quitting cannot say whether the session started. The next engine
            // finds out, and rolls the worktree back if necessary.
            Err(Refusal::Quitting) => return,
            Err(_) => StartOutcome::Failed,
        };
        self.worktrees.finish_start(folder, start).await;
    }
}

/// Returns the first message of a new session. Only a terminal session can start without one.
fn first_message(request: &NewRequest) -> Result<Option<Message>, ApiError> {
    if request.interface == Interface::Terminal {
        require_terminals()?;
        if request.text.trim().is_empty() && request.images.is_empty() {
            return Ok(None);
        }
    }
    validate_message(request.text.clone(), &request.images, request.as_text).map(Some)
}
