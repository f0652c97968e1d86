//! The handlers' shared way to find, read and act on the sessions on the board.

use std::sync::{Arc, Once};

use smoor_api::{ApiError, Failure, Session, Synced, Withdrawal};
use smoor_core::board::{self, Action, Board, BulkAction, Input};
use smoor_core::{AgentId, SessionId};
use smoor_history::{Depth, History, PresenceMonitor, ScanWorker};

use super::{Dependencies, usage};
use crate::actor::Inbox;
use crate::projects::Projects;
use crate::store_failed;

/// Reads and changes the board, first bringing it up to date where the answer depends on that.
pub(super) struct BoardAccess {
    inbox: Inbox,
    history: History,
    scan_worker: ScanWorker,
    presence: PresenceMonitor,
    projects: Projects,
    board_filled: Arc<Once>,
}

impl BoardAccess {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            inbox: dependencies.inbox.clone(),
            history: dependencies.history.clone(),
            scan_worker: dependencies.scan_worker.clone(),
            presence: dependencies.presence.clone(),
            projects: dependencies.projects.clone(),
            board_filled: dependencies.board_filled.clone(),
        }
    }

    /// Returns the id of the one session whose id is, or begins with, `prefix`.
    pub(super) async fn resolve(&self, prefix: &str) -> Result<SessionId, ApiError> {
        let prefix = prefix.trim().to_owned();
        if prefix.is_empty() {
            return Err(usage(
                "The session id is empty. Enter an id from the session list.",
            ));
        }
        self.fill_board();
        let full_id = SessionId::from(prefix.as_str());
        // The board also finds a session by an id that it had earlier, such as a provisional one.
        if let Ok(id) = self.read(&full_id, |session| session.id().clone()).await {
            return Ok(id);
        }
        // A prefix must be unique among all sessions on disk, including any that are new.
        self.refresh().await?;
        let lookup = move |board: &board::Board| match board.ids_with_prefix(&prefix)[..] {
            [] => Err(Failure::NotFound { prefix }),
            [only] => Ok(only.clone()),
            [first, second, ..] => Err(Failure::Ambiguous {
                first: first.clone(),
                second: second.clone(),
                prefix,
            }),
        };
        Ok(self.inbox.with_board(lookup).await??)
    }

    /// Like [`resolve`](Self::resolve), but also returns the session's agent.
    pub(super) async fn resolve_with_agent(
        &self,
        prefix: &str,
    ) -> Result<(AgentId, SessionId), ApiError> {
        let id = self.resolve(prefix).await?;
        self.read(&id, |session| {
            (session.agent().clone(), session.id().clone())
        })
        .await
    }

    /// Runs `read` on a session as the board has it now, without refreshing the board.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        id: &SessionId,
        read: impl FnOnce(&board::Session) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        let key = id.clone();
        let found = self
            .inbox
            .with_board(move |board| board.get(&key).map(read))
            .await?;
        found.ok_or_else(|| {
            let prefix = id.to_string();
            Failure::NotFound { prefix }.into()
        })
    }

    /// Refreshes the board, and returns the session as clients see it.
    pub(super) async fn current_session(&self, id: &SessionId) -> Result<Session, ApiError> {
        self.refresh().await?;
        let mut sessions = [self.read(id, |session| Session::from(session)).await?];
        self.add_stored_verdicts(&mut sessions).await?;
        let [session] = sessions;
        Ok(session)
    }

    /// Returns `session` with the cost of the turn that has just ended. If the scan for that cost
    /// fails, the session is returned as it was, since the turn itself succeeded; the engine's
    /// status reports the failed scan.
    pub(super) async fn with_latest_cost(&self, session: Session) -> Session {
        self.current_session(&session.id).await.unwrap_or(session)
    }

    /// Adds the last stored verdict to each session that has neither a verdict nor a process. A
    /// background scan sends the same verdicts to the board, but a read-only command does not wait
    /// for that scan.
    pub(super) async fn add_stored_verdicts(
        &self,
        sessions: &mut [Session],
    ) -> Result<(), ApiError> {
        let without_verdict: Vec<&mut Session> = sessions
            .iter_mut()
            .filter(|session| session.verdict.is_none() && session.pid.is_none())
            .collect();
        let ids: Vec<SessionId> = without_verdict
            .iter()
            .map(|session| session.id.clone())
            .collect();
        let prover = self.history.prover();
        let mut verdicts = prover.cached_verdicts(&ids).await.map_err(store_failed)?;
        let applicable = move |board: &Board| {
            verdicts.retain(|id, _| board.get(id).is_some_and(|known| !known.may_be_unwritten()));
            verdicts
        };
        let mut verdicts = self.inbox.with_board(applicable).await?;
        for session in without_verdict {
            session.verdict = verdicts.remove(&session.id);
        }
        Ok(())
    }

    /// Sends an action to the session that `prefix` names, and waits for the board's reply.
    pub(super) async fn act(&self, prefix: &str, action: Action) -> Result<Session, ApiError> {
        let id = self.resolve(prefix).await?;
        // The rules must know whether the session is open in another process.
        self.presence.refresh().await;
        let input = |caller| Input::Act { caller, id, action };
        Ok(self.inbox.ask(input).await?)
    }

    /// Withdraws the waiting messages of the session that `prefix` names. Messages that have left
    /// the board are returned even if the change could not be saved, because the reply has the only
    /// copy of them. The session's `refusal` then says what failed.
    pub(super) async fn withdraw(&self, prefix: &str) -> Result<Withdrawal, ApiError> {
        let id = self.resolve(prefix).await?;
        self.presence.refresh().await;
        let (reply, withdrawn) = self.inbox.withdraw(id.clone()).await;
        let session = match reply {
            Err(refusal) if !withdrawn.is_empty() => Session {
                refusal: Some(refusal.into()),
                ..self.read(&id, |session| Session::from(session)).await?
            },
            reply => reply?,
        };
        Ok(Withdrawal { session, withdrawn })
    }

    /// Sends an action that applies to many sessions, and returns those that the board chose.
    pub(super) async fn act_on_many(&self, action: BulkAction) -> Result<Vec<Session>, ApiError> {
        self.presence.refresh().await;
        Ok(self.inbox.ask_many(action).await?)
    }

    /// Brings the board up to date with the transcripts on disk and the running processes.
    pub(super) async fn refresh(&self) -> Result<(), ApiError> {
        self.fill_board();
        let (scanned, ()) = tokio::join!(
            scan(&self.scan_worker, Depth::Fast),
            self.presence.refresh()
        );
        scanned?;
        let (_, refreshed) = tokio::join!(self.projects.check_new(), self.inbox.refresh_details());
        Ok(refreshed?)
    }

    /// Loads the sessions known from earlier scans into the board, once. A long-running engine does
    /// this at its start. An engine inside a single `smoorctl` command delays it, because spend and
    /// search do not need the board.
    fn fill_board(&self) {
        self.board_filled.call_once(|| {
            let history = self.history.clone();
            self.inbox
                .input_lazily(move || Input::SessionsScanned(history.scan_state().summaries()));
        });
    }
}

/// Scans the transcripts for new lines, and waits until the scan is done. The scan either collects
/// only titles and spend, or also updates the search index and the vault.
pub(super) async fn scan(scan_worker: &ScanWorker, depth: Depth) -> Result<Synced, ApiError> {
    Ok(scan_worker.refresh(depth).await.map_err(Failure::Store)?)
}
