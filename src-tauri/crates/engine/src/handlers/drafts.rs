//! Handles the requests made while the user writes a message: drafts, and `@` file suggestions.

use smoor_api::{ApiError, DraftRequest, FilesRequest, SaveDraftRequest};
use smoor_core::Message;
use smoor_store::Store;
use tokio::task::spawn_blocking;

use super::message::validate_images;
use super::{Dependencies, Folders, mentions};
use crate::store_failed;

/// The key under which the unsent first message of the next new session is stored. Other drafts are
/// stored under their session's id.
pub(crate) const NEW_SESSION_DRAFT: &str = "new";

pub(super) struct DraftHandlers {
    store: Store,
    folders: Folders,
}

impl DraftHandlers {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            store: dependencies.store.clone(),
            folders: Folders::new(dependencies),
        }
    }

    pub(super) async fn draft(&self, request: DraftRequest) -> Result<Message, ApiError> {
        Ok(self.store.draft(&request.key).await.map_err(store_failed)?)
    }

    pub(super) async fn save_draft(&self, request: SaveDraftRequest) -> Result<(), ApiError> {
        let SaveDraftRequest { key, text, images } = request;
        if let Some(text) = text {
            let saved = self.store.save_draft_text(&key, &text).await;
            saved.map_err(store_failed)?;
        }
        if let Some(images) = images {
            let images = validate_images(&images, 0)?;
            let saved = self.store.save_draft_images(&key, &images).await;
            saved.map_err(store_failed)?;
        }
        Ok(())
    }

    pub(super) async fn files(&self, request: FilesRequest) -> Result<Vec<String>, ApiError> {
        let folder = self.folders.absolute(&request.cwd)?;
        let suggestions = spawn_blocking(move || mentions::suggest_paths(&folder, &request.text));
        Ok(suggestions.await.unwrap_or_default())
    }
}
