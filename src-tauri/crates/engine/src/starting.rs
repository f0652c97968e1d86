//! A new session, and the choices that can be changed later.

use std::path::{Path, PathBuf};

use smoor_api::{ApiError, NewRequest, Session};
use smoor_core::agent::Choice;
use smoor_core::board::{Action, Input, NewSession};
use smoor_core::catalog::Catalog;
use smoor_core::{AgentId, Refusal};
use uuid::Uuid;

use crate::service::{Service, usage};
use crate::store_failed;
use crate::writing::message;

impl Service {
    pub(crate) async fn start(&self, new: NewRequest) -> Result<Session, ApiError> {
        let NewRequest { agent, cwd, text, images, model, effort, permission_mode, worktree, trust, wait } = new;
        let message = message(text, &images)?;
        self.history.agents().get(&agent)?.program()?;
        let folder = self.trusted_folder(&cwd, trust).await?;
        if let Some(effort) = &effort {
            self.check_choice(&agent, &folder, &Choice::Effort(effort.clone())).await?;
        }
        let folder = if worktree { self.add_worktree(&folder, &message.text).await? } else { folder };
        let id = Uuid::new_v4().to_string().into();
        let new = NewSession { id, agent, folder: folder.clone(), model, effort, permission_mode, message, wait };
        let outcome = self.inbox.ask(|caller| Input::Start { caller, new }).await;
        // After a quit the board cannot say whether the session began, so the next engine looks.
        if worktree && outcome != Err(Refusal::Quitting) {
            self.settle_worktree(&folder, outcome.is_ok()).await;
        }
        Ok(if wait { self.with_latest_cost(outcome?).await } else { outcome? })
    }

    /// None is made unless all are on offer.
    pub(crate) async fn choose(&self, id: &str, choices: Vec<Choice>) -> Result<Session, ApiError> {
        let mut session = self.look(self.resolve(id).await?, |it| Session::from(it)).await?;
        if choices.is_empty() {
            return Err(usage("Nothing is to be changed. Name a model, an effort or a permission mode."));
        }
        for choice in &choices {
            self.check_choice(&session.agent, session.cwd.as_deref().unwrap_or(Path::new("")), choice).await?;
        }
        for choice in choices {
            session = self.act(session.id.as_str(), Action::Choose(choice)).await?;
        }
        Ok(session)
    }

    pub(crate) async fn catalog(&self, agent: &AgentId, cwd: Option<PathBuf>) -> Result<Catalog, ApiError> {
        let folder = cwd.and_then(|cwd| self.absolute(&cwd).ok()?.canonicalize().ok());
        Ok(self.history.catalog(agent, &folder.unwrap_or_default()).await?)
    }

    async fn check_choice(&self, agent: &AgentId, folder: &Path, choice: &Choice) -> Result<(), Refusal> {
        let needs_catalog = !matches!(choice, Choice::Mode(_));
        let catalog = if needs_catalog { self.history.catalog(agent, folder).await? } else { Catalog::default() };
        catalog.offers(choice, &self.history.agents().get(agent)?.info())
    }

    /// A headless agent never asks whether a folder is trusted, so Smoor does, once for each.
    pub(crate) async fn trusted_folder(&self, typed: &Path, trust: bool) -> Result<PathBuf, ApiError> {
        let typed = self.absolute(typed)?;
        let path = typed.canonicalize().ok().filter(|path| path.is_dir());
        let path = path.ok_or(Refusal::FolderMissing { path: Some(typed) })?;
        if path.to_str().is_none() {
            return Err(usage(format!("The path {} is not UTF-8. Rename the folder.", path.display())));
        }
        if trust {
            self.store.trust(&path).await.map_err(store_failed)?;
        } else if !self.store.is_trusted(&path).await.map_err(store_failed)? {
            return Err(Refusal::FolderUntrusted { path }.into());
        }
        Ok(path)
    }
}
