//! Follows the engine's board for the tray and the notifications, whether or not a window is open.

use std::convert::Infallible;
use std::mem;

use parking_lot::{Mutex, MutexGuard};
use smoor_api::{Alert, AlertTracker, ApiError, BoardMirror, WatchRequest};
use smoor_core::board::Paging;
use tauri::{AppHandle, Manager, async_runtime};
use tokio::sync::mpsc;

use crate::engine_link::EngineLink;
use crate::{Arguments, notifications, tray, window};

/// How many alerts can wait for a desktop that is slow to answer. Further alerts are dropped.
const ALERT_QUEUE_CAPACITY: usize = 32;

/// The copy of the board that the tray and the notifications use. Of the closed sessions that need
/// nothing from the user, it has only the newest. It is empty while no engine is connected.
#[derive(Default)]
pub(crate) struct SharedBoard(Mutex<BoardMirror>);

impl SharedBoard {
    pub(crate) fn lock(&self) -> MutexGuard<'_, BoardMirror> {
        self.0.lock()
    }
}

/// Connects to an engine, and follows its board and that of each later engine. Never returns.
pub(crate) async fn run(app: AppHandle) {
    let link = app.state::<EngineLink>();
    let tray = tray::Updater::spawn(app.clone());
    let (alert_sender, alert_receiver) = mpsc::channel(ALERT_QUEUE_CAPACITY);
    async_runtime::spawn(notifications::run(app.clone(), alert_receiver));
    // Without `--tray` a window is already being created, and a second call would open another.
    if link.connect().await.is_err() && app.state::<Arguments>().tray {
        // The window makes its own attempt to connect, and shows the error.
        window::show(&app, None);
    }
    loop {
        link.check_version().await;
        let Err(error) = follow_board(&app, &tray, &alert_sender).await;
        tracing::debug!(%error, "the shell lost its connection to the engine");
        let last_status = mem::take(&mut *app.state::<SharedBoard>().lock()).status;
        tray.request_update();
        link.wait_for_next_engine(last_status).await;
    }
}

/// Applies one engine's updates to the [`SharedBoard`], until the connection fails.
async fn follow_board(
    app: &AppHandle,
    tray: &tray::Updater,
    alert_sender: &mpsc::Sender<Alert>,
) -> Result<Infallible, ApiError> {
    let client = app.state::<EngineLink>().client();
    let paging = Some(Paging {
        closed_limit: tray::MAX_CLOSED_SESSIONS,
        ..Paging::default()
    });
    let mut updates = client.subscribe(WatchRequest { paging }).await?;
    let mut alerts = AlertTracker::default();
    let board = app.state::<SharedBoard>();
    loop {
        let update = updates.next().await?;
        for alert in alerts.alerts_for(&board.lock(), &update) {
            alert_sender.try_send(alert).ok();
        }
        board.lock().apply(update);
        tray.request_update();
    }
}
