//! The task that reports external sessions as they start and end.

use std::time::Duration;
use std::{io, mem};

use smoor_agents::EntryFilter;
use smoor_core::conversation::Role;
use smoor_core::session::{Activity, ActivitySource, ExternalExit, Holder, Location};
use smoor_store::{ExternalProcess, Store};
use smoor_system::processes::{boot_id, is_this_boot};
use smoor_system::tasks::{Supervisor, run_blocking};
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

use super::Holders;
use crate::homes::Homes;
use crate::transcript::Locator;
use crate::vault::RecheckQueue;
use crate::watch::{TreeWatch, next_change};
use crate::{History, Report, Reporter, RunMode};

/// How often to look for changes while an external session is running. A process that is killed,
/// or that takes a lock, changes no file, so only polling reveals it.
const ACTIVE_POLL_INTERVAL: Duration = Duration::from_secs(2);
/// How often to look for external sessions while none is running. This can be slow, because every
/// request that depends on the answer refreshes it first.
const IDLE_POLL_INTERVAL: Duration = Duration::from_secs(8);
/// How much of a transcript's end is read to find its last message among the bookkeeping records.
const TAIL_BYTES: u64 = 1 << 20;

/// A handle on the task that monitors external sessions. The task ends when the last handle is
/// dropped.
#[derive(Debug, Clone)]
pub struct PresenceMonitor {
    refreshes: mpsc::UnboundedSender<oneshot::Sender<()>>,
}

/// The state of the task that monitors external sessions. The state survives a restart of the task
/// after a panic.
struct PresenceLoop {
    store: Store,
    homes: Homes,
    holders: Holders,
    locator: Locator,
    rechecks: RecheckQueue,
    report: Reporter,
    mode: RunMode,
    /// The child processes of an earlier Smoor that was killed. The next engine stops them.
    orphans: Vec<u32>,
    /// The external processes that were last reported to the engine.
    reported: Vec<Holder>,
    /// The external processes that the previous engine last saw. Each is either still running, or
    /// has ended while no engine was watching. The first poll empties the list.
    from_last_run: Vec<ExternalProcess>,
}

/// An external process that had a session open at an earlier poll, or during an earlier run of
/// Smoor.
struct FormerHolder {
    holder: Holder,
    /// Whether the machine has restarted since the external process was seen.
    predates_reboot: bool,
}

impl PresenceMonitor {
    /// Starts the task that monitors external sessions. In [`RunMode::OnRequest`], the task neither
    /// reports nor stores the end of a session.
    pub fn spawn(history: History, mode: RunMode, orphans: Vec<u32>, report: Reporter) -> Self {
        let parts = &history.parts;
        let mut presence_loop = PresenceLoop {
            store: parts.store.clone(),
            homes: parts.homes.clone(),
            holders: parts.holders.clone(),
            locator: parts.locator.clone(),
            rechecks: parts.rechecks.clone(),
            report,
            mode,
            orphans,
            reported: Vec::new(),
            from_last_run: Vec::new(),
        };
        let (refreshes, mut receiver) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            if mode.is_continuous() {
                presence_loop.load_last_run().await;
            }
            let mut supervisor = Supervisor::new("presence");
            while supervisor
                .should_restart_after(presence_loop.run(&mut receiver))
                .await
            {}
        });
        Self { refreshes }
    }

    /// Returns once the external sessions of this moment have been reported.
    pub async fn refresh(&self) {
        let (reply, done) = oneshot::channel();
        self.refreshes.send(reply).ok();
        done.await.ok();
    }
}

impl PresenceLoop {
    async fn load_last_run(&mut self) {
        match self.store.open_elsewhere().await {
            Ok(processes) => self.from_last_run = processes,
            Err(error) => tracing::warn!(%error, "could not load the last run's external sessions"),
        }
    }

    async fn run(&mut self, refreshes: &mut mpsc::UnboundedReceiver<oneshot::Sender<()>>) {
        let mut agent_changes = self.homes.subscribe();
        let mut watch = self.start_watch();
        let mut waiters: Vec<oneshot::Sender<()>> = Vec::new();
        loop {
            self.poll().await;
            for waiter in waiters.drain(..) {
                waiter.send(()).ok();
            }
            let interval = if self.reported.is_empty() {
                IDLE_POLL_INTERVAL
            } else {
                ACTIVE_POLL_INTERVAL
            };
            tokio::select! {
                count = refreshes.recv_many(&mut waiters, usize::MAX) => {
                    if count == 0 {
                        return;
                    }
                }
                changes = next_change(&mut watch) => {
                    if changes.needs_restart {
                        watch = self.start_watch();
                    }
                }
                Ok(()) = agent_changes.changed() => watch = self.start_watch(),
                () = sleep(interval), if self.mode.is_continuous() => {}
            }
        }
    }

