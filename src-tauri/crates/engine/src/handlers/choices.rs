//! A session's model, effort and permission mode: what is on offer, checking a choice, and changing it.

use smoor_core::session::Preference;
use std::path::{Path, PathBuf};

use smoor_api::{ApiError, Session};
use smoor_core::agent::{Choice, PermissionMode};
use smoor_core::board::Action;
use smoor_core::catalog::{Catalog, ProjectChoices};
use smoor_core::{AgentId, Refusal};

use crate::service::{Service, usage};
use crate::store_failed;

/// What a request names. Whatever it leaves out stays as it is.
pub(crate) struct Choices {
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    /// The user has confirmed a mode that has no checks.
    pub skip_checks: bool,
}

impl Choices {
    fn each(&self) -> Vec<Choice> {
        let (model, effort, mode) = (
            self.model.clone(),
            self.effort.clone(),
            self.permission_mode.clone(),
        );
        [
            model.map(Choice::Model),
            effort.map(Choice::Effort),
            mode.map(Choice::Mode),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

impl Service {
    /// Nothing is changed unless all the choices are on offer.
    pub(crate) async fn choose(&self, id: &str, choices: &Choices) -> Result<Session, ApiError> {
        let mut session = self
            .look(self.resolve(id).await?, |session| Session::from(session))
            .await?;
        let mut changes = choices.each();
        if changes.is_empty() {
            return Err(usage(
                "Nothing is to be changed. Name a model, an effort or a permission mode.",
            ));
        }
        let folder = session.cwd.clone().unwrap_or_default();
        let catalog = self
            .check_choices(&session.agent, &folder, session.model.as_deref(), choices)
            .await?;

        let new_efforts = choices
            .model
            .as_ref()
            .and_then(|model| catalog.efforts_of(model));
        let kept_effort = session.effort.as_ref().filter(|_| choices.effort.is_none());
        if new_efforts
            .zip(kept_effort)
            .is_some_and(|(efforts, effort)| !efforts.contains(effort))
        {
            changes.push(Choice::DefaultEffort);
        }
        let in_force = session
            .permissions
            .as_ref()
            .map(|permissions| &permissions.mode);
        let new_mode = self
            .chosen_mode(&session.agent, choices)?
            .filter(|mode| Some(&mode.id) != in_force);
        if new_mode.is_some_and(|mode| mode.needs_restart) && session.pid.is_some() {
            self.act(session.id.as_str(), Action::Park).await?;
        }
        for change in changes {
            session = self
                .act(
                    session.id.as_str(),
                    Action::SetPreference(Preference::Agent(change)),
                )
                .await?;
        }
        Ok(session)
    }

    /// Returns the catalog that they were checked against, which is empty if only a mode was chosen.
    pub(crate) async fn check_choices(
        &self,
        agent: &AgentId,
        folder: &Path,
        current_model: Option<&str>,
        choices: &Choices,
    ) -> Result<Catalog, Refusal> {
        let needs_catalog = choices.model.is_some() || choices.effort.is_some();
        let catalog = if needs_catalog {
            crate::launch::catalog(&self.history, &self.store, agent, folder).await?
        } else {
            Catalog::default()
        };
        let (info, model) = (
            self.history.agents().get(agent)?.info(),
            choices.model.as_deref().or(current_model),
        );
        for choice in choices.each() {
            catalog.validate(&choice, model, &info)?;
        }
        match self.chosen_mode(agent, choices)? {
            Some(mode) if mode.skips_checks && !choices.skip_checks => {
                Err(Refusal::ChecksOff { mode: mode.label })
            }
            _ => Ok(catalog),
        }
    }

    pub(crate) async fn catalog(
        &self,
        agent: &AgentId,
        cwd: Option<PathBuf>,
    ) -> Result<Catalog, ApiError> {
        let folder = cwd.and_then(|cwd| self.real_folder(&cwd));
        Ok(crate::launch::catalog(
            &self.history,
            &self.store,
            agent,
            &folder.unwrap_or_default(),
        )
        .await?)
    }

    pub(crate) async fn project_choices(
        &self,
        cwd: &Path,
    ) -> Result<Option<ProjectChoices>, ApiError> {
        let Some(folder) = self.real_folder(cwd) else {
            return Ok(None);
        };
        Ok(self
            .store
            .project_choices(&folder)
            .await
            .map_err(store_failed)?)
    }

    pub(crate) async fn remember_choices(
        &self,
        agent: &AgentId,
        folder: &Path,
        choices: &Choices,
        worktree: bool,
    ) -> Result<(), Refusal> {
        let (model, effort, permission_mode) = (
            choices.model.clone(),
            choices.effort.clone(),
            choices.permission_mode.clone(),
        );
        let choices = ProjectChoices {
            agent: agent.clone(),
            model,
            effort,
            permission_mode,
            worktree,
        };
        let saved = self.store.save_project_choices(folder, &choices).await;
        saved.map_err(|error| Refusal::NotRecorded {
            cause: error.to_string(),
        })
    }

    fn chosen_mode(
        &self,
        agent: &AgentId,
        choices: &Choices,
    ) -> Result<Option<PermissionMode>, Refusal> {
        let modes = self.history.agents().get(agent)?.info().permission_modes;
        Ok(modes
            .into_iter()
            .find(|mode| Some(&mode.id) == choices.permission_mode.as_ref()))
    }

    /// `None` for a path that is still being typed.
    fn real_folder(&self, typed: &Path) -> Option<PathBuf> {
        self.absolute(typed).ok()?.canonicalize().ok()
    }
}
