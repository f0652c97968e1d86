//! Ensures that neither an agent nor its attached processes outlive Smoor.
//!
//! The agent has a record in the store before it is spawned, and its attached processes are added
//! to the record soon after they start. If Smoor is killed, a watchdog process tells the agent to
//! stop, and the next engine uses the record to stop whatever is left.

use std::future::pending;
use std::io;
use std::process::Command;
use std::time::Duration;

use futures_util::future::try_join_all;
use smoor_core::{Refusal, SessionId};
use smoor_history::not_recorded;
use smoor_store::{ChildProcess, Store, StoreError};
use smoor_system::processes;
use smoor_system::watchdog::Watchdog;
use tokio::process::Child;
use tokio::sync::watch;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, sleep_until};

use super::{process_tree, unusable};

/// How long after an agent was active its child processes are first listed. The delay then doubles
/// with each listing, up to [`MAX_SCAN_DELAY`].
const MIN_SCAN_DELAY: Duration = Duration::from_millis(500);
const MAX_SCAN_DELAY: Duration = Duration::from_secs(64);

/// Spawns and stops one agent process. The supervisor keeps a record of the agent and its children
/// in the store, so that they can be stopped after a crash of Smoor.
pub(super) struct ProcessSupervisor {
    store: Store,
    record: ChildProcess,
    /// The background task that writes the record of the agent's processes to the store. This is
    /// `None` before the spawn and after the agent has ended.
    saver: Option<RecordSaver>,
    watchdog: Option<Watchdog>,
    /// The next listing of the agent's child processes, or `None` until the agent has first been
    /// active.
    next_scan: Option<ScheduledScan>,
}

/// When an agent's child processes are next listed, so that they can be stopped after a crash, and
/// the delay before that listing.
#[derive(Clone, Copy)]
struct ScheduledScan {
    due: Instant,
    delay: Duration,
}

impl ScheduledScan {
    fn after(delay: Duration) -> Self {
        Self {
            due: Instant::now() + delay,
            delay,
        }
    }
}

impl ProcessSupervisor {
    pub(super) fn new(store: Store, session: &SessionId) -> Self {
        Self {
            store,
            record: process_tree::new_record(session),
            saver: None,
            watchdog: None,
            next_scan: None,
        }
    }

    /// Returns the pid of the spawned process, which may be a wrapper around the agent.
    pub(super) fn pid(&self) -> Option<u32> {
        self.record.process.map(|process| process.pid)
    }

    /// Saves a record of the agent's process in the store, starts the watchdog process that stops
    /// the agent if Smoor is killed, and spawns the agent by calling `spawn`.
    pub(super) async fn spawn(
        &mut self,
        mut command: Command,
        spawn: impl FnOnce(Command) -> io::Result<Child>,
    ) -> Result<Child, Refusal> {
        self.store
            .save_child(&self.record)
            .await
            .map_err(not_recorded)?;
        let watchdog = self
            .watchdog
            .insert(Watchdog::start().map_err(watchdog_failed)?);
        command.env(&self.record.marker, "1");
        let agent = spawn(command)
            .map_err(|error| unusable(format!("it could not be started ({error})")))?;
        if let Some(pid) = agent.id() {
            self.record.process = processes::find(pid).as_ref().map(process_tree::identify);
            watchdog.watch(pid).await.map_err(watchdog_failed)?;
        }
        self.store
            .save_child(&self.record)
            .await
            .map_err(not_recorded)?;
        self.saver = Some(RecordSaver::spawn(self.record.clone(), self.store.clone()));
        Ok(agent)
    }

    /// Notes that the agent is a server. If Smoor is killed, such an agent needs a second signal: it
    /// takes the first as a request to finish its turn, which would spend with no budget in force.
    pub(super) async fn mark_as_server(&mut self) -> Result<(), Refusal> {
        match &mut self.watchdog {
            Some(watchdog) => watchdog.repeat_signal().await.map_err(watchdog_failed),
            None => Ok(()),
        }
    }

    /// Records the pid that the agent reports for itself. If the agent runs behind a wrapper, this
    /// differs from the spawned pid, and the watchdog that stops the agent when Smoor is killed
    /// must know both.
    pub(super) async fn register_agent_pid(&mut self, pid: u32) -> Result<(), Refusal> {
        let is_behind_wrapper =
            processes::ancestors(pid).any(|ancestor| Some(ancestor) == self.pid());
        if is_behind_wrapper && let Some(watchdog) = &mut self.watchdog {
            watchdog.watch(pid).await.map_err(watchdog_failed)?;
        }
        self.scan_children().await;
        Ok(())
    }

