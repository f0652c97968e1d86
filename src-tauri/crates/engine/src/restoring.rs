//! The two ways back for a session: onto the board, and into a terminal.

use std::cmp::Reverse;

use futures_util::future::try_join_all;
use smoor_api::{ApiError, Filter, RestoreRequest, Session, Terminal};
use smoor_core::SessionId;
use smoor_core::board::{Action, Consent, Restore, Subject};
use smoor_core::session::{CloseCause, State};

use crate::service::Service;

impl Service {
    pub(crate) async fn restore(&self, request: RestoreRequest) -> Result<Session, ApiError> {
        let (id, restore) = self.prepare(&request).await?;
        self.act(id.as_str(), Action::Restore(restore)).await
    }

    /// The latest get the free slots, and the rest come back parked, so that nothing is evicted for them.
    pub(crate) async fn restore_lost(&self) -> Result<Vec<Session>, ApiError> {
        let mut lost = self
            .list(Filter {
                state: Some(State::Closed),
                ..Filter::default()
            })
            .await?;
        lost.retain(|session| {
            session
                .closed
                .is_some_and(|closed| closed.cause == CloseCause::Lost)
        });
        lost.sort_by_key(|session| Reverse(session.last_activity));
        let pool = self.inbox.with_board(|board| board.pool()).await?;
        let restore = async |index: usize, id: SessionId| {
            let parked = index >= pool.cap.saturating_sub(pool.used);
            self.act_among_many(
                id,
                Action::Restore(Restore {
                    parked,
                    ..Restore::default()
                }),
            )
            .await
        };
        try_join_all(
            lost.into_iter()
                .enumerate()
                .map(|(index, session)| restore(index, session.id)),
        )
        .await
    }

    pub(crate) async fn resume(&self, request: RestoreRequest) -> Result<Terminal, ApiError> {
        self.refresh().await?;
        let (
            id,
            Restore {
                folder,
                home,
                consent,
                ..
            },
        ) = self.prepare(&request).await?;
        if self
            .look(id.clone(), |it| {
                matches!(it.state(), State::Idle | State::Live)
            })
            .await?
        {
            self.act(id.as_str(), Action::Park).await?;
        }
        let session = self
            .act(
                id.as_str(),
                Action::Release {
                    folder: folder.clone(),
                    home,
                    consent,
                },
            )
            .await?;
        let subject = self
            .look(id.clone(), |session| session.subject(folder))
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
    async fn prepare(&self, request: &RestoreRequest) -> Result<(SessionId, Restore), ApiError> {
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
            it.rest()
                .filter(|_| !it.facts().is_forgotten)
                .map(|_| it.subject(chosen))
        });
        let Some(subject) = at_rest.await?.filter(|_| repair) else {
            return Ok((
                id,
                Restore {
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
            .repair(Subject {
                home: home.clone(),
                consent,
                ..subject
            })
            .await?;
        self.refresh().await?;
        Ok((
            copy,
            Restore {
                folder,
                home,
                parked,
                ignores_invalid_settings,
                consent,
            },
        ))
    }
}
