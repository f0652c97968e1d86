//! Answers the API's requests.
//!
//! A handler validates what the client sent, then either reads from the board or the history, or
//! sends an action to the board. Handlers hold no rules about a session's life; those are in
//! `smoor_core::board`. Handlers run concurrently and outside the actor, so the board can change
//! between any two of a handler's steps.
//!
//! [`Handlers::call`] is the dispatcher. Each of the other files holds the handlers for one topic,
//! except `board_access`, `first_messages`, `folders`, `mentions` and `message`, which hold what
//! they share.

mod board_access;
mod choices;
mod conversations;
mod detached;
mod doctor;
mod drafts;
mod editor;
mod first_messages;
mod folders;
mod mentions;
mod message;
mod projects;
mod queries;
mod quit;
mod restore;
mod run;
mod search;
mod sessions;
mod settings;
mod spend;
mod start;
mod streams;
mod terminals;

use std::future::ready;
use std::sync::{Arc, Once};

use serde_json::value::to_raw_value;
use smoor_api::{ApiError, CallRequest, EngineVersion, Failure, Paths, RawJson, Request};
use smoor_core::{AgentId, Refusal};
use smoor_history::{History, PresenceMonitor, ScanWorker};
use smoor_store::Store;

pub(crate) use self::drafts::NEW_SESSION_DRAFT;

use self::board_access::BoardAccess;
use self::choices::ChoiceHandlers;
use self::conversations::ConversationHandlers;
use self::detached::DetachedHandlers;
use self::doctor::DoctorHandler;
use self::drafts::DraftHandlers;
use self::editor::EditorHandler;
use self::first_messages::FirstMessages;
use self::folders::Folders;
use self::projects::{ProjectHandlers, ProjectScopes};
use self::queries::QueryHandlers;
use self::quit::QuitHandler;
use self::restore::RestoreHandlers;
use self::run::RunHandlers;
use self::search::SearchHandler;
use self::sessions::SessionHandlers;
use self::settings::SettingsHandlers;
use self::spend::SpendHandlers;
use self::start::StartHandler;
use self::streams::StreamHandlers;
use self::terminals::TerminalHandlers;
use crate::actor::Inbox;
use crate::callers::Callers;
use crate::projects::Projects;
use crate::settings::LiveSettings;
use crate::terminal::Terminals;
use crate::worktrees::Worktrees;

/// The parts of the engine that the handlers are built from. Each handler keeps only the parts
/// that it uses.
pub(crate) struct Dependencies {
    pub inbox: Inbox,
    pub history: History,
    pub scan_worker: ScanWorker,
    pub presence: PresenceMonitor,
    pub store: Store,
    pub paths: Paths,
    pub projects: Projects,
    pub settings: LiveSettings,
    pub worktrees: Worktrees,
    pub terminals: Terminals,
    pub callers: Callers,
    /// Completes when the sessions known from earlier scans have been sent to the board.
    pub board_filled: Arc<Once>,
}

/// The handlers of all requests.
pub(crate) struct Handlers {
    choices: ChoiceHandlers,
    conversations: ConversationHandlers,
    detached: DetachedHandlers,
    doctor: DoctorHandler,
    drafts: DraftHandlers,
    editor: EditorHandler,
    folders: Folders,
    projects: ProjectHandlers,
    queries: QueryHandlers,
    quit: QuitHandler,
    restore: RestoreHandlers,
    run: RunHandlers,
    search: SearchHandler,
    sessions: SessionHandlers,
    settings: SettingsHandlers,
    spend: SpendHandlers,
    start: StartHandler,
    streams: StreamHandlers,
    terminals: TerminalHandlers,
}

