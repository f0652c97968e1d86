use smoor_api::{ApiError, Client, Paths, Request};
use smoor_engine::{Claim, Clock, Engine, Reply, claim};
use tokio::sync::{Mutex, watch};

/// The shell's way to the engine. It goes through the socket even when the engine is in this
/// process, so an attached window and a self-contained one behave alike.
pub(crate) struct Link {
    paths: Paths,
    own_engine: Mutex<Option<Engine>>,
    connected: watch::Sender<()>,
}

impl Link {
    pub(crate) fn new(paths: Paths) -> Self {
        Self { paths, own_engine: Mutex::new(None), connected: watch::Sender::new(()) }
    }

    pub(crate) fn paths(&self) -> &Paths {
        &self.paths
    }

    pub(crate) fn client(&self) -> Client {
        Client::new(self.paths.socket())
    }

    /// Attaches to the engine that has the data folder, or else starts one here.
    pub(crate) async fn connect(&self) -> Result<(), ApiError> {
        let mut own_engine = self.own_engine.lock().await;
        if own_engine.is_none()
            && let Claim::Ours(lock) = claim(&self.paths).await?
        {
            *own_engine = Some(Engine::serve(&self.paths, lock, Clock::system()).await?);
        }
        self.connected.send_replace(());
        Ok(())
    }

    /// Changes with each successful [`connect`](Self::connect).
    pub(crate) fn connections(&self) -> watch::Receiver<()> {
        self.connected.subscribe()
    }

    pub(crate) async fn would_stop_work(&self) -> bool {
        let Some(engine) = &*self.own_engine.lock().await else { return false };
        matches!(engine.call(Request::Status).await, Ok(Reply::Status(status)) if status.pool.live > 0)
    }

    /// An engine that Smoor only attached to runs on.
    pub(crate) async fn quit(&self) {
        if let Some(engine) = self.own_engine.lock().await.take() {
            engine.quit().await;
        }
    }
}
