//! The two ways back for a session: onto the board, and into a terminal.

use smoor_api::{ApiError, RestoreRequest, Session, Terminal};
use smoor_core::SessionId;
use smoor_core::board::{
    Action, BulkAction, Consent, ProofRequest, ReleaseOptions, RestoreOptions,
};

use crate::service::Service;

impl Service {
    pub(crate) async fn restore(&self, request: RestoreRequest) -> Result<Session, ApiError> {
        let (id, restore) = self.prepare(&request).await?;
        self.act(id.as_str(), Action::Restore(restore)).await
    }

    /// The latest get the free slots, and the rest come back parked, so that nothing is evicted for them.
    pub(crate) async fn restore_lost(&self) -> Result<Vec<Session>, ApiError> {
        self.refresh().await?;
        Ok(self.inbox.ask_many(BulkAction::RestoreLost).await?)
    }

    pub(crate) async fn resume(&self, request: RestoreRequest) -> Result<Terminal, ApiError> {
        self.refresh().await?;
        let (
            id,
            RestoreOptions {
                folder,
                home,
                consent,
                ..
            },
        ) = self.prepare(&request).await?;
        let options = ReleaseOptions {
            folder: folder.clone(),
            home,
            consent,
        };
        let session = self
            .act(id.as_str(), Action::ReleaseToTerminal(options))
            .await?;
        let subject = self
            .look(id.clone(), |session| session.proof_request(folder))
            .await?;
        let command =
            crate::launch::terminal_command(&self.history, subject, session.permission_mode)
                .await?;
        Ok(Terminal::new(
            id,
            session
                .verdict
                .map(|verdict| verdict.notes)
                .unwrap_or_default(),
            &command,
        ))
    }

    pub(crate) async fn drop_old_copies(&self, id: &str) -> Result<Session, ApiError> {
        let id = self.resolve(id).await?;
        self.refresh().await?;
        self.follower.drop_old_copies(&id).await?;
        self.show(id).await
    }

    /// Returns the session to go on with, which after a repair is the copy, and how to restore it.
    async fn prepare(
        &self,
        request: &RestoreRequest,
    ) -> Result<(SessionId, RestoreOptions), ApiError> {
        let &RestoreRequest {
            trust,
            parked,
            accept,
            from_vault,
            repair,
            start_work,
            ..
        } = request;
        let ignores_invalid_settings = request.ignore_invalid_settings;
        let home = request
            .home
            .as_deref()
            .map(|home| self.absolute(home))
            .transpose()?;
        let consent = Consent {
            accept,
            from_vault,
            start_work,
        };
        let folder = match &request.cwd {
            Some(cwd) => Some(self.trusted_folder(cwd, trust).await?),
            None => None,
        };
        let id = self.resolve(&request.id).await?;
        let chosen = folder.clone();
        let at_rest = self.look(id.clone(), |it| {
            it.inactive_state()
                .filter(|_| !it.facts().is_forgotten)
                .map(|_| it.proof_request(chosen))
        });
        let Some(subject) = at_rest.await?.filter(|_| repair) else {
            return Ok((
                id,
                RestoreOptions {
                    folder,
                    home,
                    parked,
                    ignores_invalid_settings,
                    consent,
                },
            ));
        };

        let folder = subject.folder.clone();
        let copy = self
            .history
            .repairs()
            .repair(ProofRequest {
                home: home.clone(),
                consent,
                ..subject
            })
            .await?;
        self.refresh().await?;
        Ok((
            copy,
            RestoreOptions {
                folder,
                home,
                parked,
                ignores_invalid_settings,
                consent,
            },
        ))
    }
}
