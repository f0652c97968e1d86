//! Handles the request with which a user's command line for an agent becomes a terminal session.

mod command_line;
mod resumable;

use smoor_agents::{InteractiveUse, ResumeTarget};
use smoor_api::{ApiError, CheckRunRequest, ResumableRequest, RunRequest, Session};
use smoor_core::agent::Choice;
use smoor_core::board::{
    self, Action, Input, NewSession, ProofPurpose, ProofRequest, ReleaseOptions, RestoreOptions,
};
use smoor_core::session::{Interface, Preference, State};
use smoor_core::{Refusal, SessionId};
use smoor_history::{History, not_recorded};
use uuid::Uuid;

use self::command_line::CommandLine;
use self::resumable::Resumable;
use super::{BoardAccess, Dependencies, FirstMessages, Folders, require_terminals, usage};
use crate::actor::Inbox;
use crate::callers::Callers;
use crate::projects::Projects;
use crate::terminal::Terminals;
use crate::worktrees::{StartOutcome, Worktrees};

pub(super) struct RunHandlers {
    board: BoardAccess,
    callers: Callers,
    first_messages: FirstMessages,
    folders: Folders,
    history: History,
    inbox: Inbox,
    projects: Projects,
    resumable: Resumable,
    terminals: Terminals,
    worktrees: Worktrees,
}

impl RunHandlers {
    pub(super) fn new(dependencies: &Dependencies, first_messages: FirstMessages) -> Self {
        Self {
            board: BoardAccess::new(dependencies),
            callers: dependencies.callers.clone(),
            first_messages,
            folders: Folders::new(dependencies),
            history: dependencies.history.clone(),
            inbox: dependencies.inbox.clone(),
            projects: dependencies.projects.clone(),
            resumable: Resumable::new(dependencies),
            terminals: dependencies.terminals.clone(),
            worktrees: dependencies.worktrees.clone(),
        }
    }

    pub(super) async fn run(&self, request: RunRequest) -> Result<Session, ApiError> {
        let command = self.read(&request)?;
        let target = match (&command.interactive.resume, &request.picked) {
            (None, _) => {
                self.prove_source_of_fork(&command).await?;
                return self.start(&command, request).await;
            }
            (Some(_), _) if command.wants_worktree => {
                return Err(usage(
                    "A conversation that is resumed cannot move to a new worktree. Resume it in \
                     its own folder, or start a new conversation.",
                ));
            }
            (Some(ResumeTarget::Picker), Some(name)) => ResumeTarget::Named(name.clone()),
            (Some(target), _) => target.clone(),
        };
        let Some(id) = self.resumable.select(&command, &target).await? else {
            return Err(usage(
                "These arguments do not say which conversation to resume. Pick one.",
            ));
        };
        self.prepare_resume(&id, command).await
    }

    pub(super) async fn check(
        &self,
        CheckRunRequest(request): CheckRunRequest,
    ) -> Result<(), ApiError> {
        let command = CommandLine::read(&request, &self.history, &self.folders)?;
        self.history.homes().visit(&*command.home);
        let Some(target) = &command.interactive.resume else {
            return self.prove_source_of_fork(&command).await;
        };
        let Some(id) = self.resumable.select(&command, target).await? else {
            return Ok(());
        };
        let is_hosted =
            |session: &board::Session| !session.is_external() && session.inactive_state().is_none();
        if self.board.read(&id, is_hosted).await? {
            return Err(Refusal::Unsupported(
                "This session is already running in Smoor, and these arguments would open it a \
                 second time outside Smoor. Resume it without them, or park it first."
                    .to_owned(),
            )
            .into());
        }
        // The proof must not require an agent on the engine's own `PATH`.
        self.callers.set(&id, command.caller());
        let defaults = RestoreOptions::default();
        let release = Action::ReleaseToTerminal(ReleaseOptions {
            folder: command.is_folder_named.then(|| command.folder.clone()),
            home: defaults.home,
            consent: defaults.consent,
        });
        self.board.act(id.as_str(), release).await?;
        Ok(())
    }

    /// Proves the conversation that a command line forks, if it names one. A conversation that is
    /// open passes as it is, because a file that is being written can look damaged.
    async fn prove_source_of_fork(&self, command: &CommandLine) -> Result<(), ApiError> {
        let Some(target) = &command.interactive.fork else {
            return Ok(());
        };
        let Some(id) = self.resumable.select(command, target).await? else {
            return Ok(());
        };
        let request_if_unused = |session: &board::Session| {
            let is_open = session.is_external() || session.inactive_state().is_none();
            (!is_open).then(|| ProofRequest {
                purpose: ProofPurpose::Inform,
                ..session.proof_request(None)
            })
        };
        if let Some(request) = self.board.read(&id, request_if_unused).await? {
            self.history.prover().check(request).await?;
        }
        Ok(())
    }

    pub(super) async fn resumable(
        &self,
        ResumableRequest(request): ResumableRequest,
    ) -> Result<Vec<Session>, ApiError> {
        self.resumable.recent(&self.read(&request)?).await
    }

    fn read(&self, request: &RunRequest) -> Result<CommandLine, ApiError> {
        require_terminals()?;
        let command = CommandLine::read(request, &self.history, &self.folders)?;
        if !command.is_hostable {
            return Err(usage(
                "Smoor cannot host a session with these arguments. Run the agent directly.",
            ));
        }
        self.history.homes().visit(&*command.home);
        Ok(command)
    }

