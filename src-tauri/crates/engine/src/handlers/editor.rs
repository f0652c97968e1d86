//! Handles the request for the command that opens a session's folder or file in an editor.

use std::path::{Path, PathBuf};

use smoor_api::{ApiError, EditRequest, EditorCommand};
use smoor_core::Refusal;
use tokio::task::spawn_blocking;

use super::{BoardAccess, Dependencies, usage};
use crate::editor::Editor;
use crate::settings::{LiveSettings, expand_home};

pub(super) struct EditorHandler {
    board: BoardAccess,
    settings: LiveSettings,
    user_home: PathBuf,
}

impl EditorHandler {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            board: BoardAccess::new(dependencies),
            settings: dependencies.settings.clone(),
            user_home: dependencies.paths.user_home.clone(),
        }
    }

    pub(super) async fn command(&self, request: EditRequest) -> Result<EditorCommand, ApiError> {
        let id = self.board.resolve(&request.id).await?;
        let folder = self
            .board
            .read(&id, |session| session.folder().map(Path::to_owned))
            .await?;
        let mut target = folder.unwrap_or_default();
        if let Some(path) = &request.path {
            target.push(expand_home(path, &self.user_home));
        }
        if !target.is_absolute() {
            return Err(usage(
                "Smoor does not know this session's folder, so it has nothing to open.",
            ));
        }

        let (configured, home) = (self.settings.editor(), self.user_home.clone());
        let command = spawn_blocking(move || {
            if !target.is_file() && !target.is_dir() {
                return Err(usage(format!(
                    "There is no file or folder at {}. It may have been moved or deleted.",
                    target.display()
                )));
            }
            let line = request.line.filter(|_| target.is_file());
            Ok(Editor::choose(configured, &home)?.command(target, line))
        });
        command.await.map_err(|_| Refusal::Internal)?
    }
}
