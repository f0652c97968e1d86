//! Shows alerts as desktop notifications, and opens the window when a notification is clicked.

use std::collections::VecDeque;
use std::pin::pin;

use futures_util::StreamExt;
use smoor_api::{Alert, sanitize_label};
use tauri::AppHandle;
use tokio::sync::mpsc;

use crate::platform::desktop::{self, NotificationId, Notifier};
use crate::window::{self, Page};

/// How many of the most recent notifications still open their page when they are clicked.
const MAX_CLICKABLE: usize = 200;

/// Shows each alert from the channel. This is a task of its own, so that a desktop that is slow to
/// answer does not delay the tray's updates.
pub(crate) async fn run(app: AppHandle, alerts: mpsc::Receiver<Alert>) {
    if let Err(error) = show_alerts(&app, alerts).await {
        tracing::warn!(%error, "desktop notifications are unavailable");
    }
}

async fn show_alerts(
    app: &AppHandle,
    mut alerts: mpsc::Receiver<Alert>,
) -> Result<(), desktop::Error> {
    let notifier = Notifier::connect().await?;
    let mut clicks = pin!(notifier.clicks().await?);
    let mut shown = VecDeque::<(NotificationId, Page)>::new();
    loop {
        tokio::select! {
            Some(Alert { session, title, body }) = alerts.recv() => {
                let page = session.map_or(Page::Spend, Page::Session);
                if window::is_focused_on(app, &page).await {
                    continue;
                }
                match notifier.show(&sanitize_label(&title), &sanitize_label(&body)).await {
                    Ok(id) => shown.push_front((id, page)),
                    Err(error) => tracing::info!(%error, "could not show a notification"),
                }
                shown.truncate(MAX_CLICKABLE);
            }
            Some(clicked) = clicks.next() => {
                if let Some((_, page)) = shown.iter().find(|(id, _)| *id == clicked) {
                    window::show(app, Some(page));
                }
            }
            else => return Ok(()),
        }
    }
}
