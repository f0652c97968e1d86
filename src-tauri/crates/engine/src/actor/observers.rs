//! The background work that adds detail to the cards: what external sessions are doing, and which
//! folders are missing. The actor tells that work which sessions and folders the board has.

use std::sync::Arc;
use std::time::Duration;

use smoor_core::board::{Board, Session};
use smoor_history::{DetailsMonitor, FolderWatch, History, Prober, Report, Reporter, RunMode};
use tokio::time::timeout;

/// How long a request waits to learn what external sessions are doing and which folders are
/// missing. A lost network mount must not hold up a session list.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(2);

/// The handles on the two background tasks that find out what external sessions are doing, and
/// which sessions' folders are missing. Their findings come back as reports in the actor's inbox.
pub(crate) struct Observers {
    details: DetailsMonitor,
    folders: FolderWatch,
}

impl Observers {
    pub(crate) fn spawn(
        history: &History,
        mode: RunMode,
        prober: Arc<Prober>,
        reporter: Reporter,
    ) -> Self {
        Self {
            details: DetailsMonitor::spawn(history, reporter.clone()),
            folders: FolderWatch::spawn(mode, prober, reporter),
        }
    }

    /// Tells the task that follows external sessions which sessions are open outside Smoor, or
    /// which of their transcripts have changed, if `report` says so.
    pub(super) fn note_report(&self, report: &Report, board: &Board) {
        match report {
            Report::OpenElsewhere(holders) => self.details.set_holders(holders.clone()),
            Report::Sessions(summaries) => {
                for summary in summaries {
                    if board.get(&summary.id).is_some_and(Session::is_external) {
                        self.details.transcript_changed(summary.id.clone());
                    }
                }
            }
            _ => {}
        }
    }

    pub(super) fn note_session(&mut self, session: &Session) {
        if let Some(folder) = session.folder() {
            self.folders.add(folder);
        }
    }

    /// Returns a future that resolves once the current activity of external sessions and the
    /// missing folders have been reported, or after [`REFRESH_TIMEOUT`].
    pub(super) fn refresh(&self) -> impl Future<Output = ()> + Send + use<> {
        let (details, folders) = (self.details.flush(), self.folders.refresh());
        async move {
            let both = async { tokio::join!(details, folders) };
            timeout(REFRESH_TIMEOUT, both).await.ok();
        }
    }
}
