//! Handles the choice of a session's model, effort and permission mode: listing what an agent
//! offers, validating a choice, and applying it.

use std::path::Path;

use smoor_api::{ApiError, CatalogRequest, ProjectChoicesRequest, Session, SetRequest};
use smoor_core::agent::{Choice, PermissionMode};
use smoor_core::board::Action;
use smoor_core::catalog::{Catalog, ProjectChoices};
use smoor_core::session::Preference;
use smoor_core::{AgentId, Refusal};
use smoor_history::History;
use smoor_store::Store;

use super::{BoardAccess, Dependencies, Folders, require_known_agent, usage};
use crate::{launch, store_failed};

/// The model, effort and permission mode that a request asks for. A choice that is `None` stays as
/// it is.
pub(super) struct Choices {
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    /// Whether the user has confirmed a permission mode that skips all checks.
    pub skip_checks: bool,
}

impl Choices {
    fn to_vec(&self) -> Vec<Choice> {
        let choices = [
            self.model.clone().map(Choice::Model),
            self.effort.clone().map(Choice::Effort),
            self.permission_mode.clone().map(Choice::Mode),
        ];
        choices.into_iter().flatten().collect()
    }
}

/// Checks a requested model, effort and permission mode against what the agent offers.
pub(super) struct ChoiceValidator {
    history: History,
    store: Store,
}

impl ChoiceValidator {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            history: dependencies.history.clone(),
            store: dependencies.store.clone(),
        }
    }

    /// Fails unless the agent offers the requested model, effort and permission mode. Returns the
    /// agent's catalog of models, which is empty if neither a model nor an effort was requested.
    pub(super) async fn validate(
        &self,
        agent: &AgentId,
        folder: &Path,
        current_model: Option<&str>,
        choices: &Choices,
    ) -> Result<Catalog, Refusal> {
        let catalog = if choices.model.is_some() || choices.effort.is_some() {
            launch::catalog(&self.history, &self.store, agent, folder).await?
        } else {
            Catalog::default()
        };
        let info = self.history.agents().get(agent)?.info();
        let model = choices.model.as_deref().or(current_model);
        for choice in choices.to_vec() {
            catalog.validate(&choice, model, &info)?;
        }
        if let Some(mode) = self.chosen_mode(agent, choices)?
            && mode.skips_checks
            && !choices.skip_checks
        {
            return Err(Refusal::ChecksOff { mode: mode.label });
        }
        Ok(catalog)
    }

    /// Returns the agent's description of the permission mode that `choices` names, if any.
    fn chosen_mode(
        &self,
        agent: &AgentId,
        choices: &Choices,
    ) -> Result<Option<PermissionMode>, Refusal> {
        let modes = self.history.agents().get(agent)?.info().permission_modes;
        let chosen = choices.permission_mode.as_ref();
        Ok(modes.into_iter().find(|mode| Some(&mode.id) == chosen))
    }
}

pub(super) struct ChoiceHandlers {
    board: BoardAccess,
    folders: Folders,
    history: History,
    store: Store,
    validator: ChoiceValidator,
}

impl ChoiceHandlers {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            board: BoardAccess::new(dependencies),
            folders: Folders::new(dependencies),
            history: dependencies.history.clone(),
            store: dependencies.store.clone(),
            validator: ChoiceValidator::new(dependencies),
        }
    }

    /// Sets a session's model, effort or permission mode. Nothing changes unless the agent offers
    /// all of the requested values.
    pub(super) async fn set(&self, request: SetRequest) -> Result<Session, ApiError> {
        let id = self.board.resolve(&request.id).await?;
        let mut session = self
            .board
            .read(&id, |session| Session::from(session))
            .await?;
        let choices = Choices {
            model: request.model,
            effort: request.effort,
            permission_mode: request.permission_mode,
            skip_checks: request.skip_checks,
        };
        let mut changes = choices.to_vec();
        if changes.is_empty() {
            return Err(usage(
                "There is nothing to change. Choose a model, an effort or a permission mode.",
            ));
        }
        let folder = session.cwd.clone().unwrap_or_default();
        let catalog = self
            .validator
            .validate(&session.agent, &folder, session.model.as_deref(), &choices)
            .await?;

        if new_model_lacks_current_effort(&session, &choices, &catalog) {
            changes.push(Choice::DefaultEffort);
        }
        let mode = self.validator.chosen_mode(&session.agent, &choices)?;
        if mode.is_some_and(|mode| needs_restart(&session, &mode)) {
            self.board.act(id.as_str(), Action::Park).await?;
        }
        for change in changes {
            let action = Action::SetPreference(Preference::Agent(change));
            session = self.board.act(session.id.as_str(), action).await?;
        }
        Ok(session)
    }

    pub(super) async fn catalog(&self, request: CatalogRequest) -> Result<Catalog, ApiError> {
        require_known_agent(&self.history, &request.agent)?;
        let folder = request
            .cwd
            .and_then(|cwd| self.folders.canonical(&cwd))
            .unwrap_or_default();
        Ok(launch::catalog(&self.history, &self.store, &request.agent, &folder).await?)
    }

    pub(super) async fn project_choices(
        &self,
        request: ProjectChoicesRequest,
    ) -> Result<Option<ProjectChoices>, ApiError> {
        let Some(folder) = self.folders.canonical(&request.cwd) else {
            return Ok(None);
        };
        let choices = self.store.project_choices(&folder).await;
        Ok(choices.map_err(store_failed)?)
    }
}

/// Returns whether `choices` keeps the session's effort but picks a model that does not offer it.
fn new_model_lacks_current_effort(session: &Session, choices: &Choices, catalog: &Catalog) -> bool {
    let (Some(model), None, Some(effort)) = (&choices.model, &choices.effort, &session.effort)
    else {
        return false;
    };
    catalog
        .efforts_of(model)
        .is_some_and(|efforts| !efforts.contains(effort))
}

/// Returns whether the session's process must be stopped before `mode` can take effect.
fn needs_restart(session: &Session, mode: &PermissionMode) -> bool {
    let is_current_mode = session
        .permissions
        .as_ref()
        .is_some_and(|permissions| permissions.mode == mode.id);
    mode.needs_restart && session.pid.is_some() && !is_current_mode
}
