//! Starts a new session.

use std::path::{Path, PathBuf};

use smoor_api::{ApiError, NewRequest, Session};
use smoor_core::Refusal;
use smoor_core::board::{Input, NewSession};
use uuid::Uuid;

use crate::choices::Choices;
use crate::service::{Service, usage};
use crate::store_failed;
use crate::worktrees::StartOutcome;
use crate::writing::message;

impl Service {
    pub(crate) async fn start(&self, new: NewRequest) -> Result<Session, ApiError> {
        let NewRequest {
            agent,
            cwd,
            text,
            images,
            worktree,
            trust,
            wait,
            ..
        } = new;
        let NewRequest {
            model,
            effort,
            permission_mode,
            skip_checks,
            ignore_invalid_settings,
            ..
        } = new;
        let message = message(text, &images)?;
        self.history.agents().get(&agent)?.program()?;
        let folder = self.trusted_folder(&cwd, trust).await?;
        let choices = Choices {
            model,
            effort,
            permission_mode,
            skip_checks,
        };
        self.check_choices(&agent, &folder, None, &choices).await?;
        self.remember_choices(&agent, &folder, &choices, worktree)
            .await?;
        let Choices {
            model,
            effort,
            permission_mode,
            ..
        } = choices;
        let folder = if worktree {
            self.worktrees.create(&folder, &message.text).await?
        } else {
            folder
        };
        // The user trusts the repository, and so its worktree.
        if worktree && let Err(error) = self.store.trust(&folder).await {
            self.worktrees.roll_back(&folder).await;
            return Err(store_failed(error).into());
        }
        let id = Uuid::new_v4().to_string().into();
        let new = NewSession {
            id,
            agent,
            folder: folder.clone(),
            model,
            effort,
            permission_mode,
            ignores_invalid_settings: ignore_invalid_settings,
            message,
            wait,
        };
        let outcome = self.inbox.ask(|caller| Input::Start { caller, new }).await;
        // After a quit the board cannot say whether the session began, so the next engine looks.
        if worktree && outcome != Err(Refusal::Quitting) {
            let start = if outcome.is_ok() {
                StartOutcome::Started
            } else {
                StartOutcome::Failed
            };
            self.worktrees.finish_start(&folder, start).await;
        }
        Ok(if wait {
            self.with_latest_cost(outcome?).await
        } else {
            outcome?
        })
    }

    /// A headless agent never asks whether a folder is trusted, so Smoor does, once for each.
    pub(crate) async fn trusted_folder(
        &self,
        typed: &Path,
        trust: bool,
    ) -> Result<PathBuf, ApiError> {
        let typed = self.absolute(typed)?;
        let path = typed.canonicalize().ok().filter(|path| path.is_dir());
        let path = path.ok_or(Refusal::FolderMissing { path: Some(typed) })?;
        if path.to_str().is_none() {
            return Err(usage(format!(
                "The path {} is not UTF-8. Rename the folder.",
                path.display()
            )));
        }
        if trust {
            self.store.trust(&path).await.map_err(store_failed)?;
        } else if !self.store.is_trusted(&path).await.map_err(store_failed)? {
            return Err(Refusal::FolderUntrusted { path }.into());
        }
        Ok(path)
    }
}
