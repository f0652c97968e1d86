//! Finds out which of the sessions' folders are missing, and notices when that changes.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, ErrorKind};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use crate::{Prober, Report, Reporter, RunMode};

/// A handle on the task that reports which of the sessions' working folders are missing. A folder
/// on a mount that does not answer keeps its last status. The task ends when the handle is dropped.
pub struct FolderWatch {
    jobs: UnboundedSender<FolderJob>,
    known: HashSet<PathBuf>,
}

enum FolderJob {
    Add(PathBuf),
    /// Something was created, removed or renamed at this path.
    Changed(PathBuf),
    /// Asks the task to check whether each session folder exists, and then to reply.
    Refresh(oneshot::Sender<()>),
    Stop,
}

/// The state of the task that reports which of the sessions' working folders are missing.
struct FolderLoop {
    folders: BTreeSet<PathBuf>,
    missing: BTreeSet<PathBuf>,
    /// The file system watch, if one could be created. Without it, a folder that appears or
    /// disappears is noticed only at the next refresh.
    parents: Option<Arc<ParentWatch>>,
    prober: Arc<Prober>,
    report: Reporter,
}

/// Watches the folders in which the sessions' folders can appear or disappear.
struct ParentWatch {
    watcher: Mutex<RecommendedWatcher>,
    /// This has its own lock, so that the task never waits for a call to the file system.
    watched: Mutex<BTreeSet<PathBuf>>,
}

impl FolderWatch {
    pub fn spawn(mode: RunMode, prober: Arc<Prober>, report: Reporter) -> Self {
        let (jobs, receiver) = unbounded_channel();
        let folder_loop = FolderLoop {
            folders: BTreeSet::new(),
            missing: BTreeSet::new(),
            parents: match mode {
                RunMode::Continuous => ParentWatch::start(jobs.clone()).map(Arc::new),
                RunMode::OnRequest => None,
            },
            prober,
            report,
        };
        tokio::spawn(folder_loop.run(receiver));
        Self {
            jobs,
            known: HashSet::new(),
        }
    }

    /// Adds a session's working folder to those that are watched for disappearing.
    pub fn add(&mut self, folder: &Path) {
        if !self.known.contains(folder) {
            self.known.insert(folder.to_owned());
            self.jobs.send(FolderJob::Add(folder.to_owned())).ok();
        }
    }

    /// Checks whether each watched folder exists. The receiver resolves once any change has been
    /// reported.
    pub fn refresh(&self) -> oneshot::Receiver<()> {
        let (reply, done) = oneshot::channel();
        self.jobs.send(FolderJob::Refresh(reply)).ok();
        done
    }
}

impl Drop for FolderWatch {
    /// Tells the watching task to end. Its channel never closes by itself, because the file
    /// system watcher holds a sender too.
    fn drop(&mut self) {
        self.jobs.send(FolderJob::Stop).ok();
    }
}

impl FolderLoop {
    async fn run(mut self, mut jobs: UnboundedReceiver<FolderJob>) {
        let mut batch = Vec::new();
        while jobs.recv_many(&mut batch, usize::MAX).await > 0 {
            let mut to_check = BTreeSet::new();
            let mut replies = Vec::new();
            for job in batch.drain(..) {
                match job {
                    FolderJob::Add(folder) => {
                        self.folders.insert(folder.clone());
                        to_check.insert(folder);
                    }
                    FolderJob::Changed(path) => {
                        // A watch ends when its folder is removed.
                        if let Some(parents) = &self.parents {
                            parents.watched.lock().remove(&path);
                        }
                        to_check.extend(self.folders_under(&path).cloned());
                    }
                    FolderJob::Refresh(reply) => replies.push(reply),
                    FolderJob::Stop => return,
                }
            }
            if !replies.is_empty() {
                to_check.clone_from(&self.folders);
            }
            self.check(to_check).await;
            for reply in replies {
                reply.send(()).ok();
            }
        }
    }

    fn folders_under<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        self.folders
            .range::<Path, _>((Bound::Included(path), Bound::Unbounded))
            .take_while(move |folder| folder.starts_with(path))
    }

    async fn check(&mut self, folders: BTreeSet<PathBuf>) {
        let parents = self.parents.clone();
        let look = move |folder: &Path| {
            if let Some(parents) = &parents {
                parents.watch_parent_of(folder);
            }
            is_missing(folder)
        };
        let mut has_changed = false;
        for (folder, is_gone) in self.prober.probe(folders, look).await {
            has_changed |= if is_gone {
                self.missing.insert(folder)
            } else {
                self.missing.remove(&folder)
            };
        }
        if has_changed {
            (self.report)(Report::FoldersMissing(self.missing.clone()));
        }
    }
}

impl ParentWatch {
    fn start(jobs: UnboundedSender<FolderJob>) -> Option<Self> {
        let forward = move |event: notify::Result<Event>| {
            for path in event.map(|event| event.paths).unwrap_or_default() {
                jobs.send(FolderJob::Changed(path)).ok();
            }
        };
        let kinds = EventKindMask::CREATE | EventKindMask::REMOVE | EventKindMask::MODIFY_NAME;
        let watcher = RecommendedWatcher::new(forward, Config::default().with_event_kinds(kinds))
            .inspect_err(|error| tracing::warn!(%error, "could not watch the sessions' folders"))
            .ok()?;
        Some(Self {
            watcher: Mutex::new(watcher),
            watched: Mutex::default(),
        })
    }

    /// Watches the nearest existing ancestor of a folder. A folder that is created just before the
    /// watch starts sends no event, so the ancestor is looked up again until it stays the same.
    fn watch_parent_of(&self, folder: &Path) {
        while let Some(parent) = folder.ancestors().skip(1).find(|parent| parent.is_dir()) {
            if !self.watched.lock().insert(parent.to_owned()) {
                return;
            }
            let started = self
                .watcher
                .lock()
                .watch(parent, RecursiveMode::NonRecursive);
            if let Err(error) = started {
                tracing::debug!(kind = ?error.kind, "could not watch the parent of a folder");
            }
        }
    }
}

/// Whether a folder is known not to exist. A folder that cannot be inspected may still be there.
fn is_missing(folder: &Path) -> bool {
    let is_absence =
        |error: io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    folder
        .metadata()
        .map_or_else(is_absence, |metadata| !metadata.is_dir())
}
