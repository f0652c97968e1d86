//! The commands with which the UI follows and controls the engine's process.

use smoor_api::ApiError;
use tauri::ipc::Channel;
use tauri::{AppHandle, State, async_runtime};

use super::Subscriptions;
use crate::engine_link::{EngineLink, LinkState, WorkOnQuit};
use crate::lifecycle;

/// Sends the state of the link to the engine to `channel`, now and after every change.
#[tauri::command]
pub(super) fn watch_engine_link(
    link: State<EngineLink>,
    subscriptions: State<Subscriptions>,
    channel: Channel<LinkState>,
) {
    let mut states = link.watch_state();
    states.mark_changed();
    let channel_id = channel.id();
    let forwarder = async_runtime::spawn(async move {
        while states.changed().await.is_ok() {
            let state = states.borrow_and_update().clone();
            channel.send(state).ok();
        }
    });
    subscriptions.add(channel_id, forwarder);
}

/// Replaces an engine that is older than the app, once that engine is idle.
#[tauri::command]
pub(super) async fn restart_engine_when_idle(link: State<'_, EngineLink>) -> Result<(), ApiError> {
    link.restart_when_idle().await
}

#[tauri::command]
pub(super) fn dismiss_engine_crash(link: State<EngineLink>) {
    link.dismiss_crash();
}

/// Quits without asking. The UI calls this once the user has chosen what happens to the sessions.
#[tauri::command]
pub(super) async fn quit(app: AppHandle, work: WorkOnQuit) {
    lifecycle::quit(app, work).await;
}