impl Handlers {
    pub(crate) fn new(dependencies: &Dependencies) -> Self {
        let first_messages = FirstMessages::new(dependencies.callers.clone());
        Self {
            choices: ChoiceHandlers::new(dependencies),
            conversations: ConversationHandlers::new(dependencies),
            detached: DetachedHandlers::new(dependencies),
            doctor: DoctorHandler::new(dependencies),
            drafts: DraftHandlers::new(dependencies),
            editor: EditorHandler::new(dependencies),
            folders: Folders::new(dependencies),
            projects: ProjectHandlers::new(dependencies),
            queries: QueryHandlers::new(dependencies),
            quit: QuitHandler::new(dependencies),
            restore: RestoreHandlers::new(dependencies),
            run: RunHandlers::new(dependencies, first_messages.clone()),
            search: SearchHandler::new(dependencies),
            sessions: SessionHandlers::new(dependencies),
            settings: SettingsHandlers::new(dependencies),
            spend: SpendHandlers::new(dependencies),
            start: StartHandler::new(dependencies),
            streams: StreamHandlers::new(dependencies),
            terminals: TerminalHandlers::new(dependencies, first_messages),
        }
    }

    /// Runs the handler of a request that has a single reply, and returns that reply as JSON.
    pub(crate) async fn call(&self, request: Request) -> Result<RawJson, ApiError> {
        use Request::*;

        match request {
            Hello(r) => reply(r, |_| ready(Ok(EngineVersion::current()))).await,
            Status(r) => reply(r, |_| self.queries.status()).await,
            Doctor(r) => reply(r, |_| self.doctor.run_checks()).await,
            Sync(r) => reply(r, |_| self.queries.sync()).await,
            Settings(r) => reply(r, |_| ready(Ok(self.settings.file()))).await,
            Configure(r) => reply(r, |r| self.settings.configure(r)).await,
            Quit(r) => reply(r, |r| self.quit.quit(r)).await,

            List(r) => reply(r, |r| self.queries.list(r)).await,
            SetPaging(r) => reply(r, |r| self.streams.set_paging(r)).await,
            Projects(r) => reply(r, |_| self.projects.list()).await,
            Show(r) => reply(r, |r| self.queries.show(r)).await,
            Check(r) => reply(r, |r| self.queries.check(r)).await,
            Focus(r) => reply(r, |r| self.queries.focus(r)).await,
            Edit(r) => reply(r, |r| self.editor.command(r)).await,
            Log(r) => reply(r, |r| self.conversations.log(r)).await,
            Page(r) => reply(r, |r| self.conversations.page(r)).await,
            Find(r) => reply(r, |r| self.conversations.find(r)).await,
            Overview(r) => reply(r, |r| self.conversations.overview(r)).await,
            Search(r) => reply(r, |r| self.search.search(r)).await,

            Spend(r) => reply(r, |r| self.spend.spend(r)).await,
            Caches(r) => reply(r, |r| self.spend.caches(r)).await,
            Advise(r) => reply(r, |r| self.spend.advise(r)).await,

            New(r) => reply(r, |r| self.start.start(r)).await,
            Run(r) => reply(r, |r| self.run.run(r)).await,
            CheckRun(r) => reply(r, |r| self.run.check(r)).await,
            Resumable(r) => reply(r, |r| self.run.resumable(r)).await,
            Set(r) => reply(r, |r| self.choices.set(r)).await,
            Catalog(r) => reply(r, |r| self.choices.catalog(r)).await,
            Folders(r) => reply(r, |r| self.folders.complete(r)).await,
            ProjectChoices(r) => reply(r, |r| self.choices.project_choices(r)).await,

            Draft(r) => reply(r, |r| self.drafts.draft(r)).await,
            SaveDraft(r) => reply(r, |r| self.drafts.save_draft(r)).await,
            Files(r) => reply(r, |r| self.drafts.files(r)).await,

            Send(r) => reply(r, |r| self.sessions.send(r)).await,
            Answer(r) => reply(r, |r| self.sessions.answer(r)).await,
            Interrupt(r) => reply(r, |r| self.sessions.interrupt(r)).await,
            Continue(r) => reply(r, |r| self.sessions.continue_turn(r)).await,
            Confirm(r) => reply(r, |r| self.sessions.confirm(r)).await,
            Withdraw(r) => reply(r, |r| self.sessions.withdraw(r)).await,
            Acknowledge(r) => reply(r, |r| self.sessions.acknowledge(r)).await,
            DismissNotices(r) => reply(r, |r| self.sessions.dismiss_notices(r)).await,
            Tasks(r) => reply(r, |r| self.sessions.tasks(r)).await,
            StopTask(r) => reply(r, |r| self.sessions.stop_task(r)).await,
            Detached(r) => reply(r, |r| self.detached.list(r)).await,
            StopDetached(r) => reply(r, |r| self.detached.stop(r)).await,

            Rename(r) => reply(r, |r| self.sessions.rename(r)).await,
            Keep(r) => reply(r, |r| self.sessions.pin(r)).await,
            Warm(r) => reply(r, |r| self.sessions.warm(r)).await,
            Ping(r) => reply(r, |r| self.sessions.ping(r)).await,
            Budget(r) => reply(r, |r| self.sessions.budget(r)).await,
            AllowUnpriced(r) => reply(r, |r| self.sessions.allow_unpriced(r)).await,

            Park(r) => reply(r, |r| self.sessions.park(r)).await,
            ParkIdle(r) => reply(r, |_| self.sessions.park_idle()).await,
            Close(r) => reply(r, |r| self.sessions.close(r)).await,
            Restore(r) => reply(r, |r| self.restore.restore(r)).await,
            RestoreMany(r) => reply(r, |r| self.restore.restore_many(r)).await,
            RestoreLost(r) => reply(r, |_| self.restore.restore_lost()).await,
            Resume(r) => reply(r, |r| self.restore.resume(r)).await,
            SetInterface(r) => reply(r, |r| self.sessions.set_interface(r)).await,
            Adopt(r) => reply(r, |r| self.sessions.adopt(r)).await,

            Forget(r) => reply(r, |r| self.sessions.forget(r)).await,
            DropOldCopies(r) => reply(r, |r| self.sessions.drop_old_copies(r)).await,
            RemoveWorktree(r) => reply(r, |r| self.sessions.remove_worktree(r)).await,

            TerminalInput(r) => reply(r, |r| self.terminals.input(r)).await,
            ResizeTerminal(r) => reply(r, |r| ready(self.terminals.resize(&r))).await,

            Watch(_) | Follow(_) | Read(_) | View(_) | Attach(_) => Err(usage(
                "This request opens a stream, so it must be sent over Smoor's socket.",
            )),
        }
    }

