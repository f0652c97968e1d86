//! The task that finds the sessions which a terminal or an editor has open.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;
use std::{iter, process};

use procfs::process::Process;
use smoor_agents::Agents;
use smoor_core::session::Holder;
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

use crate::watch::{Watch, next_change};
use crate::{History, Report, Reporter, blocking};

/// A process that is killed, or that takes a lock, changes no file. Only looking again shows it.
const LOOK_AGAIN: Duration = Duration::from_secs(2);

/// A handle on the task. The task ends when the last handle is dropped.
#[derive(Debug, Clone)]
pub struct Presence(mpsc::UnboundedSender<oneshot::Sender<()>>);

impl Presence {
    /// Unless it `follows`, it looks only on a refresh.
    pub fn spawn(history: History, follows: bool, report: Reporter) -> Self {
        let (sender, refreshes) = mpsc::unbounded_channel();
        tokio::spawn(run(history, follows, report, refreshes));
        Self(sender)
    }

    /// Returns once the processes of this moment have been reported.
    pub async fn refresh(&self) {
        let (done, looked) = oneshot::channel();
        self.0.send(done).ok();
        looked.await.ok();
    }
}

async fn run(
    history: History,
    follows: bool,
    report: Reporter,
    mut refreshes: mpsc::UnboundedReceiver<oneshot::Sender<()>>,
) {
    let folders: BTreeSet<PathBuf> = history.agents.iter().map(|agent| agent.presence_folder()).collect();
    // A watch only makes it quicker, so it can do without one.
    let watch_them = || follows.then(|| Watch::new(folders.clone()).ok()).flatten();
    let (mut watch, mut reported, mut waiting) = (watch_them(), Vec::new(), Vec::<oneshot::Sender<()>>::new());
    loop {
        let agents = history.agents.clone();
        let holders = blocking(move || open_elsewhere(&agents)).await;
        if holders != reported {
            let has_left = |old: &&Holder| holders.iter().all(|holder| holder.session != old.session);
            history.recheck(reported.iter().filter(has_left).map(|old| old.session.clone()));
            reported.clone_from(&holders);
            report(Report::OpenElsewhere(holders));
        }
        waiting.drain(..).for_each(|done| done.send(()).unwrap_or(()));
        tokio::select! {
            count = refreshes.recv_many(&mut waiting, usize::MAX) => if count == 0 {
                return;
            },
            touched = next_change(&mut watch) => if touched.start_over {
                watch = watch_them();
            },
            () = sleep(LOOK_AGAIN), if follows => {}
        }
    }
}

/// A home that cannot be read is named by `doctor`, and refuses a restore.
fn open_elsewhere(agents: &Agents) -> Vec<Holder> {
    let mut holders: Vec<Holder> = agents.iter().flat_map(|agent| agent.holders().unwrap_or_default()).collect();
    holders.retain(|holder| is_foreign(holder.pid));
    holders.sort_by(|a, b| (a.pid, &a.session).cmp(&(b.pid, &b.session)));
    holders
}

/// By descent, since a child announces itself before Smoor knows its pid, and can be behind a wrapper.
fn is_foreign(pid: u32) -> bool {
    let mut ancestors = ancestors(pid).peekable();
    ancestors.peek().is_some() && ancestors.all(|ancestor| ancestor != process::id())
}

pub(crate) fn ancestors(pid: u32) -> impl Iterator<Item = u32> {
    let parent = |&pid: &u32| Some(Process::new(pid.cast_signed()).ok()?.stat().ok()?.ppid.cast_unsigned());
    iter::successors(parent(&pid), parent)
}
