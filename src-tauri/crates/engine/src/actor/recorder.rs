//! Writes session records and keep-warm bookings to the store.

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

/// A queue of writes to the store. They run one at a time and in order, so that an older record
/// never overwrites a newer one. Each save is answered with a `SaveFinished` input.
pub(super) struct Recorder {
    queue: mpsc::UnboundedSender<QueuedWrite>,
    task: JoinHandle<()>,
}

enum QueuedWrite {
    SaveRecord(Ticket, Box<SessionRecord>),
    SaveBooking(Ticket, PingRecord),
    DeleteRecord(SessionId),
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
            Self::DeleteRecord(id) => {
                // The board does not wait for a deletion, so a failure is only logged.
                guard_write(&id, store.remove_record(&id)).await.ok();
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
