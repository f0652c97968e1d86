//! Handles the requests that read and change the settings file.

use smoor_api::{ApiError, ConfigureRequest, SettingsFile, Status};

use super::Dependencies;
use crate::actor::Inbox;
use crate::settings::LiveSettings;

pub(super) struct SettingsHandlers {
    inbox: Inbox,
    settings: LiveSettings,
}

impl SettingsHandlers {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            inbox: dependencies.inbox.clone(),
            settings: dependencies.settings.clone(),
        }
    }

    pub(super) fn file(&self) -> SettingsFile {
        self.settings.file()
    }

    pub(super) async fn configure(&self, request: ConfigureRequest) -> Result<Status, ApiError> {
        self.settings.update(request.patch).await?;
        Ok(self.inbox.status().await?)
    }
}
