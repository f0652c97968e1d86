//! Keeps the window's backups of the drafts that no engine has stored yet.

use std::collections::BTreeMap;

use serde_json::Value;
use smoor_api::{ApiError, Failure};
use smoor_engine::DraftBackups;
use tauri::{AppHandle, Manager};

use crate::engine_link::EngineLink;

/// Returns every backup by the key of its draft.
#[tauri::command]
pub(super) async fn read_draft_backups(app: AppHandle) -> BTreeMap<String, Value> {
    DraftBackups::new(app.state::<EngineLink>().paths()).read_all()
}

/// Replaces a draft's backup, or deletes it if `backup` is `None`.
#[tauri::command]
pub(super) async fn set_draft_backup(
    app: AppHandle,
    key: String,
    backup: Option<Value>,
) -> Result<(), ApiError> {
    let link = app.state::<EngineLink>();
    let backups = DraftBackups::new(link.paths());
    let changed = match backup {
        Some(backup) => backups.write(&key, &backup),
        None => backups.delete(&key),
    };
    changed.map_err(|error| {
        let (path, cause) = (link.paths().draft_backups(), error.to_string());
        Failure::DataFolder { path, cause }.into()
    })
}
