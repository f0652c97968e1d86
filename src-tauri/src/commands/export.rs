//! Saves a conversation or a spend report to a file that the user chooses.

use std::path::PathBuf;

use smoor_api::{ApiError, Failure, LogRequest, Session, SpendRow, markdown, spend_csv};
use tauri::{State, WebviewWindow};
use tauri_plugin_dialog::DialogExt;
use tokio::sync::oneshot;

use crate::engine_link::EngineLink;

/// The mark that begins an exported CSV file. Without the mark, spreadsheets misread every
/// character that is not ASCII.
const BYTE_ORDER_MARK: char = '\u{feff}';

/// Saves spend rows as CSV. Returns the file's path, or `None` if the user cancels.
#[tauri::command]
pub(super) async fn export_spend(
    window: WebviewWindow,
    rows: Vec<SpendRow>,
    file_name: String,
) -> Result<Option<PathBuf>, ApiError> {
    let csv = format!("{BYTE_ORDER_MARK}{}", spend_csv(&rows));
    save_as(&window, file_name, csv).await
}

/// Saves a conversation as Markdown. Returns the file's path, or `None` if the user cancels.
#[tauri::command]
pub(super) async fn export_conversation(
    window: WebviewWindow,
    link: State<'_, EngineLink>,
    session: Session,
) -> Result<Option<PathBuf>, ApiError> {
    let id = session.id.to_string();
    let file_name = format!("{id}.md");
    let entries = link.client().call(LogRequest { id }).await?;
    save_as(&window, file_name, markdown(&session, &entries)).await
}

/// Shows the system's save dialog, and writes `contents` to the file that the user chooses.
async fn save_as(
    window: &WebviewWindow,
    suggested_name: String,
    contents: String,
) -> Result<Option<PathBuf>, ApiError> {
    let (sender, picked) = oneshot::channel();
    let dialog = window.dialog().file().set_parent(window);
    dialog.set_file_name(suggested_name).save_file(|file| {
        sender.send(file).ok();
    });
    let file = picked.await.ok().flatten();
    let Some(path) = file.and_then(|file| file.into_path().ok()) else {
        return Ok(None);
    };
    match tokio::fs::write(&path, contents).await {
        Ok(()) => Ok(Some(path)),
        Err(error) => {
            let cause = error.to_string();
            Err(Failure::NotSaved { path, cause }.into())
        }
    }
}
