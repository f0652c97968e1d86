use smoor_core::Refusal;
use smoor_core::board::{Input, Ticket};
use smoor_core::session::Record;
use smoor_store::Store;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::actor::Inbox;

/// Stores records one after another, so that an older one never lands on a newer.
pub(crate) struct Recorder {
    queue: mpsc::UnboundedSender<(Ticket, Record)>,
    task: JoinHandle<()>,
}

impl Recorder {
    pub(crate) fn spawn(store: Store, inbox: Inbox) -> Self {
        let (queue, mut records) = mpsc::unbounded_channel::<(Ticket, Record)>();
        let task = tokio::spawn(async move {
            while let Some((ticket, record)) = records.recv().await {
                let outcome = store.save_record(&record).await.map_err(|error| {
                    tracing::error!(session = %record.id, %error, "a session could not be recorded");
                    Refusal::NotRecorded { cause: error.to_string() }
                });
                inbox.input(Input::Recorded { id: record.id, ticket, outcome });
            }
        });
        Self { queue, task }
    }

    pub(crate) fn save(&self, ticket: Ticket, record: Record) {
        self.queue.send((ticket, record)).ok();
    }

    /// Returns when every record has been written.
    pub(crate) async fn finish(self) {
        drop(self.queue);
        self.task.await.ok();
    }
}
