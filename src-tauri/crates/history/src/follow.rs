//! The task that keeps the store and the board in step with the disk.

use std::collections::BTreeSet;
use std::future::pending;
use std::path::PathBuf;
use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};
use smoor_core::Spend;
use smoor_core::session::Summary;
use smoor_store::StoreError;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{MissedTickBehavior, interval};

use crate::watch::{Touched, Watch};
use crate::{Scanner, blocking};

/// How often to look whether the day has turned, and to rescan if watching does not work.
const TICK: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, PartialEq)]
pub enum Report {
    Sessions {
        summaries: Vec<Summary>,
        files_left: usize,
    },
    /// Ends every scan.
    Scanned {
        today: Spend,
        notices: Vec<String>,
    },
}

/// A handle on the task. The task ends when the last handle is dropped.
#[derive(Debug, Clone)]
pub struct Follower {
    refreshes: mpsc::UnboundedSender<Refresh>,
}

type Refresh = oneshot::Sender<Result<(), String>>;

struct Task<R> {
    scanner: Scanner,
    report: R,
    watch: Option<Watch>,
    watch_failure: Option<String>,
    scan_failure: Option<String>,
    today: (Timestamp, Spend),
}

impl Follower {
    /// With `watch`, scans at once and whenever a file changes. Without, only on a refresh.
    pub fn spawn(scanner: Scanner, watch: bool, report: impl Fn(Report) + Send + Sync + 'static) -> Self {
        let (refreshes, requests) = mpsc::unbounded_channel();
        let today = (start_of_today(), Spend::default());
        let task = Task { scanner, report, watch: None, watch_failure: None, scan_failure: None, today };
        tokio::spawn(task.run(watch, requests));
        Self { refreshes }
    }

    /// Returns once all that is on disk at this moment has been reported.
    pub async fn refresh(&self) -> Result<(), String> {
        let (done, outcome) = oneshot::channel();
        self.refreshes.send(done).ok();
        outcome.await.map_err(|_| "the scan has stopped".to_owned())?
    }
}

impl<R: Fn(Report) + Sync> Task<R> {
    async fn run(mut self, watch: bool, mut refreshes: mpsc::UnboundedReceiver<Refresh>) {
        if watch {
            self.start_over().await;
        }
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        ticks.reset();
        let mut waiting = Vec::new();
        loop {
            tokio::select! {
                count = refreshes.recv_many(&mut waiting, usize::MAX) => {
                    if count == 0 {
                        return;
                    }
                    self.scan(self.scanner.roots()).await;
                    for done in waiting.drain(..) {
                        done.send(self.scan_failure.clone().map_or(Ok(()), Err)).ok();
                    }
                }
                touched = next_change(&mut self.watch) => match touched {
                    Touched { start_over: true, .. } => self.start_over().await,
                    Touched { places, .. } => self.scan(places).await,
                },
                _ = ticks.tick() => {
                    if self.watch_failure.is_some() || self.scan_failure.is_some() {
                        self.start_over().await;
                    } else if self.today.0 != start_of_today() {
                        self.scan(BTreeSet::new()).await;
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
            Err(error) => {
                let seconds = TICK.as_secs();
                (None, Some(format!("Transcripts cannot be watched ({error}), so they are read every {seconds} s.")))
            }
        };
        self.scan(self.scanner.roots()).await;
    }

    async fn scan(&mut self, places: BTreeSet<PathBuf>) {
        let outcome = self.try_scan(places).await;
        self.scan_failure = outcome.err().map(|error| {
            format!("New history cannot be stored: {error}. Check that Smoor's data folder has room and is writable.")
        });
        let notices = [self.scan_failure.clone(), self.watch_failure.clone(), self.scanner.notice()];
        (self.report)(Report::Scanned {
            today: self.today.1.clone(),
            notices: notices.into_iter().flatten().collect(),
        });
    }

    async fn try_scan(&mut self, places: BTreeSet<PathBuf>) -> Result<(), StoreError> {
        let report = &self.report;
        self.scanner.scan(places, |summaries, files_left| report(Report::Sessions { summaries, files_left })).await?;
        let start = start_of_today();
        self.today = (start, self.scanner.spend_since(start).await?);
        Ok(())
    }
}

async fn next_change(watch: &mut Option<Watch>) -> Touched {
    match watch {
        Some(watch) => watch.next().await,
        None => pending().await,
    }
}

fn start_of_today() -> Timestamp {
    ZonedDateTime::now().start_of_day().expect("today is within the calendar's range").timestamp()
}
