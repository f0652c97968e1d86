//! The Tauri commands that the UI invokes.
//!
//! [`relay`] carries the engine's API. The other commands need the desktop rather than the engine.
//! Their callers are `shell.ts`, `installation.svelte.ts` and `draftBackup.ts` in `ui/src/lib`.

mod draft_backups;
mod editor;
mod engine;
mod export;
mod installation;
mod relay;
mod terminal;

use std::path::PathBuf;

use smoor_api::{ApiError, Failure, Theme};
use tauri::ipc::Invoke;
use tauri::{Url, WebviewWindow};
use tauri_plugin_dialog::DialogExt;
use tokio::sync::oneshot;

pub(crate) use self::relay::Subscriptions;
use crate::window::native_theme;

/// Returns the handler that dispatches every command.
pub(crate) fn handler() -> impl Fn(Invoke) -> bool + Send + Sync + 'static {
    tauri::generate_handler![
        draft_backups::read_draft_backups,
        draft_backups::set_draft_backup,
        editor::launch_editor,
        engine::dismiss_engine_crash,
        engine::quit,
        engine::restart_engine_when_idle,
        engine::watch_engine_link,
        export::export_conversation,
        export::export_spend,
        installation::dismiss_welcome,
        installation::installation_info,
        installation::open_log,
        installation::set_start_at_login,
        relay::acknowledge,
        relay::call,
        relay::connect,
        relay::subscribe,
        relay::unsubscribe,
        terminal::attach_command,
        terminal::attach_in_terminal,
        terminal::resume_command,
        terminal::resume_in_terminal,
        open_link,
        pick_folder,
        set_theme,
        set_zoom,
    ]
}

/// Opens a link in the user's default program. A link in a transcript can name anything, so only
/// web and email links are opened.
#[tauri::command]
fn open_link(url: Url) -> Result<(), ApiError> {
    if !matches!(url.scheme(), "http" | "https" | "mailto") {
        return Err(usage_error(format!(
            "Smoor opens only web and email links, so it did not open {url}."
        )));
    }
    open::that_detached(url.as_str()).map_err(|error| {
        usage_error(format!(
            "Could not start a browser ({error}). Copy this address instead: {url}"
        ))
    })
}

/// Shows the system's folder picker. Returns `None` if the user cancels.
#[tauri::command]
async fn pick_folder(window: WebviewWindow) -> Option<PathBuf> {
    let (sender, picked) = oneshot::channel();
    let dialog = window.dialog().file().set_parent(&window);
    dialog.pick_folder(|folder| {
        sender.send(folder).ok();
    });
    picked.await.ok()??.into_path().ok()
}

/// Applies a theme to the title bar and the system's dialogs. The page applies its own colours.
#[tauri::command]
fn set_theme(window: WebviewWindow, theme: Theme) -> tauri::Result<()> {
    window.set_theme(native_theme(theme))
}

/// Zooms the page. A `factor` of 1 is the normal size.
#[tauri::command]
fn set_zoom(window: WebviewWindow, factor: f64) -> tauri::Result<()> {
    window.set_zoom(factor)
}

fn usage_error(message: impl Into<String>) -> ApiError {
    Failure::Usage(message.into()).into()
}
