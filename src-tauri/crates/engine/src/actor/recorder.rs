use smoor_core::board::{Input, Ticket};
use smoor_core::session::SessionRecord;
use smoor_core::warm::PingRecord;
use smoor_core::{Refusal, SessionId};
use smoor_history::History;
use smoor_store::{Store, StoreError};
use smoor_system::tasks::catch_panic;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::actor::Inbox;

/// Stores records and bookings one after another, so that an older one never lands on a newer.
pub(crate) struct Recorder {
    queue: mpsc::UnboundedSender<Write>,
    task: JoinHandle<()>,
}

enum Write {
    Save(Ticket, Box<SessionRecord>),
    Book(Ticket, PingRecord),
    Remove(SessionId),
}

impl Recorder {
    pub(crate) fn spawn(store: Store, history: History, inbox: Inbox) -> Self {
        let (queue, mut writes) = mpsc::unbounded_channel();
        let task = tokio::spawn(async move {
            while let Some(write) = writes.recv().await {
                match write {
                    Write::Save(ticket, record) => {
                        let outcome = logged(&record.id, store.save_record(&record)).await;
                        if outcome.is_ok() {
                            history
                                .scan_state()
                                .set_name(&record.id, record.preferences.name);
                        }
                        inbox.input(Input::SaveFinished {
                            id: record.id,
                            ticket,
                            outcome,
                        });
                    }
                    Write::Book(ticket, booking) => {
                        let outcome = logged(
                            &booking.session,
                            history
                                .usage()
                                .book_ping(&booking, |report| inbox.report(report)),
                        )
                        .await;
                        inbox.input(Input::SaveFinished {
                            id: booking.session,
                            ticket,
                            outcome,
                        });
                    }
                    Write::Remove(id) => drop(logged(&id, store.remove_record(&id)).await),
                }
            }
        });
        Self { queue, task }
    }

    pub(crate) fn save(&self, ticket: Ticket, record: SessionRecord) {
        self.queue.send(Write::Save(ticket, record.into())).ok();
    }

    pub(crate) fn book(&self, ticket: Ticket, booking: PingRecord) {
        self.queue.send(Write::Book(ticket, booking)).ok();
    }

    pub(crate) fn remove(&self, id: SessionId) {
        self.queue.send(Write::Remove(id)).ok();
    }

    /// Returns when every record has been written.
    pub(crate) async fn finish(self) {
        drop(self.queue);
        self.task.await.ok();
    }
}

async fn logged(
    session: &SessionId,
    write: impl Future<Output = Result<(), StoreError>>,
) -> Result<(), Refusal> {
    let outcome = catch_panic(write)
        .await
        .map_or(Err("the store has a bug".to_owned()), |it| {
            it.map_err(|error| error.to_string())
        });
    outcome.map_err(|cause| {
        tracing::error!(%session, cause, "a session could not be recorded");
        Refusal::NotRecorded { cause }
    })
}
