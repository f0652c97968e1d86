//! A quit that the user chose asks first if it would cut work short. One by a signal cannot.

use tauri::{AppHandle, Manager, async_runtime};

use crate::link::Link;
use crate::window::{self, Page};

pub(crate) async fn ask_or_quit(app: AppHandle) {
    if !app.state::<Link>().would_stop_work().await {
        return app.exit(0);
    }
    async_runtime::spawn_blocking(move || {
        if window::open(&app, Some(&Page::Quit)).is_err() {
            app.exit(0);
        }
    });
}

#[tauri::command]
pub(crate) fn quit(app: AppHandle) {
    app.exit(0);
}
