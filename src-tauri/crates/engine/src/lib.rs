//! Runs the rules of `smoor-core` against real processes, the store and the socket.
//!
//! One task, the [`actor`], owns the board and alone changes it. Everything slow runs beside it
//! and reports back through its inbox.

mod actor;
mod choices;
mod clock;
mod conversations;
pub mod demo;
mod detached;
mod focus;
mod host;
mod launch;
mod lock;
mod logging;
mod mentions;
mod queries;
mod restoring;
mod server;
mod service;
mod settings;
mod starting;
mod stored;
mod worktrees;
mod writing;

use std::sync::{Arc, Once};

use smoor_agents::Agents;
use smoor_api::{ApiError, Paths, Request};
use smoor_core::board::Input;
use smoor_history::{PresenceMonitor, Reporter, ScanWorker};
use smoor_store::Store;
use tokio::task::JoinHandle;
use tokio_util::task::AbortOnDropHandle;

pub use self::clock::Clock;
pub use self::lock::{Claim, Lock, claim};
pub use self::logging::init_logging;
pub use self::service::Reply;

use self::actor::{Actor, Inbox};
use self::host::family;
use self::server::Server;
use self::service::Service;
use self::settings::{LiveSettings, Settings};
use self::stored::{Stored, store_failed};
use self::worktrees::Worktrees;

/// What an engine was started for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// The engine listens on the socket, watches files and runs the board's timers.
    Serving,
    /// The engine answers one read-only command. It scans only when asked, and runs no timers, so
    /// it never parks or closes a session.
    Reading,
}

/// A running engine. End it with [`quit`](Self::quit), which leaves no child behind.
pub struct Engine {
    service: Service,
    inbox: Inbox,
    actor: JoinHandle<()>,
    server: Option<Server>,
    store: Store,
    _settings: Option<AbortOnDropHandle<()>>,
    _lock: Lock,
}

impl Engine {
    /// Listens on the socket, and follows the agents' history.
    pub async fn serve(paths: &Paths, lock: Lock, clock: Clock) -> Result<Self, ApiError> {
        if let Err(error) = logging::log_to(&paths.log()) {
            tracing::warn!(%error, "the log cannot be written");
        }
        let listener = server::bind(&paths.socket())?;
        let mut engine = Self::start(paths, lock, clock, Mode::Serving).await?;
        engine.service.worktrees.roll_back_interrupted_starts();
        engine.server = Some(Server::spawn(
            listener,
            paths.socket(),
            engine.service.clone(),
        ));
        Ok(engine)
    }

    /// For a command that only reads: it has no socket, and scans when it is asked something.
    pub async fn for_reading(paths: &Paths, lock: Lock) -> Result<Self, ApiError> {
        Self::start(paths, lock, Clock::system(), Mode::Reading).await
    }

    pub async fn call(&self, request: Request) -> Result<Reply, ApiError> {
        self.service.call(request).await
    }

    /// Parks every hosted session, and returns when all their processes are gone.
    pub async fn quit(self) {
        self.inbox.input(Input::Quit);
        if let Err(error) = self.actor.await {
            tracing::error!(%error, "the engine failed");
        }
        if let Some(server) = self.server {
            server.close().await;
        }
        self.store.close().await;
    }

    async fn start(paths: &Paths, lock: Lock, clock: Clock, mode: Mode) -> Result<Self, ApiError> {
        let watch = mode == Mode::Serving;
        let settings = Settings::load(paths);
        let Stored {
            store,
            history,
            scanner,
            records,
            children,
            salvage,
        } = Stored::load(paths, &settings, watch).await?;
        if watch {
            host::stop_orphans(&children, &store)
                .await
                .map_err(store_failed)?;
        }
        let orphans = children
            .iter()
            .filter_map(family::living)
            .map(|orphan| orphan.pid)
            .collect();

        let (inbox, messages) = Inbox::new();
        let reports = inbox.clone();
        let report: Reporter = Arc::new(move |report| reports.report(report));
        let board_filled = Arc::new(Once::new());
        if watch {
            // Before anything is reported about the sessions that it brings.
            board_filled.call_once(|| {
                inbox.input(Input::SessionsScanned(history.scan_state().summaries()))
            });
            inbox.input(Input::SpentToday(history.usage().spent_today().priced));
        }
        let follower = ScanWorker::spawn(history.clone(), scanner, watch, report.clone());
        let actor = Actor::new(
            mode,
            &settings,
            records,
            clock,
            history.clone(),
            follower.clone(),
            store.clone(),
            inbox.clone(),
        );
        if let Some(salvage) = salvage {
            inbox.database_salvaged(salvage.to_string());
        }
        let actor = tokio::spawn(actor.run(messages));
        let settings = LiveSettings::new(paths.clone(), settings, history.clone(), inbox.clone());
        let following = || tokio::spawn(settings.clone().follow());
        let _settings = watch.then(following).map(AbortOnDropHandle::new);
        let presence = PresenceMonitor::spawn(history.clone(), watch, orphans, report);
        let service = Service {
            inbox: inbox.clone(),
            follower,
            presence,
            history,
            store: store.clone(),
            paths: paths.clone(),
            worktrees: Worktrees::new(paths.worktrees(), inbox.clone()),
            settings,
            board_filled,
        };
        Ok(Self {
            service,
            inbox,
            actor,
            server: None,
            store,
            _settings,
            _lock: lock,
        })
    }
}

/// The variables that say where Smoor and the agents have their data.
pub fn places() -> impl Iterator<Item = &'static str> {
    [
        "SMOOR_HOME",
        "XDG_DATA_HOME",
        "XDG_CONFIG_HOME",
        "XDG_CACHE_HOME",
    ]
    .into_iter()
    .chain(Agents::HOME_VARIABLES)
}
