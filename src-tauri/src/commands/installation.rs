//! Reads and changes what belongs to this installation of the desktop app, not to an engine.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Serialize;
use smoor_api::{ApiError, Failure};
use tauri::{AppHandle, Manager, State};
use tauri_plugin_autostart::ManagerExt;

use super::usage_error;
use crate::Arguments;
use crate::engine_link::EngineLink;

/// The facts about this installation that the UI shows. `ui/src/lib/installation.svelte.ts`
/// declares the same type.
#[derive(Serialize)]
pub(super) struct InstallationInfo {
    is_demo: bool,
    /// Whether the user has yet to dismiss the welcome panel.
    is_first_run: bool,
    starts_at_login: bool,
    /// The user's home folder.
    home: String,
    /// The folder in which Smoor creates git worktrees.
    worktrees: String,
    /// The path of the log file.
    log: String,
}

#[tauri::command]
pub(super) fn installation_info(
    app: AppHandle,
    link: State<EngineLink>,
    arguments: State<Arguments>,
) -> InstallationInfo {
    let paths = link.paths();
    let is_demo = arguments.is_demo();
    InstallationInfo {
        is_demo,
        is_first_run: !is_demo && welcome_marker(&app).is_ok_and(|marker| !marker.exists()),
        starts_at_login: app.autolaunch().is_enabled().unwrap_or(false),
        home: paths.user_home.display().to_string(),
        worktrees: paths.worktrees().display().to_string(),
        log: paths.log().display().to_string(),
    }
}

/// Records that the user has seen the welcome panel, so that the panel is not shown again.
#[tauri::command]
pub(super) fn dismiss_welcome(app: AppHandle) -> Result<(), ApiError> {
    let path = welcome_marker(&app).map_err(|error| usage_error(error.to_string()))?;
    create_empty_file(&path).map_err(|error| {
        let cause = error.to_string();
        Failure::DataFolder { path, cause }.into()
    })
}

#[tauri::command]
pub(super) fn set_start_at_login(app: AppHandle, is_enabled: bool) -> Result<(), ApiError> {
    if app.state::<Arguments>().is_demo() {
        return Err(usage_error(
            "The demo cannot start at login. Start Smoor normally to change this setting.",
        ));
    }
    let changed = if is_enabled {
        app.autolaunch().enable()
    } else {
        app.autolaunch().disable()
    };
    changed.map_err(|error| {
        usage_error(format!(
            "Could not change whether Smoor starts at login: {error}. Use your desktop's startup \
             settings instead."
        ))
    })
}

/// Opens the log file in the user's default viewer.
#[tauri::command]
pub(super) fn open_log(link: State<EngineLink>) -> Result<(), ApiError> {
    let log = link.paths().log();
    open::that_detached(&log).map_err(|error| {
        usage_error(format!(
            "Could not start a viewer for the log ({error}). Open {} in a text editor.",
            log.display()
        ))
    })
}

/// Returns the path of the file whose existence means that the welcome panel was dismissed.
fn welcome_marker(app: &AppHandle) -> tauri::Result<PathBuf> {
    Ok(app.path().app_local_data_dir()?.join("welcomed"))
}

fn create_empty_file(path: &Path) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, "")
}
