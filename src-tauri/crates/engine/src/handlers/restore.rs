//! Handles the requests that bring a session back: onto the board, or into a terminal.

use std::collections::BTreeSet;
use std::path::PathBuf;

use smoor_api::{ApiError, RestoreManyRequest, RestoreRequest, ResumeRequest, Session, Terminal};
use smoor_core::SessionId;
use smoor_core::board::{
    self, Action, BulkAction, Consent, ProofRequest, ReleaseOptions, RestoreOptions,
};
use smoor_history::History;

use super::{BoardAccess, Dependencies, Folders};
use crate::launch;

pub(super) struct RestoreHandlers {
    board: BoardAccess,
    folders: Folders,
    history: History,
}

impl RestoreHandlers {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            board: BoardAccess::new(dependencies),
            folders: Folders::new(dependencies),
            history: dependencies.history.clone(),
        }
    }

    pub(super) async fn restore(&self, request: RestoreRequest) -> Result<Session, ApiError> {
        let (id, options) = self.prepare(&request).await?;
        self.board.act(id.as_str(), Action::Restore(options)).await
    }

    pub(super) async fn restore_many(
        &self,
        request: RestoreManyRequest,
    ) -> Result<Vec<Session>, ApiError> {
        let mut ids = BTreeSet::new();
        for id in &request.ids {
            ids.insert(self.board.resolve(id).await?);
        }
        let parked = request.parked;
        self.board
            .act_on_many(BulkAction::Restore { ids, parked })
            .await
    }

    pub(super) async fn restore_lost(&self) -> Result<Vec<Session>, ApiError> {
        self.board.refresh().await?;
        self.board.act_on_many(BulkAction::RestoreLost).await
    }

    pub(super) async fn resume(&self, request: ResumeRequest) -> Result<Terminal, ApiError> {
        let ResumeRequest(request) = request;
        self.board.refresh().await?;
        let (id, options) = self.prepare(&request).await?;
        let release = Action::ReleaseToTerminal(ReleaseOptions {
            folder: options.folder.clone(),
            home: options.home,
            consent: options.consent,
        });
        let session = self.board.act(id.as_str(), release).await?;

        let (proof_request, preferences) = self
            .board
            .read(&id, |session| {
                (
                    session.proof_request(options.folder),
                    session.preferences().clone(),
                )
            })
            .await?;
        let command = launch::terminal_command(&self.history, proof_request, preferences).await?;
        let notes = session.verdict.map(|verdict| verdict.notes);
        Ok(Terminal::new(id, notes.unwrap_or_default(), &command))
    }

    /// Validates a restore request, and repairs the transcript if the request asks for that.
    /// Returns the session to continue with, which after a repair is the repaired copy, and how to
    /// restore it.
    async fn prepare(
        &self,
        request: &RestoreRequest,
    ) -> Result<(SessionId, RestoreOptions), ApiError> {
        let mut options = self.restore_options(request).await?;
        let id = self.board.resolve(&request.id).await?;
        if !request.repair {
            return Ok((id, options));
        }
        let folder = options.folder.clone();
        let repairable = self
            .board
            .read(&id, |session| proof_request_if_repairable(session, folder))
            .await?;
        let Some(original) = repairable else {
            return Ok((id, options));
        };

        // The copy is a new session, so it must be told which folder the original ran in.
        options.folder = original.folder.clone();
        let repair = ProofRequest {
            home: options.home.clone(),
            consent: options.consent,
            ..original
        };
        let copy = self.history.repairs().repair(repair).await?;
        self.board.refresh().await?;
        Ok((copy, options))
    }

    async fn restore_options(&self, request: &RestoreRequest) -> Result<RestoreOptions, ApiError> {
        let home = self.folders.optional_absolute(request.home.as_deref())?;
        let folder = match &request.cwd {
            Some(cwd) => Some(self.folders.trusted(cwd, request.trust).await?),
            None => None,
        };
        Ok(RestoreOptions {
            folder,
            home,
            parked: request.parked,
            ignores_invalid_settings: request.ignore_invalid_settings,
            consent: Consent {
                accept: request.accept,
                from_vault: request.from_vault,
                start_work: request.start_work,
            },
        })
    }
}

/// Returns the proof to run before a session is repaired. Only a parked or closed session that has
/// not been forgotten can be repaired. For any other session this returns `None`, and the restore
/// proceeds without a repair.
fn proof_request_if_repairable(
    session: &board::Session,
    folder: Option<PathBuf>,
) -> Option<ProofRequest> {
    let is_repairable = session.inactive_state().is_some() && !session.facts().is_forgotten;
    is_repairable.then(|| session.proof_request(folder))
}
