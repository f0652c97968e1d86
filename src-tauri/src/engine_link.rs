//! The shell's connection to the engine, which is always another process.
//!
//! The link starts an engine when the app needs one, replaces an engine that has crashed or that is
//! older than the app, and decides what becomes of the engine when the app quits.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use smoor_api::{ApiError, Client, Paths, QuitRequest, Status, StatusRequest};
use smoor_core::Refusal;
use smoor_engine::{EngineEnvironment, claim, connect_or_start};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

/// How often to look for a change while no usable engine is running.
const ENGINE_POLL_INTERVAL: Duration = Duration::from_secs(2);
/// The pause after a lost connection. An engine that is ending accepts connections for a moment.
const RECONNECT_DELAY: Duration = Duration::from_millis(200);
/// How many crashes within [`CRASH_WINDOW`] are each followed by a new engine. After one more, the
/// user has to ask for a new engine.
const MAX_RESTARTS: usize = 3;
const CRASH_WINDOW: Duration = Duration::from_mins(5);
/// How long the app waits for the engine when it quits. A frozen engine must not keep the app open.
const QUIT_TIMEOUT: Duration = Duration::from_secs(20);

/// Connects the desktop app to the engine.
pub(crate) struct EngineLink {
    paths: Paths,
    state: watch::Sender<LinkState>,
    connected: watch::Sender<()>,
    recent_crashes: Mutex<Vec<Instant>>,
    /// Whether the app is quitting, after which it must not start an engine.
    is_leaving: AtomicBool,
}

/// What the window shows about the engine's process. `ui/src/lib/engineLink.svelte.ts` declares the
/// same type.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct LinkState {
    /// How many times the link has replaced the engine. The window reconnects after each.
    replacements: u32,
    /// What followed the engine's last crash, until the user dismisses the notice.
    crash: Option<CrashOutcome>,
    older_engine: Option<OlderEngine>,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum CrashOutcome {
    Restarted,
    /// The engine has crashed too often to be restarted again.
    GaveUp,
}

/// A running engine from an earlier release than the app.
#[derive(Debug, Clone, Serialize)]
struct OlderEngine {
    version: String,
    /// Whether the engine can be asked to quit. If not, the user has to stop it.
    can_restart: bool,
    /// Whether the user has asked for a restart, which waits until the engine is idle.
    is_restart_pending: bool,
}

/// What happens to the sessions that are at work when the app quits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WorkOnQuit {
    Stop,
    LetFinish,
}

impl EngineLink {
    pub(crate) fn new(paths: Paths) -> Self {
        Self {
            paths,
            state: watch::Sender::default(),
            connected: watch::Sender::new(()),
            recent_crashes: Mutex::default(),
            is_leaving: AtomicBool::new(false),
        }
    }

    pub(crate) fn paths(&self) -> &Paths {
        &self.paths
    }

    pub(crate) fn client(&self) -> Client {
        Client::new(self.paths.socket())
    }

    pub(crate) fn watch_state(&self) -> watch::Receiver<LinkState> {
        self.state.subscribe()
    }

    /// Attaches to the engine that owns the data folder, or starts an engine in the background.
    pub(crate) async fn connect(&self) -> Result<(), ApiError> {
        if self.is_leaving.load(Ordering::Relaxed) {
            return Err(Refusal::Quitting.into());
        }
        connect_or_start(&self.paths, EngineEnvironment::Inherited).await?;
        self.connected.send_replace(());
        Ok(())
    }

    /// Finds out whether the running engine is older than the app, for the window's banner.
    pub(crate) async fn check_version(&self) {
        let version = self.client().version().await.ok();
        let older_engine = version
            .filter(|version| version.is_outdated())
            .map(|version| OlderEngine {
                can_restart: version.accepts_quit(),
                version: version.version,
                is_restart_pending: false,
            });
        self.state
            .send_modify(|state| state.older_engine = older_engine);
    }

    /// Asks an engine that is older than the app to quit once it is idle. The link then starts one
    /// of the app's own version.
    pub(crate) async fn restart_when_idle(&self) -> Result<(), ApiError> {
        let set_pending = |is_pending| {
            self.state.send_modify(|state| {
                if let Some(engine) = &mut state.older_engine {
                    engine.is_restart_pending = is_pending;
                }
            });
        };
        // An idle engine can be gone before its reply has been read.
        set_pending(true);
        let asked = self.client().call(QuitRequest { when_idle: true }).await;
        asked.map(drop).inspect_err(|_| set_pending(false))
    }

