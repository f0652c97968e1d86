//! Starts the shell's parts, handles Tauri's run events, and quits.
//!
//! Closing the window leaves Smoor running only while the user can get back to it through a tray.

use std::error::Error;

use smoor_system::current_process::TerminationSignals;
use tauri::{AppHandle, DragDropEvent, Manager, RunEvent, WindowEvent, async_runtime};

use crate::commands::Subscriptions;
use crate::engine_link::{EngineLink, WorkOnQuit};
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
        quit(app, WorkOnQuit::LetFinish).await;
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
        // The system can end the app without a request to the shell, as the Dock on macOS does.
        RunEvent::Exit => {
            async_runtime::block_on(app.state::<EngineLink>().leave(WorkOnQuit::LetFinish));
        }
        _ => {}
    }
}

/// Quits at the user's request. If sessions are at work, the window first asks whether to stop them.
/// A quit that cannot ask, such as one that a signal causes, lets them finish.
pub(crate) async fn request_quit(app: AppHandle) {
    if app.state::<Arguments>().is_demo() {
        return quit(app, WorkOnQuit::Stop).await;
    }
    if app.state::<EngineLink>().has_work_at_stake().await {
        let app = app.clone();
        let show_dialog = move || window::show_blocking(&app, Some(&Page::ConfirmQuit));
        if matches!(async_runtime::spawn_blocking(show_dialog).await, Ok(Ok(()))) {
            return;
        }
    }
    quit(app, WorkOnQuit::LetFinish).await;
}

/// Ends the app. The engine is dealt with first, in case the main thread is waiting for a frozen
/// display.
pub(crate) async fn quit(app: AppHandle, work: WorkOnQuit) {
    app.state::<EngineLink>().leave(work).await;
    app.exit(0);
}