    /// Starts a new session. The agent's own UI asks whether the folder is trusted, and checks the
    /// model and the permission mode, so Smoor does neither.
    async fn start(&self, command: &CommandLine, request: RunRequest) -> Result<Session, ApiError> {
        let interactive = command.interactive.clone();
        let id = self.new_id(&interactive).await?;
        let recorded = self.history.homes().record(&id, &*command.home).await;
        recorded.map_err(not_recorded)?;
        let folder = if command.wants_worktree {
            let name = request.agent.as_str();
            self.worktrees.create(&command.folder, name).await?
        } else {
            command.folder.clone()
        };
        // The session's first card then already names the right project.
        self.projects.check([folder.clone()].into()).await;

        self.callers.set(&id, command.caller());
        self.first_messages.await_client(&id);
        self.terminals.reserve(&id, request.size, request.traits);
        let new = NewSession {
            id: id.clone(),
            agent: request.agent,
            folder: folder.clone(),
            model: interactive.model,
            effort: interactive.effort,
            permission_mode: interactive.permission_mode,
            ignores_invalid_settings: false,
            interface: Interface::Terminal,
            terminal_options: interactive.options,
            message: None,
            wait: false,
            replies_at_once: true,
        };
        let outcome = self.inbox.ask(|caller| Input::Start { caller, new }).await;
        if outcome.is_err() {
            self.callers.remove(&id);
        }
        if command.wants_worktree {
            let start = match outcome {
                Ok(_) => StartOutcome::Started,
                Err(_) => StartOutcome::Failed,
            };
            self.worktrees.finish_start(&folder, start).await;
        }
        Ok(outcome?)
    }

    /// Returns the id that the command line chooses for a new session, or else a random id.
    async fn new_id(&self, interactive: &InteractiveUse) -> Result<SessionId, ApiError> {
        let Some(chosen) = &interactive.id else {
            return Ok(Uuid::new_v4().to_string().into());
        };
        let Ok(uuid) = Uuid::try_parse(chosen) else {
            return Err(usage(format!(
                "\"{chosen}\" cannot be a session's id. Choose a UUID."
            )));
        };
        let id = SessionId::from(uuid.to_string());
        self.board.refresh().await?;
        if self.board.read(&id, |_| ()).await.is_ok() {
            return Err(usage(format!(
                "A session with the id {id} already exists. Resume it, or choose another id."
            )));
        }
        Ok(id)
    }

    /// Gives an existing session what the command line asks for. The caller then attaches with
    /// `wake`, so that it sees the proof's refusal or the UI's very first screen.
    async fn prepare_resume(
        &self,
        id: &SessionId,
        command: CommandLine,
    ) -> Result<Session, ApiError> {
        let caller = command.caller();
        let plan = move |session: &board::Session| changes_for_resume(session, &command);
        for action in self.board.read(id, plan).await?? {
            self.board.act(id.as_str(), action).await?;
        }
        self.callers.set(id, caller);
        self.first_messages.await_client(id);
        self.board.read(id, |session| Session::from(session)).await
    }
}

/// Returns the actions that give a session the folder and the options of a command line.
fn changes_for_resume(
    session: &board::Session,
    command: &CommandLine,
) -> Result<Vec<Action>, Refusal> {
    // Attaching to an external session is refused, and that must change nothing.
    if session.is_external() {
        return Ok(Vec::new());
    }
    let wanted = &command.interactive;
    let current = session.preferences();
    let change = |wanted: &Option<String>, current| wanted.clone().filter(|_| wanted != current);
    let is_running_terminal =
        session.inactive_state().is_none() && session.interface() == Interface::Terminal;
    let has_mode_already = is_running_terminal
        && wanted.is_mode_from_options
        && wanted.options == current.terminal_options
        && current.permission_mode.is_none();
    let choices = [
        change(&wanted.model, &current.model).map(Choice::Model),
        change(&wanted.effort, &current.effort).map(Choice::Effort),
        change(&wanted.permission_mode, &current.permission_mode)
            .filter(|_| !has_mode_already)
            .map(Choice::Mode),
    ];
    let mut preferences: Vec<_> = choices
        .into_iter()
        .flatten()
        .map(Preference::Agent)
        .collect();
    // Skipping the checks ends with the session, unless the new command line asks for it again.
    let is_closed = session.state() == State::Closed;
    let modes = command.home.info().permission_modes;
    let skips_checks = modes
        .iter()
        .any(|mode| mode.skips_checks && current.permission_mode.as_ref() == Some(&mode.id));
    if is_closed && skips_checks && wanted.permission_mode.is_none() {
        preferences.push(Preference::ConfiguredMode);
    }
    // A session that is still on the board keeps its flags unless the user gives others.
    let keeps_options = wanted.options.is_empty() && !is_closed;
    if !keeps_options && wanted.options != current.terminal_options {
        preferences.push(Preference::TerminalOptions(wanted.options.clone()));
    }
    let moves = command.is_folder_named && session.folder() != Some(&command.folder);

    let needs_new_terminal = session.interface() == Interface::Terminal
        && (!preferences.is_empty() || !wanted.prompt.is_empty());
    if session.inactive_state().is_none() && (moves || needs_new_terminal) {
        return Err(Refusal::Unsupported(
            "This session is already running in Smoor, so it cannot take another folder, other \
             options or a first message. Resume it without them, or park it first."
                .to_owned(),
        ));
    }
    let mut actions = Vec::new();
    if moves {
        actions.push(Action::Restore(RestoreOptions {
            folder: Some(command.folder.clone()),
            parked: true,
            ..RestoreOptions::default()
        }));
    }
    actions.extend(preferences.into_iter().map(Action::SetPreference));
    Ok(actions)
}