    /// Returns the handlers of the requests that open a stream, which the server calls itself.
    pub(crate) fn streams(&self) -> &StreamHandlers {
        &self.streams
    }

    /// Returns the handlers for terminals, whose `attach` the server calls itself.
    pub(crate) fn terminals(&self) -> &TerminalHandlers {
        &self.terminals
    }
}

/// Runs `handler` and serializes its reply. The bounds make it a compile error for a handler to
/// return any type other than the one that the request table declares.
async fn reply<R, F>(request: R, handler: impl FnOnce(R) -> F) -> Result<RawJson, ApiError>
where
    R: CallRequest,
    F: Future<Output = Result<R::Reply, ApiError>>,
{
    let reply = handler(request).await?;
    to_raw_value(&reply).map_err(|error| {
        let cause = error.to_string();
        Failure::Disconnected { cause }.into()
    })
}

/// Returns the error for a request that is itself invalid.
fn usage(message: impl Into<String>) -> ApiError {
    Failure::Usage(message.into()).into()
}

/// Fails on a system on which Smoor cannot run the agents' terminal UIs.
pub fn require_terminals() -> Result<(), Refusal> {
    if cfg!(unix) {
        return Ok(());
    }
    Err(Refusal::Unsupported(
        "Smoor cannot run terminal sessions on Windows. Use a chat session, or run the agent \
         directly in your terminal."
            .to_owned(),
    ))
}

/// Fails with a usage error if a request names an agent that Smoor does not support.
fn require_known_agent(history: &History, agent: &AgentId) -> Result<(), ApiError> {
    match history.agents().get(agent) {
        Ok(_) => Ok(()),
        Err(refusal) => Err(usage(refusal.to_string())),
    }
}
