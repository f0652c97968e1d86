//! Files that are dropped on the window. The page itself is told only their names, and cannot read them.

use std::path::PathBuf;

use serde_json::json;
use smoor_api::image_at;
use tauri::{AppHandle, Manager};

/// An image is handed over as one, and any other file by its path. `ui/src/composer/images.ts` takes them.
pub(crate) fn hand_over(app: &AppHandle, window: &str, dropped: &[PathBuf]) {
    let (mut images, mut paths) = (Vec::new(), Vec::new());
    for path in dropped {
        match path.is_file().then(|| image_at(path)) {
            Some(Ok(image)) => images.push(image),
            _ => paths.push(path.to_string_lossy()),
        }
    }
    let event = json!({"detail": {"images": images, "paths": paths}});
    app.get_webview_window(window).map(|it| {
        it.eval(format!(
            "dispatchEvent(new CustomEvent('smoor-dropped', {event}))"
        ))
    });
}
