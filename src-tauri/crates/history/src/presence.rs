//! The task that finds the sessions which a terminal or an editor has open.

use std::io::{self, Read};
use std::time::Duration;
use std::{iter, process};

use smoor_agents::EntryFilter;
use smoor_core::conversation::Role;
use smoor_core::session::{Activity, ActivitySource, ExternalExit, Holder, Location};
use smoor_store::{ExternalProcess, FileStamp};
use smoor_system::processes::{ancestors, boot_id, is_this_boot};
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

use crate::watching::{Watch, next_change};
use crate::{History, Report, Reporter, Supervisor, blocking};

/// A process that is killed, or that takes a lock, changes no file. Only looking again shows it.
const LOOK_AGAIN: Duration = Duration::from_secs(2);
/// With none to be killed. Every request that it matters to looks first.
const LOOK_FOR_A_FIRST: Duration = Duration::from_secs(8);
/// Of a transcript, enough to find its last entry among the bookkeeping.
const END_BYTES: u64 = 1 << 20;

/// A handle on the task. The task ends when the last handle is dropped.
#[derive(Debug, Clone)]
pub struct PresenceMonitor(mpsc::UnboundedSender<oneshot::Sender<()>>);

struct Task {
    history: History,
    follows: bool,
    report: Reporter,
    /// Children of a Smoor that was killed, which the next engine will stop.
    orphans: Vec<u32>,
    reported: Vec<Holder>,
    /// From the last engine's time. Each is either still open, or has ended unseen.
    was_open: Vec<ExternalProcess>,
}

impl PresenceMonitor {
    /// Unless it `follows`, it looks only on a refresh, and neither reports nor stores an ending.
    pub fn spawn(history: History, follows: bool, orphans: Vec<u32>, report: Reporter) -> Self {
        let (sender, mut refreshes) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let was_open = if follows {
                history.store.open_elsewhere().await
            } else {
                Ok(Vec::new())
            };
            let was_open = was_open
                .inspect_err(|error| tracing::warn!(%error, "lost sessions cannot be told"))
                .unwrap_or_default();
            let mut task = Task {
                history,
                follows,
                report,
                orphans,
                reported: Vec::new(),
                was_open,
            };
            let mut restarts = Supervisor::new("presence");
            while restarts
                .should_restart_after(task.run(&mut refreshes))
                .await
            {}
        });
        Self(sender)
    }

    /// Returns once the processes of this moment have been reported.
    pub async fn refresh(&self) {
        let (done, looked) = oneshot::channel();
        self.0.send(done).ok();
        looked.await.ok();
    }
}

impl Task {
    async fn run(&mut self, refreshes: &mut mpsc::UnboundedReceiver<oneshot::Sender<()>>) {
        let (history, follows, mut agents) = (
            self.history.clone(),
            self.follows,
            self.history.agents.subscribe(),
        );
        let folders = || {
            history
                .agents()
                .iter()
                .map(|agent| agent.presence().folder())
                .collect()
        };
        // A watch only makes it quicker, so it can do without one.
        let watch_them = || follows.then(|| Watch::new(folders()).ok()).flatten();
        let (mut watch, mut waiting) = (watch_them(), Vec::<oneshot::Sender<()>>::new());
        loop {
            self.look().await;
            waiting
                .drain(..)
                .for_each(|done| done.send(()).unwrap_or(()));
            tokio::select! {
                count = refreshes.recv_many(&mut waiting, usize::MAX) => if count == 0 {
                    return;
                },
                touched = next_change(&mut watch) => if touched.start_over {
                    watch = watch_them();
                },
                Ok(()) = agents.changed() => watch = watch_them(),
                () = sleep(if self.reported.is_empty() { LOOK_FOR_A_FIRST } else { LOOK_AGAIN }), if follows => {}
            }
        }
    }

