//! Asks the running engine, or else one that lasts for this command alone.

use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use smoor_api::{ApiError, CallRequest, Client, Paths, ScanPass, StatusRequest, Verbatim};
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
    pub(crate) async fn call<R: CallRequest>(
        &self,
        request: R,
    ) -> Result<Verbatim<R::Reply>, ApiError> {
        match self {
            Self::Served(client) => client.call_verbatim(request).await,
            Self::Own(engine) => Verbatim::parse(engine.call_raw(request.into()).await?),
        }
    }

    async fn pass_on_notices(&self) {
        if let Ok(status) = self.call(StatusRequest {}).await {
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
            if let Ok(status) = self.call(StatusRequest {}).await
                && let Some(progress) = status.progress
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
