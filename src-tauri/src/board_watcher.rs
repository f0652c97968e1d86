//! Follows the board for the tray and the notifications, with or without a window.

use std::convert::Infallible;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use smoor_api::{Alert, Alerts, ApiError, Mirror};
use tauri::{AppHandle, Manager, async_runtime};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::link::Link;
use crate::{notifications, tray, window};

/// More than this are dropped while the desktop does not answer.
const ALERTS_WAITING: usize = 32;
const LOOK_FOR_AN_ENGINE: Duration = Duration::from_secs(2);
const BETWEEN_TRIES: Duration = Duration::from_millis(200);

/// As the engine last told it.
#[derive(Default)]
pub(crate) struct Board(Mutex<Mirror>);

impl Board {
    pub(crate) fn lock(&self) -> MutexGuard<'_, Mirror> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) async fn run(app: AppHandle) {
    let (link, tray) = (app.state::<Link>(), tray::Updater::spawn(app.clone()));
    let (sender, alerts) = mpsc::channel(ALERTS_WAITING);
    async_runtime::spawn(notifications::run(app.clone(), alerts));
    // The window tries again, and says why.
    if link.connect().await.is_err() {
        window::show(&app, None);
    }
    let mut connections = link.connections();
    loop {
        let Err(error) = follow(&app, &tray, &sender).await;
        tracing::debug!(%error, "the shell has no engine");
        *app.state::<Board>().lock() = Mirror::default();
        tray.request_update();
        // Whoever stopped an engine may want none, so none is started here. The window offers that.
        while !link.client().is_running().await {
            timeout(LOOK_FOR_AN_ENGINE, connections.changed())
                .await
                .ok();
        }
        // One that is ending can still be reached for a moment.
        sleep(BETWEEN_TRIES).await;
    }
}

async fn follow(
    app: &AppHandle,
    tray: &tray::Updater,
    sender: &mpsc::Sender<Alert>,
) -> Result<Infallible, ApiError> {
    let (mut updates, mut alerts) = (
        app.state::<Link>().client().watch().await?,
        Alerts::default(),
    );
    let board = app.state::<Board>();
    loop {
        let update = updates.next().await?;
        alerts
            .of(&board.lock(), &update)
            .into_iter()
            .for_each(|alert| drop(sender.try_send(alert)));
        board.lock().apply(update);
        tray.request_update();
    }
}
