//! The task that keeps both passes up to date with the disk.

use std::collections::BTreeSet;
use std::mem;
use std::path::PathBuf;
use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};
use smoor_agents::Agents;
use smoor_api::Synced;
use smoor_core::{Refusal, SessionId};
use smoor_system::tasks::{Supervisor, run_blocking};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{MissedTickBehavior, interval, sleep};

use super::Scanner;
use super::deep_pass::{DeepPass, Waiter};
use crate::erasure::{Eraser, OldCopies};
use crate::homes::Homes;
use crate::state::{ProblemCause, SharedScanState};
use crate::usage::UsageReports;
use crate::vault::RecheckQueue;
use crate::watch::{TreeWatch, next_change};
use crate::{Depth, History, Report, Reporter, RunMode};

/// How often to check whether a new day has begun, and to rescan if watching does not work.
const TICK_INTERVAL: Duration = Duration::from_secs(10);
/// How soon to retry a scan that could not be stored. Budgets block all work until it succeeds.
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// A handle on the background task that scans the history for titles and spend, and then passes it
/// on to the search index and the vault. The task ends when the last handle is dropped.
#[derive(Debug, Clone)]
pub struct ScanWorker {
    requests: mpsc::UnboundedSender<ScanRequest>,
    eraser: Eraser,
    old_copies: OldCopies,
}

/// A request to scan every home.
struct ScanRequest {
    erasure: Option<Erasure>,
    waiter: Waiter,
}

/// The text that the user has asked Smoor to erase from its own files, which is done before the
/// next scan.
enum Erasure {
    /// Erases all text of a session that the user has told Smoor to forget.
    Session(SessionId),
    /// Erases only the text that was edited out of a session's files.
    OldText(SessionId),
}

/// The state of the task that scans the history. The state survives a restart of the task after a
/// panic.
struct ScanLoop {
    scanner: Scanner,
    deep_pass: DeepPass,
    state: SharedScanState,
    homes: Homes,
    usage: UsageReports,
    rechecks: RecheckQueue,
    report: Reporter,
    mode: RunMode,
    agent_changes: watch::Receiver<Agents>,
    watch: Option<TreeWatch>,
    /// The notice that explains why the homes cannot be watched.
    watch_failure: Option<String>,
    last_scan_failed: bool,
    /// The start of the local day on which the last scan ran.
    last_scan_day: Timestamp,
}

impl ScanWorker {
    /// Starts the task that scans the history. In [`RunMode::Continuous`], the task scans at once
    /// and again whenever a file changes.
    pub fn spawn(history: History, scanner: Scanner, mode: RunMode, report: Reporter) -> Self {
        let parts = &history.parts;
        let mut scan_loop = ScanLoop {
            scanner,
            deep_pass: DeepPass::new(parts.clone(), report.clone(), mode),
            state: parts.state.clone(),
            homes: parts.homes.clone(),
            usage: parts.usage.clone(),
            rechecks: parts.rechecks.clone(),
            report,
            mode,
            agent_changes: parts.homes.subscribe(),
            watch: None,
            watch_failure: None,
            last_scan_failed: false,
            last_scan_day: Timestamp::MIN,
        };
        let (requests, mut receiver) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let mut supervisor = Supervisor::new("fast pass");
            while supervisor
                .should_restart_after(scan_loop.run(&mut receiver))
                .await
            {}
        });
        Self {
            requests,
            eraser: parts.eraser.clone(),
            old_copies: parts.old_copies.clone(),
        }
    }

    /// Returns once everything that is on disk at this moment has been read to `depth`.
    pub async fn refresh(&self, depth: Depth) -> Result<Synced, String> {
        self.request(None, depth).await
    }

    /// Permanently removes all of a session's text from Smoor's files. If Smoor is killed after the
    /// title is erased, the next update of the search index and the vault removes the rest.
    pub async fn forget(&self, id: SessionId) -> Result<(), String> {
        self.request(Some(Erasure::Session(id)), Depth::Search)
            .await?;
        self.eraser
            .finish_pending()
            .await
            .map_err(|error| error.to_string())
    }

    /// Accepts an edit to a session's files, and removes the text that was edited out from all of
    /// Smoor's files. The old copies are deleted last, so that their deletion is still offered
    /// after a failure or a kill.
    pub async fn drop_old_copies(&self, id: &SessionId) -> Result<(), Refusal> {
        self.old_copies.prepare_deletion(id).await?;
        self.request(Some(Erasure::OldText(id.clone())), Depth::Search)
            .await
            .map_err(|cause| Refusal::NotRecorded { cause })?;
        self.old_copies.finish_deletion(id).await
    }

    async fn request(&self, erasure: Option<Erasure>, depth: Depth) -> Result<Synced, String> {
        let (reply, result) = oneshot::channel();
        let waiter = Waiter { depth, reply };
        // If the task has ended, the waiter is dropped, which is reported below.
        self.requests.send(ScanRequest { erasure, waiter }).ok();
        result
            .await
            .map_err(|_| "The history scan stopped unexpectedly. Restart Smoor.".to_owned())?
    }
}

