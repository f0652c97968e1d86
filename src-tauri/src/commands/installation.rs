//! What the page needs to know of this installation, and no engine can tell it.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use smoor_api::{ApiError, Failure};
use tauri::{AppHandle, Manager, State};
use tauri_plugin_autostart::ManagerExt;

use crate::Arguments;
use crate::link::Link;

/// `About`, in `ui/src/shell.svelte.ts`.
#[tauri::command]
pub(crate) fn about(app: AppHandle, link: State<Link>, arguments: State<Arguments>) -> Value {
    let is_demo = arguments.demo_home.is_some();
    json!({
        "is_demo": is_demo,
        "is_first_run": !is_demo && welcome_mark(&app).is_ok_and(|mark| !mark.exists()),
        "starts_at_login": app.autolaunch().is_enabled().unwrap_or(false),
        "home": link.paths().user_home.to_string_lossy(),
        "worktrees": link.paths().worktrees().to_string_lossy(),
        "log": link.paths().log().to_string_lossy(),
    })
}

#[tauri::command]
pub(crate) fn welcomed(app: AppHandle) -> Result<(), ApiError> {
    let path = welcome_mark(&app).map_err(|error| Failure::Usage(error.to_string()))?;
    let written = path
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(&path, ""));
    Ok(written.map_err(|error| Failure::DataFolder {
        path,
        cause: error.to_string(),
    })?)
}

#[tauri::command]
pub(crate) fn start_at_login(app: AppHandle, is_wanted: bool) -> Result<(), ApiError> {
    if app.state::<Arguments>().demo_home.is_some() {
        return Err(Failure::Usage(
            "The demo cannot start at login. Set that in Smoor itself.".to_owned(),
        )
        .into());
    }
    let outcome = if is_wanted {
        app.autolaunch().enable()
    } else {
        app.autolaunch().disable()
    };
    Ok(outcome.map_err(|error| {
        Failure::Usage(format!(
            "That could not be changed: {error}. Use your desktop's settings."
        ))
    })?)
}

#[tauri::command]
pub(crate) fn open_log(link: State<Link>) -> Result<(), ApiError> {
    let log = link.paths().log();
    let failed = |error| {
        Failure::Usage(format!(
            "No viewer could be started ({error}). Open {} yourself.",
            log.display()
        ))
    };
    Ok(open::that_detached(&log).map_err(failed)?)
}

fn welcome_mark(app: &AppHandle) -> tauri::Result<PathBuf> {
    Ok(app.path().app_local_data_dir()?.join("welcomed"))
}