    /// Watches the folders in which agents announce their sessions. A watch only makes changes show
    /// sooner than polling does, so a failure is ignored.
    fn start_watch(&self) -> Option<TreeWatch> {
        if !self.mode.is_continuous() {
            return None;
        }
        let agents = self.homes.agents();
        let folders = agents.iter().map(|home| home.presence().folder());
        TreeWatch::new(folders.collect()).ok()
    }

    /// Lists the external processes that have a session open, and reports and stores the list if it
    /// has changed.
    async fn poll(&mut self) {
        let (holders, orphans) = (self.holders.clone(), self.orphans.clone());
        let current = run_blocking(move || holders.external(&orphans)).await;
        if current == self.reported && self.from_last_run.is_empty() {
            return;
        }
        let is_already_stored =
            self.from_last_run.is_empty() && are_same_processes(&current, &self.reported);

        let former = self.take_former_holders();
        if self.mode.is_continuous() {
            self.report_exits(former, &current).await;
        }
        self.reported.clone_from(&current);
        (self.report)(Report::OpenElsewhere(current));

        if self.mode.is_continuous() && !is_already_stored {
            let saved = self
                .store
                .save_open_elsewhere(&self.reported, &boot_id())
                .await;
            if let Err(error) = saved {
                tracing::warn!(%error, "could not store the external sessions");
            }
        }
    }

    fn take_former_holders(&mut self) -> Vec<FormerHolder> {
        let from_last_poll = mem::take(&mut self.reported)
            .into_iter()
            .map(|holder| FormerHolder {
                holder,
                predates_reboot: false,
            });
        let from_last_run = self.from_last_run.drain(..).map(FormerHolder::from);
        from_last_poll.chain(from_last_run).collect()
    }

    /// Reports the exit of each external process whose session is no longer open in any `current`
    /// process.
    async fn report_exits(&self, mut former: Vec<FormerHolder>, current: &[Holder]) {
        former.retain(|former| {
            current
                .iter()
                .all(|holder| holder.session != former.holder.session)
        });
        let (homes, locator) = (self.homes.clone(), self.locator.clone());
        let exits: Vec<ExternalExit> = run_blocking(move || {
            former
                .iter()
                .map(|former| former.exit(&homes, &locator))
                .collect()
        })
        .await;
        self.rechecks
            .add(exits.iter().map(|exit| exit.session.clone()));
        for exit in exits {
            (self.report)(Report::Departed(exit));
        }
    }
}

impl From<ExternalProcess> for FormerHolder {
    fn from(process: ExternalProcess) -> Self {
        Self {
            predates_reboot: !is_this_boot(&process.boot),
            holder: Holder {
                agent: process.agent,
                session: process.session,
                pid: Some(process.pid),
                location: Location::Local,
                activity_source: ActivitySource::Reported(Activity::Idle),
            },
        }
    }
}

impl FormerHolder {
    /// Works out how an external process left its session: whether it was killed, and whether the
    /// transcript lacks a reply.
    fn exit(&self, homes: &Homes, locator: &Locator) -> ExternalExit {
        let holder = &self.holder;
        let session = holder.session.clone();
        let homes = homes.of_agent(&holder.agent);
        if homes
            .iter()
            .any(|home| home.presence().is_continued_elsewhere(&session))
        {
            // If anything was lost, it belongs to the session that continues this one.
            return ExternalExit {
                session,
                was_killed: false,
                lacks_reply: false,
            };
        }
        ExternalExit {
            session,
            was_killed: self.predates_reboot
                || homes.iter().any(|home| home.presence().was_killed(holder)),
            lacks_reply: !matches!(last_role(locator, holder), Ok(Some(Role::Assistant))),
        }
    }
}

fn are_same_processes(first: &[Holder], second: &[Holder]) -> bool {
    first.len() == second.len()
        && first
            .iter()
            .zip(second)
            .all(|(a, b)| a.pid == b.pid && a.session == b.session)
}

/// Returns who wrote the last entry in the transcript of an external process's session.
fn last_role(locator: &Locator, holder: &Holder) -> io::Result<Option<Role>> {
    let transcript = locator
        .current_transcript(&holder.agent, &holder.session)
        .map_err(io::Error::other)?;
    let length = transcript.stamp().map_or(0, |stamp| stamp.length);
    let mut tail = transcript.open_at(length.saturating_sub(TAIL_BYTES))?;
    let mut last = None;
    transcript
        .agent
        .reader()
        .read_entries(&mut tail, EntryFilter::Conversation, &mut |entry| {
            last = Some(entry.role)
        })?;
    Ok(last)
}