    /// Changes which session this agent's process is recorded for, so that its detached processes,
    /// such as `nohup` jobs, are listed under that session.
    pub(super) fn set_session(&mut self, session: &SessionId) {
        self.record.session = Some(session.clone());
        self.save_in_background();
    }

    /// Schedules a listing of the agent's child processes soon, because an active agent may have
    /// started a process.
    pub(super) fn note_activity(&mut self) {
        if self
            .next_scan
            .is_none_or(|scan| scan.delay > MIN_SCAN_DELAY)
        {
            self.next_scan = Some(ScheduledScan::after(MIN_SCAN_DELAY));
        }
    }

    /// Waits until it is time to list the agent's child processes with
    /// [`scan_children`](Self::scan_children), and schedules the listing after that one.
    pub(super) async fn child_scan_due(&mut self) {
        let Some(scan) = self.next_scan else {
            return pending().await;
        };
        sleep_until(scan.due).await;
        self.next_scan = Some(ScheduledScan::after((scan.delay * 2).min(MAX_SCAN_DELAY)));
    }

    /// Records the processes that run under the agent, so that they can be stopped after a crash.
    pub(super) async fn scan_children(&mut self) {
        let record = self.record.clone();
        let scan = spawn_blocking(move || process_tree::attached_roots(&record));
        if let Ok(Some(attached)) = scan.await
            && attached != self.record.attached
        {
            self.record.attached = attached;
            self.save_in_background();
        }
    }

    /// Stops the agent and the processes that still run under it. The caller must still reap the
    /// agent.
    pub(super) async fn stop(&mut self) {
        stop_processes(self.record.clone()).await;
        if let Some(watchdog) = self.watchdog.take() {
            watchdog.dismiss().await;
        }
    }

    /// Removes the store's record of the agent's process after the agent has ended, unless
    /// [`retire_record`] must keep it for finding detached processes.
    pub(super) async fn retire_record(&mut self) {
        if let Some(saver) = self.saver.take() {
            saver.finish().await;
        }
        if let Err(error) = retire_record(self.record.clone(), &self.store).await {
            tracing::warn!(%error, "could not remove the record of an exited agent process");
        }
    }

    fn save_in_background(&self) {
        if let Some(saver) = &self.saver {
            saver.save(self.record.clone());
        }
    }
}

/// Writes the latest record of an agent's processes to the store in the background, so that a slow
/// database cannot delay a command such as an interrupt.
struct RecordSaver {
    latest: watch::Sender<ChildProcess>,
    task: JoinHandle<()>,
}

impl RecordSaver {
    fn spawn(already_stored: ChildProcess, store: Store) -> Self {
        let (latest, mut changes) = watch::channel(already_stored);
        let task = tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                let record = changes.borrow_and_update().clone();
                if let Err(error) = store.save_child(&record).await {
                    tracing::warn!(%error, "could not record an agent's processes");
                }
            }
        });
        Self { latest, task }
    }

    fn save(&self, record: ChildProcess) {
        self.latest.send_replace(record);
    }

    /// Waits until the latest version of the agent's record has been written to the store.
    async fn finish(self) {
        drop(self.latest);
        self.task.await.ok();
    }
}

/// Stops the agents, and the processes under them, that a killed engine has left running.
pub(crate) async fn stop_orphans(
    records: &[ChildProcess],
    store: &Store,
) -> Result<(), StoreError> {
    let stops = records.iter().map(async |record| {
        stop_processes(record.clone()).await;
        retire_record(record.clone(), store).await
    });
    try_join_all(stops).await?;
    Ok(())
}

async fn stop_processes(record: ChildProcess) {
    spawn_blocking(move || process_tree::stop_agent(&record))
        .await
        .ok();
}

/// Removes the store's record of an agent process that has ended. If the agent has left detached
/// processes, such as `nohup` jobs, the record stays, because it names the environment variable by
/// which they are found.
async fn retire_record(mut record: ChildProcess, store: &Store) -> Result<(), StoreError> {
    record.attached.clear();
    let ended = record.clone();
    let has_detached = spawn_blocking(move || !process_tree::detached_roots(&ended).is_empty());
    if has_detached.await.unwrap_or(true) {
        store.save_child(&record).await
    } else {
        store.remove_child(&record).await
    }
}

fn watchdog_failed(error: io::Error) -> Refusal {
    unusable(format!(
        "the watchdog process that stops it if Smoor crashes has failed ({error})"
    ))
}