    pub(crate) fn dismiss_crash(&self) {
        self.state.send_modify(|state| state.crash = None);
    }

    /// Waits until an engine is running again, after the connection to the last one was lost.
    /// `last_status` is the last that this engine reported, if the app could follow it at all.
    ///
    /// An engine that quit on purpose is not replaced, and neither is one that `smoorctl serve`
    /// ran, because whoever started that engine may start it again.
    pub(crate) async fn wait_for_next_engine(&self, last_status: Option<Status>) {
        let mut connections = self.connected.subscribe();
        sleep(RECONNECT_DELAY).await;
        let was_incompatible = self.outlast_incompatible_engine().await;
        let is_restart_pending = (self.state.borrow().older_engine.as_ref())
            .is_some_and(|engine| engine.is_restart_pending);
        if was_incompatible || is_restart_pending {
            self.replace_engine().await;
        } else if let Some(status) = last_status
            && self.has_crashed(&status).await
        {
            self.recover_from_crash().await;
        }
        self.check_version().await;
        while !self.client().is_running().await {
            timeout(ENGINE_POLL_INTERVAL, connections.changed())
                .await
                .ok();
        }
    }

    /// Waits for as long as an engine runs that the app cannot work with, and returns whether there
    /// was one.
    async fn outlast_incompatible_engine(&self) -> bool {
        let mut was_incompatible = false;
        while (self.client().version().await).is_ok_and(|version| !version.is_compatible()) {
            was_incompatible = true;
            sleep(ENGINE_POLL_INTERVAL).await;
        }
        was_incompatible
    }

    async fn has_crashed(&self, last_status: &Status) -> bool {
        let is_still_running = async || {
            let status = self.client().call(StatusRequest {}).await;
            status.is_ok_and(|status| status.pid == last_status.pid)
        };
        last_status.on_demand && !last_status.is_quitting && !is_still_running().await
    }

    async fn recover_from_crash(&self) {
        let crash_count = {
            let mut crashes = self.recent_crashes.lock();
            crashes.retain(|crash| crash.elapsed() < CRASH_WINDOW);
            crashes.push(Instant::now());
            crashes.len()
        };
        tracing::warn!(crash_count, "the engine ended unexpectedly");
        let outcome = if crash_count <= MAX_RESTARTS {
            self.replace_engine().await;
            CrashOutcome::Restarted
        } else {
            CrashOutcome::GaveUp
        };
        self.state.send_modify(|state| state.crash = Some(outcome));
    }

    /// Starts an engine, and makes the window reconnect. If the start fails, the window's own
    /// attempt shows the error.
    async fn replace_engine(&self) {
        if let Err(error) = self.connect().await {
            tracing::warn!(%error, "could not start another engine");
        }
        self.state.send_modify(|state| state.replacements += 1);
    }

    /// Returns whether the user has to choose what happens to some sessions when the app quits. The
    /// sessions of an engine that `smoorctl serve` runs do not depend on the app.
    pub(crate) async fn has_work_at_stake(&self) -> bool {
        let status = timeout(QUIT_TIMEOUT, self.client().call(StatusRequest {})).await;
        matches!(status, Ok(Ok(status)) if status.on_demand && has_work(&status))
    }

    /// Does what quitting the app means for the engine. Only the first call has an effect.
    ///
    /// An on-demand engine quits with the app, unless it has work that may finish or serves a
    /// terminal. In those cases it exits by itself, once it is no longer needed.
    pub(crate) async fn leave(&self, work: WorkOnQuit) {
        if self.is_leaving.swap(true, Ordering::Relaxed) {
            return;
        }
        let leaving = async {
            let client = self.client();
            let status = client.call(StatusRequest {}).await?;
            let is_needed = has_work(&status) || status.attached_terminals > 0;
            if status.on_demand && (work == WorkOnQuit::Stop || !is_needed) {
                client.call(QuitRequest { when_idle: false }).await?;
                // The data folder can be claimed once the engine has gone.
                claim(&self.paths).await?;
            }
            Ok::<(), ApiError>(())
        };
        match timeout(QUIT_TIMEOUT, leaving).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => tracing::debug!(%error, "there was no engine to stop"),
            Err(_) => tracing::warn!("the engine has not quit in time"),
        }
    }
}

/// Returns whether stopping the engine would interrupt or lose something.
fn has_work(status: &Status) -> bool {
    status.pool.live > 0 || status.pool.held > 0
}
