//! The updates for one client that watches the board with paging.

use std::collections::BTreeSet;
use std::sync::Arc;

use smoor_api::{BoardUpdate, PagingState, Session, Status};
use smoor_core::SessionId;
use smoor_core::board::{Board, PagedView, Paging, ViewChanges};
use tokio::sync::broadcast;

use super::feed::{MAX_BACKLOG, UpdateReceiver};

/// The engine's status and spend counter, which every update of the board includes, whichever
/// sessions it carries.
pub(super) struct EngineSummary {
    pub status: Status,
    pub spend_revision: u64,
}

/// The `watch` stream of one client that asked for only some of the closed sessions. The client
/// gets only the changes to its own [`PagedView`].
pub(super) struct PagedWatch {
    id: String,
    view: PagedView,
    updates: broadcast::Sender<Arc<BoardUpdate>>,
    /// The last update that the client was given.
    last_update: Option<Arc<BoardUpdate>>,
}

impl PagedWatch {
    pub(super) fn new(id: String, paging: Paging) -> Self {
        Self {
            id,
            view: PagedView::new(paging),
            updates: broadcast::Sender::new(MAX_BACKLOG),
            last_update: None,
        }
    }

    pub(super) fn has_client(&self) -> bool {
        self.updates.receiver_count() > 0
    }

    /// Returns a snapshot of the sessions that this client has asked for, and a receiver for every
    /// update after that snapshot.
    pub(super) fn subscribe(
        &mut self,
        board: &Board,
        engine: &EngineSummary,
    ) -> (BoardUpdate, UpdateReceiver) {
        let changes = self.view.snapshot(board);
        let snapshot = BoardUpdate {
            snapshot: true,
            ..self.next_update(changes, engine)
        };
        self.last_update = Some(Arc::new(snapshot.clone()));
        (snapshot, self.updates.subscribe())
    }

    pub(super) fn set_paging(&mut self, paging: Paging, board: &Board, engine: &EngineSummary) {
        let changes = self.view.set_paging(board, paging);
        self.send(changes, engine);
    }

    pub(super) fn publish(
        &mut self,
        changed: &BTreeSet<SessionId>,
        board: &Board,
        engine: &EngineSummary,
    ) {
        let changes = self.view.update(board, changed);
        self.send(changes, engine);
    }

    /// Sends an update, unless the update would tell the client nothing new.
    fn send(&mut self, changes: ViewChanges, engine: &EngineSummary) {
        let update = self.next_update(changes, engine);
        let is_repeat = self
            .last_update
            .as_ref()
            .is_some_and(|last| last.status == update.status && last.paging == update.paging);
        if is_repeat && update.sessions.is_empty() && update.removed.is_empty() {
            return;
        }
        let update = Arc::new(update);
        self.last_update = Some(update.clone());
        self.updates.send(update).ok();
    }

    fn next_update(&self, changes: ViewChanges, engine: &EngineSummary) -> BoardUpdate {
        BoardUpdate {
            number: self.last_update.as_ref().map_or(0, |last| last.number + 1),
            snapshot: false,
            sessions: changes.sessions.into_iter().map(Session::from).collect(),
            removed: changes.removed,
            status: engine.status.clone(),
            paging: Some(PagingState {
                watch: self.id.clone(),
                revision: self.view.revision(),
                closed_count: self.view.closed_count(),
                hidden: self.view.hidden().cloned().collect(),
                spend_revision: engine.spend_revision,
            }),
        }
    }
}
