//! Passes the files that are dropped on the window to the UI, which cannot read files itself.

use std::path::PathBuf;

use serde_json::json;
use smoor_api::read_image_as_url;
use tauri::AppHandle;

/// Dispatches a DOM event with the contents of the dropped images and the paths of the other
/// files. `ui/src/components/message-field/images.ts` describes the event.
pub(crate) fn forward_dropped_files(app: &AppHandle, dropped: &[PathBuf]) {
    let Some(window) = super::current(app) else {
        return;
    };
    let (mut images, mut paths) = (Vec::new(), Vec::new());
    for path in dropped {
        if path.is_file()
            && let Ok(image) = read_image_as_url(path)
        {
            images.push(image);
        } else {
            paths.push(path.to_string_lossy());
        }
    }
    let event = json!({"detail": {"images": images, "paths": paths}});
    let script = format!("dispatchEvent(new CustomEvent('smoor-dropped', {event}))");
    if let Err(error) = window.eval(script) {
        tracing::warn!(%error, "could not pass the dropped files to the window");
    }
}
