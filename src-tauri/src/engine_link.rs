use std::sync::Arc;
use std::{io, panic};

use smoor_api::{ApiError, Client, Paths, Request};
use smoor_engine::{Claim, Clock, Engine, Reply, claim};
use tokio::runtime::Runtime;
use tokio::sync::{Mutex, watch};

/// The shell's way to the engine. It goes through the socket even when the engine is in this
/// process, so an attached window and a self-contained one behave alike.
pub(crate) struct Link {
    paths: Paths,
    /// The engine does not share Tauri's runtime, whose tasks can wait for the main thread. So the main
    /// thread can wait for the engine to quit, and a busy window cannot hold up a budget or a park.
    runtime: Runtime,
    /// Only tasks of `runtime` take this lock.
    own_engine: Arc<Mutex<Option<Engine>>>,
    connected: watch::Sender<()>,
}

impl Link {
    pub(crate) fn new(paths: Paths) -> io::Result<Self> {
        Ok(Self {
            paths,
            runtime: Runtime::new()?,
            own_engine: Arc::default(),
            connected: watch::Sender::new(()),
        })
    }

    pub(crate) fn paths(&self) -> &Paths {
        &self.paths
    }

    pub(crate) fn client(&self) -> Client {
        Client::new(self.paths.socket())
    }

    /// Attaches to the engine that has the data folder, or else starts one here.
    pub(crate) async fn connect(&self) -> Result<(), ApiError> {
        let (own_engine, paths) = (self.own_engine.clone(), self.paths.clone());
        let starting = self.on_engine_runtime(async move {
            let mut own_engine = own_engine.lock().await;
            if own_engine.is_none()
                && let Claim::Ours(lock) = claim(&paths).await?
            {
                *own_engine = Some(Engine::serve(&paths, lock, Clock::system()).await?);
            }
            Ok::<(), ApiError>(())
        });
        starting.await?;
        self.connected.send_replace(());
        Ok(())
    }

    /// Changes with each successful [`connect`](Self::connect).
    pub(crate) fn connections(&self) -> watch::Receiver<()> {
        self.connected.subscribe()
    }

    pub(crate) async fn would_stop_work(&self) -> bool {
        let own_engine = self.own_engine.clone();
        let asking = self.on_engine_runtime(async move {
            let Some(engine) = &*own_engine.lock().await else { return false };
            matches!(engine.call(Request::Status).await, Ok(Reply::Status(status)) if status.pool.live > 0)
        });
        asking.await
    }

    /// Stops the engine in this process. An engine that Smoor only attached to runs on.
    pub(crate) async fn quit(&self) {
        let own_engine = self.own_engine.clone();
        let quitting = self.on_engine_runtime(async move {
            // The lock is held to the end, so that a second quit waits for the first.
            let mut own_engine = own_engine.lock().await;
            if let Some(engine) = own_engine.take() {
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
