//! The engine, which runs the pure rules of `smoor-core` against real processes, the store and the
//! socket. It runs in the background for the app or a terminal ([`connect_or_start`]), as
//! `smoorctl serve`, or for the length of one command.
//!
//! A request comes in through the `server`, and its handler turns it into an input for the
//! `actor`. The actor is the only task that changes session state. It carries out the resulting
//! effects by starting background work, such as a `host` for each agent process, and that work
//! reports back with further inputs.
//!
//! Only one engine uses a data folder at a time, which [`claim`] ensures. When an engine quits, it
//! parks every hosted session and leaves no agent process behind.

mod actor;
mod background;
mod callers;
mod clock;
mod conversation_feed;
pub mod demo;
mod draft_backups;
mod editor;
mod focus;
mod handlers;
mod host;
mod launch;
mod local_agent;
mod lock;
mod logging;
mod projects;
mod server;
mod settings;
mod stored_state;
mod terminal;
mod worktrees;

use std::process;
use std::sync::{Arc, Once};

use smoor_api::{ApiError, CallRequest, Paths, RawJson, Request, Verbatim};
use smoor_core::board::{Board, Input};
use smoor_history::{PresenceMonitor, RunMode, ScanWorker};
use smoor_store::Store;
use tokio::task::JoinHandle;
use tokio_util::task::AbortOnDropHandle;

pub use self::background::{
    EngineEnvironment, connect_or_start, location_variables, read_login_environment,
};
pub use self::clock::Clock;
pub use self::handlers::require_terminals;
pub use self::local_agent::{CommandLineUse, LocalAgent};
pub use self::lock::{Claim, Lock, claim};
pub use self::logging::init_logging;
pub use self::settings::{DetachKey, read_detach_key, read_theme};

use self::actor::{Actor, Feed, Inbox, Observers, Workers};
use self::callers::Callers;
pub use self::draft_backups::DraftBackups;
use self::handlers::{Dependencies, Handlers};
use self::host::{HostDependencies, process_tree};
use self::projects::Projects;
use self::server::{Attendance, Server};
use self::settings::{LiveSettings, Settings};
use self::stored_state::{StoredState, store_failed};
use self::terminal::Terminals;
use self::worktrees::Worktrees;

/// How long a serving engine runs, unless it is asked to quit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// The engine keeps running, because the user has started it.
    Permanent,
    /// The engine quits when it has no client and no running session, because a client has started
    /// it in the background.
    OnDemand,
}

/// What an engine was started for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum EngineMode {
    /// The engine listens on the socket, watches files and runs the board's timers.
    Serving(Lifetime),
    /// The engine answers the requests of one command. It scans only when asked, and runs no
    /// timers, so it never parks or closes a session by itself.
    Reading,
}

/// A running engine. Stop it with [`quit`](Self::quit), which leaves no agent process behind.
pub struct Engine {
    handlers: Arc<Handlers>,
    worktrees: Worktrees,
    inbox: Inbox,
    store: Store,
    actor: JoinHandle<()>,
    /// The socket server, which only a serving engine has.
    server: Option<Server>,
    _settings_watch: Option<AbortOnDropHandle<()>>,
    _lock: Lock,
}

impl Engine {
    /// Starts an engine that listens on the socket and watches the agents' history.
    pub async fn serve(
        paths: &Paths,
        lock: Lock,
        clock: Clock,
        lifetime: Lifetime,
    ) -> Result<Self, ApiError> {
        let is_on_demand = lifetime == Lifetime::OnDemand;
        if is_on_demand {
            logging::log_panics();
        }
        if let Err(error) = logging::open_log_file(&paths.log()) {
            tracing::warn!(%error, "could not open the log file");
        }
        let version = env!("CARGO_PKG_VERSION");
        tracing::info!(version, pid = process::id(), ?lifetime, "engine starting");
        let listener = server::bind(&paths.socket())?;
        let mut engine = Self::start(paths, lock, clock, EngineMode::Serving(lifetime)).await?;
        engine.worktrees.roll_back_interrupted_starts();
        engine.server = Some(Server::spawn(
            listener,
            paths.socket(),
            engine.handlers.clone(),
            is_on_demand.then(|| Attendance::new(engine.inbox.clone())),
        ));
        tracing::debug!("engine ready");
        if is_on_demand && let Err(error) = background::report_listening() {
            tracing::warn!(%error, "could not report to the process that started the engine");
        }
        Ok(engine)
    }

    /// Starts an engine for a single command that hosts no session. This engine has no socket, and
    /// scans history only when a request needs it.
    pub async fn for_reading(paths: &Paths, lock: Lock) -> Result<Self, ApiError> {
        Self::start(paths, lock, Clock::system(), EngineMode::Reading).await
    }

