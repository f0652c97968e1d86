//! Connects a command to an engine: the running one, or a temporary one for this command alone.

use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use smoor_api::{ApiError, CallRequest, Client, Paths, ScanPass, StatusRequest, Verbatim};
use smoor_engine::{Claim, Engine, claim};
use tokio::time::sleep;

use crate::output::print_note;

const PROGRESS_TEMPLATE: &str = "{msg} {wide_bar} {decimal_bytes} of {decimal_total_bytes}";
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// The data folder that a command works on, and the ways to reach its engine.
pub(crate) struct Context {
    paths: Paths,
}

impl Context {
    /// Finds the data folder from the environment.
    pub(crate) fn discover() -> Result<Self, ApiError> {
        Ok(Self {
            paths: Paths::discover()?,
        })
    }

    pub(crate) fn paths(&self) -> &Paths {
        &self.paths
    }

    /// Returns a client of the running engine.
    pub(crate) fn client(&self) -> Client {
        Client::new(self.paths.socket())
    }

    /// Sends a request that needs a running engine, and is refused if there is none.
    pub(crate) async fn call<R: CallRequest>(
        &self,
        request: R,
    ) -> Result<Verbatim<R::Reply>, ApiError> {
        self.client().call_verbatim(request).await
    }

    /// Sends a request that works with or without a running engine.
    pub(crate) async fn query<R: CallRequest>(
        &self,
        request: R,
    ) -> Result<Verbatim<R::Reply>, ApiError> {
        self.with_engine(async |engine| engine.call(request).await)
            .await
    }

    /// Runs `work` against the running engine, or else against a temporary engine.
    ///
    /// Scan progress is shown meanwhile. Afterwards the engine's notices are printed, because they
    /// may explain why a result is incomplete.
    pub(crate) async fn with_engine<T>(
        &self,
        work: impl AsyncFnOnce(&AnyEngine) -> Result<T, ApiError>,
    ) -> Result<T, ApiError> {
        let engine = match claim(&self.paths).await? {
            Claim::Served(client) => AnyEngine::Running(client),
            Claim::Ours(lock) => {
                AnyEngine::Temporary(Box::new(Engine::for_reading(&self.paths, lock).await?))
            }
        };
        let outcome = tokio::select! {
            outcome = work(&engine) => outcome,
            never = engine.show_progress() => match never {},
        };
        engine.print_notices().await;
        if let AnyEngine::Temporary(engine) = engine {
            engine.quit().await;
        }
        outcome
    }
}

/// An engine that answers a command's requests.
pub(crate) enum AnyEngine {
    /// An engine in another process, reached through its socket.
    Running(Client),
    /// An engine in this process, which lasts as long as the command.
    Temporary(Box<Engine>),
}

impl AnyEngine {
    pub(crate) async fn call<R: CallRequest>(
        &self,
        request: R,
    ) -> Result<Verbatim<R::Reply>, ApiError> {
        match self {
            Self::Running(client) => client.call_verbatim(request).await,
            Self::Temporary(engine) => Verbatim::parse(engine.call_raw(request.into()).await?),
        }
    }

    async fn print_notices(&self) {
        if let Ok(status) = self.call(StatusRequest {}).await {
            for notice in &status.notices {
                print_note(notice);
            }
        }
    }

    /// Draws a progress bar on stderr, if that is a terminal. Dropping the future erases the bar.
    async fn show_progress(&self) -> Infallible {
        let style = ProgressStyle::with_template(PROGRESS_TEMPLATE).expect("the template is valid");
        let bar = ProgressBar::no_length()
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        while !bar.is_hidden() {
            sleep(PROGRESS_INTERVAL).await;
            if let Ok(status) = self.call(StatusRequest {}).await
                && let Some(progress) = status.progress
            {
                bar.update(|state| {
                    state.set_len(progress.bytes);
                    state.set_pos(progress.bytes_done);
                });
                bar.set_message(match progress.pass {
                    ScanPass::Fast => "Reading history",
                    ScanPass::Deep => "Indexing, backing up and verifying",
                });
            }
        }
        pending().await
    }
}
