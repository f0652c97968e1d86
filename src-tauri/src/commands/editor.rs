//! Opens a session's folder, or one of its files, in the user's editor.

use smoor_api::{ApiError, EditRequest, Failure};
use tauri::State;

use super::terminal::run_launcher;
use crate::engine_link::EngineLink;
use crate::platform;

/// Starts the editor, in a new terminal window if the editor needs one. The command comes from the
/// engine, so that the UI cannot choose what is run.
#[tauri::command]
pub(super) async fn launch_editor(
    link: State<'_, EngineLink>,
    request: EditRequest,
) -> Result<(), ApiError> {
    let editor = link.client().call(request).await?;
    if !editor.needs_terminal {
        return Ok(editor.spawn()?);
    }
    let launcher = platform::terminal::launcher(&editor.argv()).map_err(|cause| {
        let cause = format!("{} needs a terminal, but {cause}", editor.program.display());
        Failure::NoEditor { cause }
    })?;
    run_launcher(launcher).await
}
