//! Asks the running engine, or else one that lasts for this command alone.

use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::de::DeserializeOwned;
use smoor_api::{ApiError, Client, Failure, ScanPass, Paths, Request, Status};
use smoor_engine::{Claim, Engine, claim};
use tokio::time::sleep;

use crate::output::note;

const REDRAW: Duration = Duration::from_millis(100);

pub(crate) enum Reader {
    Served(Client),
    Own(Box<Engine>),
}

/// Runs `work`, and then passes on any trouble that may have left its result short.
pub(crate) async fn reading<T>(
    paths: &Paths,
    work: impl AsyncFnOnce(&Reader) -> Result<T, ApiError>,
) -> Result<T, ApiError> {
    let reader = match claim(paths).await? {
        Claim::Served(client) => Reader::Served(client),
        Claim::Ours(lock) => Reader::Own(Box::new(Engine::for_reading(paths, lock).await?)),
    };
    let outcome = tokio::select! {
        outcome = work(&reader) => outcome,
        never = reader.show_progress() => match never {},
    };
    reader.pass_on_notices().await;
    if let Reader::Own(engine) = reader {
        engine.quit().await;
    }
    outcome
}

impl Reader {
    pub(crate) async fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T, ApiError> {
        match self {
            Self::Served(client) => client.call(&request).await,
            // Through JSON, as from the socket, so that both ways give the same answer.
            Self::Own(engine) => {
                let reply = serde_json::to_vec(&engine.call(request).await?)
                    .and_then(|json| serde_json::from_slice(&json));
                Ok(reply.map_err(|error| Failure::Disconnected {
                    cause: error.to_string(),
                })?)
            }
        }
    }

    async fn pass_on_notices(&self) {
        if let Ok(status) = self.call::<Status>(Request::Status).await {
            status.notices.iter().for_each(|notice| note(notice));
        }
    }

    /// On stderr, if that is a terminal. The bar is wiped when this is dropped.
    async fn show_progress(&self) -> Infallible {
        let style = ProgressStyle::with_template(
            "{msg} {wide_bar} {decimal_bytes} of {decimal_total_bytes}",
        );
        let bar = ProgressBar::no_length()
            .with_style(style.expect("the template is fixed"))
            .with_finish(ProgressFinish::AndClear);
        while !bar.is_hidden() {
            sleep(REDRAW).await;
            if let Ok(Status {
                progress: Some(progress),
                ..
            }) = self.call(Request::Status).await
            {
                bar.update(|bar| {
                    bar.set_len(progress.bytes);
                    bar.set_pos(progress.bytes_done);
                });
                bar.set_message(match progress.pass {
                    ScanPass::Fast => "Reading history",
                    ScanPass::Deep => "Indexing, copying and proving",
                });
            }
        }
        pending().await
    }
}
