//! The shell's connection to the engine, which may run in this process or in another.

use std::sync::Arc;
use std::{io, panic};

use smoor_api::{ApiError, Client, Paths, StatusRequest};
use smoor_engine::{Claim, Clock, Engine, claim};
use tokio::runtime::Runtime;
use tokio::sync::{Mutex, watch};

/// Connects the desktop app to the engine, and owns the engine if the app had to start one.
///
/// Requests go through the socket even when the engine runs in this process, so the app behaves the
/// same either way.
pub(crate) struct EngineLink {
    paths: Paths,
    /// The embedded engine's own runtime. Tasks on Tauri's runtime can wait for the main thread.
    /// With a separate runtime, the main thread can safely wait for the engine to quit, and a busy
    /// window cannot delay a budget or a park.
    runtime: Runtime,
    /// The engine that runs in this process, if any. Only tasks on `runtime` take this lock.
    embedded_engine: Arc<Mutex<Option<Engine>>>,
    connected: watch::Sender<()>,
}

impl EngineLink {
    pub(crate) fn new(paths: Paths) -> io::Result<Self> {
        Ok(Self {
            paths,
            runtime: Runtime::new()?,
            embedded_engine: Arc::default(),
            connected: watch::Sender::new(()),
        })
    }

    pub(crate) fn paths(&self) -> &Paths {
        &self.paths
    }

    pub(crate) fn client(&self) -> Client {
        Client::new(self.paths.socket())
    }

    /// Attaches to the engine that owns the data folder, or starts an engine in this process.
    pub(crate) async fn connect(&self) -> Result<(), ApiError> {
        let (embedded_engine, paths) = (self.embedded_engine.clone(), self.paths.clone());
        let starting = self.on_engine_runtime(async move {
            let mut embedded_engine = embedded_engine.lock().await;
            if embedded_engine.is_none()
                && let Claim::Ours(lock) = claim(&paths).await?
            {
                *embedded_engine = Some(Engine::serve(&paths, lock, Clock::system()).await?);
            }
            Ok::<(), ApiError>(())
        });
        starting.await?;
        self.connected.send_replace(());
        Ok(())
    }

    /// Returns a receiver that is notified after each successful [`connect`](Self::connect).
    pub(crate) fn connections(&self) -> watch::Receiver<()> {
        self.connected.subscribe()
    }

    /// Returns whether quitting the app would stop a live session. Only the sessions of an embedded
    /// engine stop with the app.
    pub(crate) async fn would_stop_work(&self) -> bool {
        let embedded_engine = self.embedded_engine.clone();
        let asking = self.on_engine_runtime(async move {
            let Some(engine) = &*embedded_engine.lock().await else {
                return false;
            };
            let status = engine.call(StatusRequest {}).await;
            status.is_ok_and(|status| status.pool.live > 0)
        });
        asking.await
    }

    /// Stops the engine that runs in this process. An engine in another process keeps running.
    pub(crate) async fn stop_embedded_engine(&self) {
        let embedded_engine = self.embedded_engine.clone();
        let quitting = self.on_engine_runtime(async move {
            // The lock is held to the end, so that a second quit waits for the first.
            let mut embedded_engine = embedded_engine.lock().await;
            if let Some(engine) = embedded_engine.take() {
                engine.quit().await;
            }
        });
        quitting.await;
    }

    async fn on_engine_runtime<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> T {
        // Nothing cancels the task, so it can fail only by a panic.
        self.runtime
            .spawn(task)
            .await
            .unwrap_or_else(|error| panic::resume_unwind(error.into_panic()))
    }
}
