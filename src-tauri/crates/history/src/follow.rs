//! The task that keeps both passes in step with the disk.

use std::collections::BTreeSet;
use std::mem;
use std::path::PathBuf;
use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};
use smoor_api::{Pass, Synced};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{MissedTickBehavior, interval};

use crate::index::{Indexer, Waiter};
use crate::scan::Scanned;
use crate::watch::{Touched, Watch, next_change};
use crate::{History, Report, Reporter, Scanner, blocking};

/// How often to look whether the day has turned, and to rescan if watching does not work.
const TICK: Duration = Duration::from_secs(10);

/// A handle on the task. The task ends when the last handle is dropped.
#[derive(Debug, Clone)]
pub struct Follower {
    refreshes: mpsc::UnboundedSender<(Pass, Waiter)>,
}

struct Task {
    history: History,
    scanner: Scanner,
    indexer: Option<Indexer>,
    report: Reporter,
    follows: bool,
    watch: Option<Watch>,
    watch_failure: Option<String>,
    has_failed: bool,
    today: Timestamp,
}

impl Follower {
    /// If it `follows`, both passes run at once and whenever a file changes. Else only on a refresh.
    pub fn spawn(history: History, scanner: Scanner, follows: bool, report: Reporter) -> Self {
        let (refreshes, requests) = mpsc::unbounded_channel();
        let (indexer, watch, watch_failure, today) = (None, None, None, Timestamp::MIN);
        let task = Task { history, scanner, indexer, report, follows, watch, watch_failure, has_failed: false, today };
        tokio::spawn(task.run(requests));
        Self { refreshes }
    }

    /// Returns once all that is on disk at this moment has been through the passes up to `pass`.
    pub async fn refresh(&self, pass: Pass) -> Result<Synced, String> {
        let (done, outcome) = oneshot::channel();
        self.refreshes.send((pass, done)).ok();
        outcome.await.map_err(|_| "The scan has stopped. Start Smoor again.".to_owned())?
    }
}

impl Task {
    async fn run(mut self, mut refreshes: mpsc::UnboundedReceiver<(Pass, Waiter)>) {
        if self.follows {
            self.start_over().await;
        }
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        ticks.reset();
        let mut waiting = Vec::new();
        loop {
            tokio::select! {
                count = refreshes.recv_many(&mut waiting, usize::MAX) => match count {
                    0 => return,
                    _ => self.scan(self.scanner.roots(), mem::take(&mut waiting)).await,
                },
                touched = next_change(&mut self.watch) => match touched {
                    Touched { start_over: true, .. } => self.start_over().await,
                    Touched { places, .. } => self.scan(places, Vec::new()).await,
                },
                _ = ticks.tick(), if self.follows => {
                    if self.watch_failure.is_some() || self.has_failed {
                        self.start_over().await;
                    } else if self.today != start_of_today() {
                        self.scan(BTreeSet::new(), Vec::new()).await;
                    }
                }
            }
        }
    }

    /// The watch begins before the scan, so that no change falls between them.
    async fn start_over(&mut self) {
        let roots = self.scanner.roots();
        self.watch = None;
        (self.watch, self.watch_failure) = match blocking(move || Watch::new(roots)).await {
            Ok(watch) => (Some(watch), None),
            Err(error) => (None, Some(unwatchable(&error))),
        };
        self.scan(self.scanner.roots(), Vec::new()).await;
    }

    async fn scan(&mut self, places: BTreeSet<PathBuf>, waiting: Vec<(Pass, Waiter)>) {
        let outcome = self.scanner.scan(places, &*self.report).await.map_err(|error| {
            format!("New history cannot be stored: {error}. Check that Smoor's data folder has room and is writable.")
        });
        self.has_failed = outcome.is_err();
        let has_news = !outcome.as_ref().is_ok_and(|scanned| scanned.counts.files_read == 0);
        let is_new_day = mem::replace(&mut self.today, start_of_today()) != self.today;
        let notices = [outcome.as_ref().err().cloned(), self.watch_failure.clone(), self.history.unreadable_notice()];
        (self.report)(Report::Notices(Pass::Fast, notices.into_iter().flatten().collect()));
        (self.report)(Report::Progress(Pass::Fast, None));
        if self.follows && (has_news || is_new_day) {
            (self.report)(Report::Today(self.history.books().spend_since(self.today)));
        }

        let mut deep = Vec::new();
        for (pass, waiter) in waiting {
            match (pass, &outcome) {
                (Pass::Deep, Ok(scanned)) => deep.push((waiter, scanned.counts)),
                _ => drop(waiter.send(outcome.as_ref().map(|scanned| scanned.counts).map_err(String::clone))),
            }
        }
        if let Ok(Scanned { files, .. }) = outcome
            && (self.follows || !deep.is_empty())
        {
            if self.indexer.is_none() {
                let spawned = Indexer::spawn(self.history.clone(), self.report.clone());
                self.indexer =
                    spawned.inspect_err(|error| tracing::error!(%error, "the deep pass could not start")).ok();
            }
            if let Some(indexer) = &self.indexer {
                indexer.index(files, deep);
            }
        }
    }
}

pub(crate) fn unwatchable(error: &notify::Error) -> String {
    format!(
        "Transcripts cannot be watched ({error}), so they are read every {} s. If the system has no watches left, raise \
         fs.inotify.max_user_watches and max_user_instances.",
        TICK.as_secs()
    )
}

fn start_of_today() -> Timestamp {
    ZonedDateTime::now().start_of_day().expect("today is within the calendar's range").timestamp()
}