impl ScanLoop {
    async fn run(&mut self, receiver: &mut mpsc::UnboundedReceiver<ScanRequest>) {
        if self.mode.is_continuous() {
            self.restart_watch().await;
        }
        let mut ticks = interval(TICK_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        ticks.reset();
        let mut requests = Vec::new();
        loop {
            tokio::select! {
                count = receiver.recv_many(&mut requests, usize::MAX) => match count {
                    0 => return,
                    _ => self.handle_requests(mem::take(&mut requests)).await,
                },
                changes = next_change(&mut self.watch) => {
                    if changes.needs_restart {
                        self.restart_watch().await;
                    } else {
                        self.scan(changes.paths, Vec::new()).await;
                    }
                }
                Ok(()) = self.agent_changes.changed(), if self.mode.is_continuous() => {
                    self.handle_new_settings().await;
                }
                sessions = self.rechecks.next(), if self.mode.is_continuous() => {
                    self.deep_pass.recheck(sessions);
                }
                () = sleep(RETRY_DELAY), if self.mode.is_continuous() && self.last_scan_failed => {
                    self.scan(self.roots(), Vec::new()).await;
                }
                _ = ticks.tick(), if self.mode.is_continuous() => self.handle_tick().await,
            }
        }
    }

    async fn handle_requests(&mut self, requests: Vec<ScanRequest>) {
        let mut waiters = Vec::new();
        for ScanRequest { erasure, waiter } in requests {
            let erased = match erasure {
                Some(Erasure::Session(id)) => self.scanner.forget(&id, &self.report).await,
                Some(Erasure::OldText(id)) => self.scanner.erase_old_text(&id).await,
                None => Ok(()),
            };
            match erased {
                Ok(()) => waiters.push(waiter),
                Err(error) => waiter.answer(Err(error.to_string())),
            }
        }
        self.homes.refresh();
        self.scan(self.roots(), waiters).await;
    }

    /// Reports all spend again, because the prices may have changed, and watches the new homes.
    async fn handle_new_settings(&mut self) {
        (self.report)(Report::Sessions(self.state.summaries()));
        (self.report)(Report::Today(self.usage.spent_today()));
        self.restart_watch().await;
    }

    async fn handle_tick(&mut self) {
        // A remembered home can come back, for example when its disk is mounted.
        self.homes.refresh();
        if self.watch_failure.is_some() {
            self.restart_watch().await;
        } else if self.last_scan_day != start_of_today() {
            // A scan of no paths reports the new day's total.
            self.scan(BTreeSet::new(), Vec::new()).await;
        }
    }

    /// Watches every home afresh and then scans them all. The watch starts first, so that no change
    /// falls between the two.
    async fn restart_watch(&mut self) {
        let roots = self.roots();
        self.watch = None;
        let watch = run_blocking(move || TreeWatch::new(roots)).await;
        self.watch_failure = watch.as_ref().err().map(watch_failure_notice);
        self.watch = watch.ok();
        self.scan(self.roots(), Vec::new()).await;
    }

    /// Scans `paths` for titles and spend, reports the outcome, and hands the files on to the
    /// search index and the vault.
    async fn scan(&mut self, paths: BTreeSet<PathBuf>, waiters: Vec<Waiter>) {
        // The files that a failed scan left unread can be anywhere.
        let paths = if self.last_scan_failed {
            self.roots()
        } else {
            paths
        };
        let result = self
            .scanner
            .scan(paths, &self.report)
            .await
            .map_err(|error| {
                format!(
                    "New history cannot be saved: {error}. Check that Smoor's data folder has free \
                 space and is writable."
                )
            });

        let previous_scan_failed = mem::replace(&mut self.last_scan_failed, result.is_err());
        let previous_day = mem::replace(&mut self.last_scan_day, start_of_today());
        let read_nothing = result
            .as_ref()
            .is_ok_and(|scan| scan.counts.files_read == 0);
        let notices = [
            result.as_ref().err().cloned(),
            self.watch_failure.clone(),
            self.file_problem_notice(),
        ];
        let notices = notices.into_iter().flatten().collect();
        (self.report)(Report::Notices(Depth::Fast, notices));
        (self.report)(Report::Progress(Depth::Fast, None));
        if self.mode.is_continuous() && (!read_nothing || previous_day != self.last_scan_day) {
            (self.report)(Report::Today(self.usage.spent_today()));
        }
        // This report follows the totals, so that no budget lets work through on the old totals.
        if previous_scan_failed != self.last_scan_failed {
            (self.report)(Report::SpendIsCurrent(!self.last_scan_failed));
        }

        match result {
            Ok(scan) => self.deep_pass.process(scan, waiters),
            Err(error) => {
                for waiter in waiters {
                    waiter.answer(Err(error.clone()));
                }
            }
        }
    }

    /// Describes the first file problem that the user can fix, and counts the others.
    fn file_problem_notice(&self) -> Option<String> {
        let state = self.state.lock();
        let mut problems = state
            .problems()
            .iter()
            .filter(|(_, problem)| problem.cause != ProblemCause::SkippedLine);
        let (path, problem) = problems.next()?;
        let message = problem.message(path);
        Some(match problems.count() {
            0 => message,
            count => format!("{message} See Diagnostics or `smoorctl doctor` for {count} more."),
        })
    }

    fn roots(&self) -> BTreeSet<PathBuf> {
        self.homes.agents().history_roots()
    }
}

/// Tells the user that transcripts are polled, because they cannot be watched.
pub(crate) fn watch_failure_notice(error: &notify::Error) -> String {
    format!(
        "Transcripts cannot be watched for changes ({error}), so Smoor checks them every {} \
         seconds. If the system has run out of file watches, raise fs.inotify.max_user_watches \
         and fs.inotify.max_user_instances.",
        TICK_INTERVAL.as_secs()
    )
}

fn start_of_today() -> Timestamp {
    ZonedDateTime::now()
        .start_of_day()
        .expect("today is within the calendar's range")
        .timestamp()
}
