//! The task that keeps both passes in step with the disk.

use std::collections::BTreeSet;
use std::mem;
use std::path::PathBuf;
use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};
use smoor_agents::Agents;
use smoor_api::Synced;
use smoor_core::{Refusal, SessionId};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::deep::{DeepPass, Waiter};
use crate::proof::not_recorded;
use crate::watching::{Touched, Watch, next_change};
use crate::{Depth, History, Report, Reporter, Scanner, Supervisor, blocking};

/// How often to look whether the day has turned, and to rescan if watching does not work.
const TICK: Duration = Duration::from_secs(10);
/// How soon a scan that could not be stored is tried again. Budgets hold all work up until it succeeds.
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// A handle on the task. The task ends when the last handle is dropped.
#[derive(Debug, Clone)]
pub struct ScanWorker {
    history: History,
    orders: mpsc::UnboundedSender<Order>,
}

/// What to erase before a scan.
enum Erasure {
    Session(SessionId),
    OldText(SessionId),
}

struct Order {
    erasure: Option<Erasure>,
    depth: Depth,
    waiter: Waiter,
}

struct Task {
    history: History,
    scanner: Scanner,
    deep: DeepPass,
    report: Reporter,
    follows: bool,
    watch: Option<Watch>,
    watch_failure: Option<String>,
    has_failed: bool,
    today: Timestamp,
    reconfigured: watch::Receiver<Agents>,
}

impl ScanWorker {
    /// If it `follows`, both passes run at once and whenever a file changes. Else only on a refresh.
    pub fn spawn(history: History, scanner: Scanner, follows: bool, report: Reporter) -> Self {
        let (orders, mut received) = mpsc::unbounded_channel();
        let mut task = Task {
            deep: DeepPass::new(history.clone(), report.clone(), follows),
            history: history.clone(),
            scanner,
            report,
            follows,
            watch: None,
            watch_failure: None,
            has_failed: false,
            today: Timestamp::MIN,
            reconfigured: history.agents.subscribe(),
        };
        tokio::spawn(async move {
            let mut restarts = Supervisor::new("fast pass");
            while restarts.should_restart_after(task.run(&mut received)).await {}
        });
        Self { history, orders }
    }

    /// Returns once all that is on disk at this moment has been read to this depth.
    pub async fn refresh(&self, depth: Depth) -> Result<Synced, String> {
        self.order(None, depth).await
    }

    /// Removes all of a session's text from Smoor's files, for good. If Smoor is killed once the
    /// title is gone, the next deep pass removes the rest.
    pub async fn forget(&self, id: SessionId) -> Result<(), String> {
        self.order(Some(Erasure::Session(id)), Depth::Search)
            .await?;
        self.history
            .finish_erasures()
            .await
            .map_err(|error| error.to_string())
    }

    /// Removes the text that was edited out of a session's files from all of Smoor's files, and accepts the edit.
    /// The old copies go last, so that their deletion is still offered after a failure or a kill.
    pub async fn drop_old_copies(&self, id: &SessionId) -> Result<(), Refusal> {
        self.history.prepare_drop(id).await?;
        let erased = self
            .order(Some(Erasure::OldText(id.clone())), Depth::Search)
            .await;
        erased.map_err(|cause| Refusal::NotRecorded { cause })?;
        let team = Vec::from_iter(self.history.books().team_of(id));
        self.history
            .store
            .scrub_old_text(&team)
            .await
            .map_err(not_recorded)?;
        self.history.delete_old_copies(id).await
    }

    async fn order(&self, erasure: Option<Erasure>, depth: Depth) -> Result<Synced, String> {
        let (waiter, outcome) = oneshot::channel();
        self.orders
            .send(Order {
                erasure,
                depth,
                waiter,
            })
            .ok();
        outcome
            .await
            .map_err(|_| "The scan has stopped. Start Smoor again.".to_owned())?
    }
}

