//! Starts the shell's parts, handles Tauri's run events, and quits.
//!
//! Closing the window leaves Smoor running only while the user can get back to it through a tray.

use std::error::Error;

use smoor_system::current_process::TerminationSignals;
use tauri::{AppHandle, DragDropEvent, Manager, RunEvent, WindowEvent, async_runtime};

use crate::commands::Subscriptions;
use crate::engine_link::EngineLink;
use crate::window::{self, Page};
use crate::{Arguments, board_watcher, demo, tray};

/// Creates the tray icon and the window, and starts the app's background tasks.
pub(crate) fn set_up(app: AppHandle) -> Result<(), Box<dyn Error>> {
    if let Err(error) = tray::create(&app) {
        tracing::warn!(%error, "could not create the tray icon; closing the window will quit");
    }
    async_runtime::spawn(board_watcher::run(app.clone()));
    if app.state::<Arguments>().is_demo() {
        async_runtime::spawn(demo::set_up_board(app.clone()));
    }
    if !app.state::<Arguments>().tray {
        window::show_blocking(&app, None)?;
    }
    async_runtime::spawn(tray::show_window_when_tray_is_missing(app.clone()));

    // Signal handlers can be installed only inside a runtime.
    let mut termination = async_runtime::block_on(async { TerminationSignals::catch() });
    async_runtime::spawn(async move {
        termination.requested().await;
        // The agents are stopped first, in case the main thread is waiting for a frozen display.
        app.state::<EngineLink>().stop_embedded_engine().await;
        app.exit(0);
    });
    Ok(())
}

/// Handles one event of Tauri's main loop.
pub(crate) fn handle_event(app: &AppHandle, event: RunEvent) {
    match event {
        RunEvent::WindowEvent {
            event: WindowEvent::CloseRequested { api, .. },
            ..
        } if !tray::is_visible(app) => {
            api.prevent_close();
            async_runtime::spawn(request_quit(app.clone()));
        }
        RunEvent::WindowEvent {
            event: WindowEvent::DragDrop(DragDropEvent::Drop { paths, .. }),
            ..
        } => window::forward_dropped_files(app, &paths),
        // An exit request without a code means that the last window was closed.
        RunEvent::ExitRequested {
            code: None, api, ..
        } if tray::is_visible(app) => {
            app.state::<Subscriptions>().cancel_all();
            api.prevent_exit();
            async_runtime::spawn_blocking(smoor_system::memory::release_unused);
        }
        #[cfg(target_os = "macos")]
        RunEvent::Reopen { .. } => window::show(app, None),
        RunEvent::Exit => {
            async_runtime::block_on(app.state::<EngineLink>().stop_embedded_engine());
        }
        _ => {}
    }
}

/// Quits at the user's request. If quitting would stop a live session, the window asks for
/// confirmation first. A quit that a signal causes does not come through here, and never asks.
pub(crate) async fn request_quit(app: AppHandle) {
    if !app.state::<EngineLink>().would_stop_work().await {
        app.exit(0);
        return;
    }
    async_runtime::spawn_blocking(move || {
        if window::show_blocking(&app, Some(&Page::ConfirmQuit)).is_err() {
            app.exit(0);
        }
    });
}
