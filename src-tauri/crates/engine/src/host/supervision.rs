//! Makes sure that neither an agent nor what is attached to it outlives Smoor's interest in it.
//!
//! The agent is on record before it exists, and so are its attached processes soon after they start.
//! If Smoor is killed, a watchdog tells the agent to stop, and the next engine ends what is left.

use std::future::pending;
use std::io;
use std::time::Duration;

use futures_util::future::try_join_all;
use smoor_core::{Refusal, SessionId};
use smoor_store::{ChildProcess, Store, StoreError};
use smoor_system::processes;
use smoor_system::watchdog::Watchdog;
use tokio::process::{self, Command};
use tokio::sync::watch;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, sleep_until};

use super::family;

/// The agent's children are recorded this long after it has done something, and then ever less often.
const FIRST_CENSUS_DELAY: Duration = Duration::from_millis(500);
const LAST_CENSUS_DELAY: Duration = Duration::from_secs(64);

pub(super) struct Supervisor {
    store: Store,
    child: ChildProcess,
    /// Stores changes of `child` in the background. A slow database must not hold up an interrupt.
    saver: Option<(watch::Sender<ChildProcess>, JoinHandle<()>)>,
    watchdog: Option<Watchdog>,
    /// When the agent's children are next recorded, and how long that wait is.
    next_census: Option<(Instant, Duration)>,
}

impl Supervisor {
    pub(super) fn new(store: Store, session: &SessionId) -> Self {
        Self {
            store,
            child: family::expected(session),
            saver: None,
            watchdog: None,
            next_census: None,
        }
    }

    pub(super) fn pid(&self) -> Option<u32> {
        self.child.process.map(|process| process.pid)
    }

    pub(super) async fn spawn(&mut self, mut command: Command) -> Result<process::Child, Refusal> {
        let not_recorded = |error: StoreError| Refusal::NotRecorded {
            cause: error.to_string(),
        };
        self.store
            .save_child(&self.child)
            .await
            .map_err(not_recorded)?;
        self.watchdog = Some(Watchdog::start().map_err(unwatched)?);
        let spawned = command
            .env(&self.child.marker, "1")
            .kill_on_drop(true)
            .spawn();
        let agent = spawned.map_err(|error| Refusal::AgentRefused {
            cause: format!("it could not be started ({error})"),
        })?;
        self.child.process = agent
            .id()
            .and_then(processes::find)
            .as_ref()
            .map(family::identify);
        if let Some((watchdog, pid)) = self.watchdog.as_mut().zip(agent.id()) {
            watchdog.watch(pid).await.map_err(unwatched)?;
        }
        self.store
            .save_child(&self.child)
            .await
            .map_err(not_recorded)?;
        let (changes, changed) = watch::channel(self.child.clone());
        self.saver = Some((
            changes,
            tokio::spawn(save_changes(changed, self.store.clone())),
        ));
        Ok(agent)
    }

    /// Takes the pid that the agent reports for itself, which is another one if it runs behind a wrapper.
    pub(super) async fn agent_is_ready(&mut self, pid: u32) -> Result<(), Refusal> {
        let is_behind_wrapper =
            processes::ancestors(pid).any(|ancestor| Some(ancestor) == self.pid());
        if let Some(watchdog) = self.watchdog.as_mut().filter(|_| is_behind_wrapper) {
            watchdog.watch(pid).await.map_err(unwatched)?;
        }
        self.take_census().await;
        Ok(())
    }

    /// What detaches from the agent is listed under the session that the agent now works for.
    pub(super) fn moved_to(&mut self, session: &SessionId) {
        self.child.session = Some(session.clone());
        self.save();
    }

    /// An active agent may have started a process.
    pub(super) fn note_activity(&mut self) {
        if self
            .next_census
            .is_none_or(|(_, delay)| delay > FIRST_CENSUS_DELAY)
        {
            self.next_census = Some((Instant::now() + FIRST_CENSUS_DELAY, FIRST_CENSUS_DELAY));
        }
    }

    /// Resolves when [`take_census`](Self::take_census) should be called.
    pub(super) async fn census_due(&mut self) {
        let Some((due, delay)) = self.next_census else {
            return pending().await;
        };
        sleep_until(due).await;
        let delay = (delay * 2).min(LAST_CENSUS_DELAY);
        self.next_census = Some((Instant::now() + delay, delay));
    }

    /// Records the processes that are attached to the agent.
    pub(super) async fn take_census(&mut self) {
        let child = self.child.clone();
        if let Ok(Some(attached)) = spawn_blocking(move || family::attached_roots(&child)).await
            && attached != self.child.attached
        {
            self.child.attached = attached;
            self.save();
        }
    }

    /// Ends the agent and its attached processes, and reaps none of them.
    pub(super) async fn end(&mut self) {
        let child = self.child.clone();
        spawn_blocking(move || family::end(&child)).await.ok();
        if let Some(watchdog) = self.watchdog.take() {
            watchdog.dismiss().await;
        }
    }

    /// Takes an agent that has ended off the record.
    pub(super) async fn retire(&mut self) {
        if let Some((changes, saver)) = self.saver.take() {
            drop(changes);
            saver.await.ok();
        }
        if let Err(error) = retire(self.child.clone(), &self.store).await {
            tracing::warn!(%error, "a process that has ended is still on record");
        }
    }

    fn save(&self) {
        if let Some((changes, _)) = &self.saver {
            changes.send_replace(self.child.clone());
        }
    }
}

async fn save_changes(mut changes: watch::Receiver<ChildProcess>, store: Store) {
    while changes.changed().await.is_ok() {
        let child = changes.borrow_and_update().clone();
        if let Err(error) = store.save_child(&child).await {
            tracing::warn!(%error, "an agent's processes could not be recorded");
        }
    }
}

/// Ends what an engine that was killed has left running.
pub(crate) async fn stop_orphans(
    children: &[ChildProcess],
    store: &Store,
) -> Result<(), StoreError> {
    let stop = async |child: &ChildProcess| {
        let orphan = child.clone();
        spawn_blocking(move || family::end(&orphan)).await.ok();
        retire(child.clone(), store).await
    };
    try_join_all(children.iter().map(stop)).await.map(drop)
}

/// The record stays for as long as its marker leads to a detached process.
async fn retire(child: ChildProcess, store: &Store) -> Result<(), StoreError> {
    let ended = ChildProcess {
        attached: Vec::new(),
        ..child
    };
    let marked = ended.clone();
    let has_detached = spawn_blocking(move || !family::detached(&marked).is_empty())
        .await
        .unwrap_or(true);
    if has_detached {
        store.save_child(&ended).await
    } else {
        store.remove_child(&ended).await
    }
}

fn unwatched(error: io::Error) -> Refusal {
    Refusal::AgentRefused {
        cause: format!("the watchdog that would stop it if Smoor died failed ({error})"),
    }
}