impl Task {
    async fn run(&mut self, received: &mut mpsc::UnboundedReceiver<Order>) {
        if self.follows {
            self.start_over().await;
        }
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        ticks.reset();
        let mut orders = Vec::new();
        loop {
            tokio::select! {
                count = received.recv_many(&mut orders, usize::MAX) => match count {
                    0 => return,
                    _ => self.obey(mem::take(&mut orders)).await,
                },
                touched = next_change(&mut self.watch) => match touched {
                    Touched { start_over: true, .. } => self.start_over().await,
                    Touched { places, .. } => self.scan(places, Vec::new()).await,
                },
                Ok(()) = self.reconfigured.changed(), if self.follows => self.take_up_settings().await,
                sessions = self.history.next_recheck(), if self.follows => self.deep.recheck(sessions),
                () = sleep(RETRY_DELAY), if self.follows && self.has_failed => {
                    self.scan(BTreeSet::new(), Vec::new()).await;
                }
                _ = ticks.tick(), if self.follows => {
                    // A remembered home can come back, as when its disk is mounted.
                    self.history.refresh_homes();
                    if self.watch_failure.is_some() {
                        self.start_over().await;
                    } else if self.today != start_of_today() {
                        self.scan(BTreeSet::new(), Vec::new()).await;
                    }
                }
            }
        }
    }

    async fn obey(&mut self, orders: Vec<Order>) {
        let mut waiting = Vec::new();
        for Order {
            erasure,
            depth,
            waiter,
        } in orders
        {
            let outcome = match erasure {
                Some(Erasure::Session(id)) => self.scanner.forget(&id, &*self.report).await,
                Some(Erasure::OldText(id)) => self.scanner.erase_old_text(&id).await,
                None => Ok(()),
            };
            match outcome {
                Ok(()) => waiting.push((depth, waiter)),
                Err(error) => drop(waiter.send(Err(error.to_string()))),
            }
        }
        self.history.refresh_homes();
        self.scan(self.scanner.roots(), waiting).await;
    }

    async fn take_up_settings(&mut self) {
        (self.report)(Report::Sessions(self.history.summaries()));
        (self.report)(Report::Today(self.history.spent_today()));
        self.start_over().await;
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

    async fn scan(&mut self, places: BTreeSet<PathBuf>, waiting: Vec<(Depth, Waiter)>) {
        // What a failed scan left unread can be anywhere.
        let places = if self.has_failed {
            self.scanner.roots()
        } else {
            places
        };
        let outcome = self.scanner.scan(places, &*self.report).await.map_err(|error| {
            format!("New history cannot be stored: {error}. Check that Smoor's data folder has room and is writable.")
        });
        let had_failed = mem::replace(&mut self.has_failed, outcome.is_err());
        let has_news = !outcome
            .as_ref()
            .is_ok_and(|scanned| scanned.counts.files_read == 0);
        let is_new_day = mem::replace(&mut self.today, start_of_today()) != self.today;
        let notices = [
            outcome.as_ref().err().cloned(),
            self.watch_failure.clone(),
            self.history.unreadable_notice(),
        ];
        (self.report)(Report::Notices(
            Depth::Fast,
            notices.into_iter().flatten().collect(),
        ));
        (self.report)(Report::Progress(Depth::Fast, None));
        if self.follows && (has_news || is_new_day) {
            (self.report)(Report::Today(self.history.spent_today()));
        }
        // After the totals, so that nothing is let through on the old ones.
        if had_failed != self.has_failed {
            (self.report)(Report::SpendIsCurrent(!self.has_failed));
        }

        match outcome {
            Ok(scanned) => self.deep.take_over(scanned, waiting),
            Err(error) => waiting
                .into_iter()
                .for_each(|(_, waiter)| drop(waiter.send(Err(error.clone())))),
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
    ZonedDateTime::now()
        .start_of_day()
        .expect("today is within the calendar's range")
        .timestamp()
}
