//! Writes session records, keep-warm bookings and the drafts of ended terminals to the store.

use smoor_core::board::{Input, Ticket};
use smoor_core::session::SessionRecord;
use smoor_core::warm::PingRecord;
use smoor_core::{Refusal, SessionId};
use smoor_history::History;
use smoor_store::{Store, StoreError};
use smoor_system::tasks::catch_panic;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::Inbox;
use crate::handlers::NEW_SESSION_DRAFT;

/// A queue of writes to the store. They run one at a time and in order, so that an older record
/// never overwrites a newer one. Each save of a record or a booking is answered with a
/// `SaveFinished` input.
pub(super) struct Recorder {
    queue: mpsc::UnboundedSender<QueuedWrite>,
    task: JoinHandle<()>,
}

enum QueuedWrite {
    SaveRecord(Ticket, Box<SessionRecord>),
    SaveBooking(Ticket, PingRecord),
    DeleteRecord(SessionId),
    AppendTerminalDraft(SessionId, String),
    AppendNewSessionDraft(SessionId, String),
    RemoveTerminalDraft { id: SessionId, is_kept: bool },
}

impl Recorder {
    pub(super) fn spawn(store: Store, history: History, inbox: Inbox) -> Self {
        let (queue, mut writes) = mpsc::unbounded_channel::<QueuedWrite>();
        let task = tokio::spawn(async move {
            while let Some(write) = writes.recv().await {
                write.run(&store, &history, &inbox).await;
            }
        });
        Self { queue, task }
    }

    pub(super) fn save_record(&self, ticket: Ticket, record: SessionRecord) {
        self.enqueue(QueuedWrite::SaveRecord(ticket, Box::new(record)));
    }

    pub(super) fn save_booking(&self, ticket: Ticket, booking: PingRecord) {
        self.enqueue(QueuedWrite::SaveBooking(ticket, booking));
    }

    pub(super) fn delete_record(&self, id: SessionId) {
        self.enqueue(QueuedWrite::DeleteRecord(id));
    }

    /// Adds text that the user has typed, and that no agent has got, to a session's terminal draft.
    pub(super) fn append_terminal_draft(&self, id: SessionId, text: String) {
        self.enqueue(QueuedWrite::AppendTerminalDraft(id, text));
    }

    /// Adds text that was typed for the session `id` to the draft of the next new session.
    pub(super) fn append_new_session_draft(&self, id: SessionId, text: String) {
        self.enqueue(QueuedWrite::AppendNewSessionDraft(id, text));
    }

    /// Deletes a session's terminal draft, after adding it to the draft of the next new session if
    /// it `is_kept`.
    pub(super) fn remove_terminal_draft(&self, id: SessionId, is_kept: bool) {
        self.enqueue(QueuedWrite::RemoveTerminalDraft { id, is_kept });
    }

    /// Waits until all queued writes have finished.
    pub(super) async fn finish(self) {
        drop(self.queue);
        self.task.await.ok();
    }

    fn enqueue(&self, write: QueuedWrite) {
        self.queue.send(write).ok();
    }
}

impl QueuedWrite {
    async fn run(self, store: &Store, history: &History, inbox: &Inbox) {
        let (id, ticket, outcome) = match self {
            Self::SaveRecord(ticket, record) => {
                let outcome = guard_write(&record.id, store.save_record(&record)).await;
                if outcome.is_ok() {
                    history
                        .scan_state()
                        .set_name(&record.id, record.preferences.name);
                }
                (record.id, ticket, outcome)
            }
            Self::SaveBooking(ticket, booking) => {
                let usage = history.usage();
                let write = usage.book_ping(&booking, |report| inbox.report(report));
                let outcome = guard_write(&booking.session, write).await;
                (booking.session, ticket, outcome)
            }
            // The board does not wait for the remaining writes, so their failures are only logged.
            Self::DeleteRecord(id) => {
                guard_write(&id, store.remove_record(&id)).await.ok();
                return;
            }
            Self::AppendTerminalDraft(id, text) => {
                let write = append_terminal_draft(store, &id, &text);
                guard_write(&id, write).await.ok();
                return;
            }
            Self::AppendNewSessionDraft(id, text) => {
                let write = store.append_to_draft(NEW_SESSION_DRAFT, vec![text.into()]);
                guard_write(&id, write).await.ok();
                return;
            }
            Self::RemoveTerminalDraft { id, is_kept } => {
                let write = remove_terminal_draft(store, &id, is_kept);
                guard_write(&id, write).await.ok();
                return;
            }
        };
        inbox.input(Input::SaveFinished {
            id,
            ticket,
            outcome,
        });
    }
}

async fn append_terminal_draft(
    store: &Store,
    id: &SessionId,
    text: &str,
) -> Result<(), StoreError> {
    let draft = store.terminal_draft(id).await?;
    store.save_terminal_draft(id, &(draft + text)).await
}

async fn remove_terminal_draft(
    store: &Store,
    id: &SessionId,
    is_kept: bool,
) -> Result<(), StoreError> {
    let text = store.terminal_draft(id).await?;
    if is_kept && !text.is_empty() {
        store
            .append_to_draft(NEW_SESSION_DRAFT, vec![text.into()])
            .await?;
    }
    store.save_terminal_draft(id, "").await
}

/// Runs a write to the store. An error or a panic is logged and returned as a refusal.
async fn guard_write(
    session: &SessionId,
    write: impl Future<Output = Result<(), StoreError>>,
) -> Result<(), Refusal> {
    let cause = match catch_panic(write).await {
        Some(Ok(())) => return Ok(()),
        Some(Err(error)) => error.to_string(),
        None => "an internal error occurred".to_owned(),
    };
    tracing::error!(%session, cause, "could not save a session");
    Err(Refusal::NotRecorded { cause })
}
