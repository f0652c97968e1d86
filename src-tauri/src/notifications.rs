//! Shows alerts, and opens the session of one that is clicked.

use std::collections::VecDeque;
use std::pin::pin;

use futures_util::StreamExt;
use smoor_api::{Alert, as_label};
use tauri::AppHandle;
use tokio::sync::mpsc;

use crate::desktop::{self, Notifier};
use crate::window::{self, Page};

const REMEMBERED: usize = 200;

/// Apart from the tray, which a desktop that is slow to answer must not hold up.
pub(crate) async fn run(app: AppHandle, alerts: mpsc::Receiver<Alert>) {
    if let Err(error) = show_all(&app, alerts).await {
        tracing::warn!(%error, "there will be no notifications");
    }
}

async fn show_all(
    app: &AppHandle,
    mut alerts: mpsc::Receiver<Alert>,
) -> Result<(), desktop::Error> {
    let (notifier, mut shown) = (Notifier::connect().await?, VecDeque::<(u32, Page)>::new());
    let mut clicks = pin!(notifier.clicks().await?);
    loop {
        tokio::select! {
            Some(Alert { session, title, body }) = alerts.recv() => {
                let page = session.map_or(Page::Spend, Page::Session);
                if window::is_in_view(app, &page).await {
                    continue;
                }
                match notifier.show(&as_label(&title), &as_label(&body)).await {
                    Ok(number) => shown.push_front((number, page)),
                    Err(error) => tracing::info!(%error, "a notification was not shown"),
                }
                shown.truncate(REMEMBERED);
            }
            Some(clicked) = clicks.next() => {
                if let Some((_, page)) = shown.iter().find(|(number, _)| *number == clicked) {
                    window::show(app, Some(page));
                }
            }
            else => return Ok(()),
        }
    }
}