    /// Answers a request from this process, without going through the socket.
    pub async fn call<R: CallRequest>(&self, request: R) -> Result<R::Reply, ApiError> {
        let json = self.call_raw(request.into()).await?;
        Verbatim::parse(json).map(Verbatim::into_value)
    }

    /// Like [`call`](Self::call), but leaves the reply unparsed.
    pub async fn call_raw(&self, request: Request) -> Result<RawJson, ApiError> {
        self.handlers.call(request).await
    }

    /// Waits until the engine has ended its sessions by itself, because a client asked it to quit
    /// or because nobody needs it. Call [`quit`](Self::quit) afterwards all the same.
    pub async fn finished(&self) {
        self.inbox.closed().await;
    }

    /// Parks every hosted session, and returns when all of their processes are gone.
    pub async fn quit(self) {
        self.inbox.input(Input::Quit);
        if let Err(error) = self.actor.await {
            tracing::error!(%error, "the engine's main task failed");
        }
        if let Some(server) = self.server {
            tracing::debug!("closing the socket");
            server.close().await;
        }
        tracing::debug!("closing the database");
        self.store.close().await;
        tracing::info!("engine stopped");
    }

    async fn start(
        paths: &Paths,
        lock: Lock,
        clock: Clock,
        mode: EngineMode,
    ) -> Result<Self, ApiError> {
        let is_serving = mode != EngineMode::Reading;
        let settings = Settings::load(paths);
        let StoredState {
            store,
            history,
            scanner,
            sessions,
            folders,
            agent_processes,
            salvage,
        } = StoredState::load(paths, &settings, mode)
            .await
            .map_err(store_failed)?;
        if is_serving {
            host::stop_orphans(&agent_processes, &store)
                .await
                .map_err(store_failed)?;
            host::remove_launch_folders(&paths.launches());
        }
        // An agent that an earlier engine left running must not be taken for an external session.
        let orphan_pids = process_tree::running_agent_pids(&agent_processes);

        let (inbox, receiver) = Inbox::new();
        let projects = Projects::new(
            folders,
            &sessions,
            paths,
            history.clone(),
            store.clone(),
            inbox.clone(),
        );
        let board_filled = Arc::new(Once::new());
        if is_serving {
            // The board must know the stored sessions before the background tasks report on them.
            board_filled.call_once(|| {
                inbox.input(Input::SessionsScanned(history.scan_state().summaries()));
            });
            inbox.input(Input::SpentToday(history.usage().spent_today().priced));
        }
        let reporter = inbox.reporter();
        let run_mode = match mode {
            EngineMode::Serving(_) => RunMode::Continuous,
            EngineMode::Reading => RunMode::OnRequest,
        };
        let scan_worker = ScanWorker::spawn(history.clone(), scanner, run_mode, reporter.clone());
        let prober = projects.prober().clone();
        let observers = Observers::spawn(&history, run_mode, prober, reporter.clone());
        let presence = PresenceMonitor::spawn(history.clone(), run_mode, orphan_pids, reporter);

        let agents = history.agents();
        let board = Board::new(settings.limits, sessions)
            .with_terms(agents.pricing(settings.prices.clone()))
            .with_agents(agents.infos());
        let salvage_notice = salvage.map(|report| report.to_string());
        let feed = Feed::new(agents.infos(), &settings, salvage_notice, mode);
        let callers = Callers::default();
        let terminals = Terminals::new(inbox.clone());
        let host_dependencies = HostDependencies {
            history: history.clone(),
            store: store.clone(),
            inbox: inbox.clone(),
            callers: callers.clone(),
            terminals: terminals.clone(),
            launch_folders: paths.launches(),
        };
        let worktrees = Worktrees::new(paths.worktrees(), inbox.clone());
        let workers = Workers::new(
            host_dependencies,
            scan_worker.clone(),
            is_serving.then(|| projects.spawn_queue()),
            DraftBackups::new(paths),
            worktrees.clone(),
        );
        let actor = Actor::new(
            board,
            mode,
            clock,
            feed,
            workers,
            observers,
            terminals.clone(),
        );
        let actor = tokio::spawn(actor.run(receiver));

        let settings = LiveSettings::new(paths.clone(), &settings, history.clone(), inbox.clone());
        let settings_watch = if is_serving {
            Some(AbortOnDropHandle::new(tokio::spawn(
                settings.clone().watch_file(),
            )))
        } else {
            None
        };
        let handlers = Handlers::new(&Dependencies {
            inbox: inbox.clone(),
            scan_worker,
            presence,
            history,
            store: store.clone(),
            paths: paths.clone(),
            projects,
            worktrees: worktrees.clone(),
            settings,
            board_filled,
            callers,
            terminals,
        });
        Ok(Self {
            handlers: Arc::new(handlers),
            worktrees,
            inbox,
            store,
            actor,
            server: None,
            _settings_watch: settings_watch,
            _lock: lock,
        })
    }
}