    async fn look(&mut self) {
        let (history, orphans) = (self.history.clone(), self.orphans.clone());
        let holders = blocking(move || history.open_elsewhere(&orphans)).await;
        if holders == self.reported && self.was_open.is_empty() {
            return;
        }
        let is_same_set = self.was_open.is_empty()
            && holders
                .iter()
                .map(|it| (it.pid, &it.session))
                .eq(self.reported.iter().map(|it| (it.pid, &it.session)));
        let unseen = self.was_open.drain(..).map(
            |ExternalProcess {
                 session,
                 agent,
                 pid,
                 boot: then,
             }| {
                let activity_source = ActivitySource::Reported(Activity::Idle);
                (
                    Holder {
                        agent,
                        session,
                        pid: Some(pid),
                        location: Location::Local,
                        activity_source,
                    },
                    !is_this_boot(&then),
                )
            },
        );
        let mut gone: Vec<_> = self
            .reported
            .drain(..)
            .map(|holder| (holder, false))
            .chain(unseen)
            .collect();
        gone.retain(|(old, _)| {
            self.follows && holders.iter().all(|holder| holder.session != old.session)
        });
        let history = self.history.clone();
        let departures = blocking(move || {
            Vec::from_iter(
                gone.iter()
                    .map(|(it, went_down)| history.departure(it, *went_down)),
            )
        })
        .await;

        self.history
            .recheck(departures.iter().map(|departure| departure.session.clone()));
        departures
            .into_iter()
            .for_each(|departure| (self.report)(Report::Departed(departure)));
        self.reported.clone_from(&holders);
        (self.report)(Report::OpenElsewhere(holders));
        if self.follows
            && !is_same_set
            && let Err(error) = self
                .history
                .store
                .save_open_elsewhere(&self.reported, &boot_id())
                .await
        {
            tracing::warn!(%error, "the external sessions could not be stored");
        }
    }
}

impl History {
    /// A home that cannot be read is named by `doctor`, and refuses a restore.
    fn open_elsewhere(&self, orphans: &[u32]) -> Vec<Holder> {
        let mut holders: Vec<Holder> = self
            .agents()
            .iter()
            .flat_map(|agent| agent.presence().holders().unwrap_or_default())
            .collect();
        holders.retain(|holder| holder.pid.is_none_or(|pid| is_foreign(pid, orphans)));
        holders.sort_by(|a, b| (a.pid, &a.session).cmp(&(b.pid, &b.session)));
        holders
    }

    fn departure(&self, holder: &Holder, went_down: bool) -> ExternalExit {
        let homes = self.of_agent(&holder.agent);
        if homes
            .iter()
            .any(|home| home.presence().is_continued_elsewhere(&holder.session))
        {
            // If anything was lost, it was the session that continues this one.
            return ExternalExit {
                session: holder.session.clone(),
                was_killed: false,
                lacks_reply: false,
            };
        }
        let last_role = || {
            let transcript = self
                .the_transcript(&holder.agent, &holder.session)
                .map_err(io::Error::other)?;
            let start = FileStamp::at(&transcript.path)
                .map_or(0, |stamp| stamp.length.saturating_sub(END_BYTES));
            let mut last = None;
            transcript.agent.reader().read_entries(
                transcript.open_at(start)?.by_ref(),
                EntryFilter::Conversation,
                &mut |it| last = Some(it.role),
            )?;
            io::Result::Ok(last)
        };
        ExternalExit {
            session: holder.session.clone(),
            was_killed: went_down || homes.iter().any(|home| home.presence().was_killed(holder)),
            lacks_reply: !matches!(last_role(), Ok(Some(Role::Assistant))),
        }
    }
}

/// By descent, since a child announces itself before Smoor knows its pid, and can be behind a wrapper.
fn is_foreign(pid: u32, orphans: &[u32]) -> bool {
    let mut ancestors = ancestors(pid).peekable();
    ancestors.peek().is_some()
        && iter::once(pid)
            .chain(ancestors)
            .all(|it| it != process::id() && !orphans.contains(&it))
}
