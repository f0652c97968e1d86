//! Finds out which of the sessions' folders are missing, and notices when that changes.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, ErrorKind};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::{iter, thread};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::oneshot;

use crate::{Report, Reporter, RunMode};

/// A handle on the thread that reports which of the sessions' working folders are missing. The work
/// has its own thread, because a folder on a lost network mount can block for minutes. The thread
/// ends when the handle is dropped.
pub struct FolderWatch {
    jobs: Sender<FolderJob>,
    known: HashSet<PathBuf>,
}

enum FolderJob {
    Add(PathBuf),
    /// Something was created, removed or renamed at this path.
    Changed(PathBuf),
    /// Asks the thread to check whether each session folder exists, and then to reply.
    Refresh(oneshot::Sender<()>),
    Stop,
}

/// The state of the thread that reports which of the sessions' working folders are missing.
struct FolderLoop {
    folders: BTreeSet<PathBuf>,
    missing: BTreeSet<PathBuf>,
    /// The file system watcher, if one could be created. Without it, a folder that appears or
    /// disappears is noticed only at the next refresh.
    watcher: Option<RecommendedWatcher>,
    watched: BTreeSet<PathBuf>,
    report: Reporter,
}

impl FolderWatch {
    pub fn spawn(mode: RunMode, report: Reporter) -> Self {
        let (jobs, receiver) = channel();
        let folder_loop = FolderLoop {
            folders: BTreeSet::new(),
            missing: BTreeSet::new(),
            watcher: match mode {
                RunMode::Continuous => start_watcher(jobs.clone()),
                RunMode::OnRequest => None,
            },
            watched: BTreeSet::new(),
            report,
        };
        let spawned = thread::Builder::new()
            .name("folders".to_owned())
            .spawn(move || folder_loop.run(&receiver));
        if let Err(error) = spawned {
            tracing::error!(%error, "could not start checking the sessions' folders");
        }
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
    /// Tells the watching thread to end. Its channel never closes by itself, because the file
    /// system watcher holds a sender too.
    fn drop(&mut self) {
        self.jobs.send(FolderJob::Stop).ok();
    }
}

impl FolderLoop {
    fn run(mut self, jobs: &Receiver<FolderJob>) {
        while let Ok(first) = jobs.recv() {
            let mut to_check = BTreeSet::new();
            let mut replies = Vec::new();
            for job in iter::once(first).chain(jobs.try_iter()) {
                match job {
                    FolderJob::Add(folder) => {
                        self.folders.insert(folder.clone());
                        to_check.insert(folder);
                    }
                    FolderJob::Changed(path) => {
                        // A watch ends when its folder is removed.
                        self.watched.remove(&path);
                        to_check.extend(self.folders_under(&path).cloned());
                    }
                    FolderJob::Refresh(reply) => replies.push(reply),
                    FolderJob::Stop => return,
                }
            }
            if !replies.is_empty() {
                to_check.clone_from(&self.folders);
            }
            self.check(to_check);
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

    fn check(&mut self, folders: BTreeSet<PathBuf>) {
        let mut has_changed = false;
        for folder in folders {
            self.watch_parent_of(&folder);
            has_changed |= if is_missing(&folder) {
                self.missing.insert(folder)
            } else {
                self.missing.remove(&folder)
            };
        }
        if has_changed {
            (self.report)(Report::FoldersMissing(self.missing.clone()));
        }
    }

    /// Watches the nearest existing ancestor of a folder. A folder that is created just before the
    /// watch starts sends no event, so the ancestor is looked up again until it stays the same.
    fn watch_parent_of(&mut self, folder: &Path) {
        while let Some(watcher) = &mut self.watcher
            && let Some(parent) = folder.ancestors().skip(1).find(|parent| parent.is_dir())
            && self.watched.insert(parent.to_owned())
        {
            if let Err(error) = watcher.watch(parent, RecursiveMode::NonRecursive) {
                tracing::debug!(kind = ?error.kind, "could not watch the parent of a folder");
            }
        }
    }
}

fn start_watcher(jobs: Sender<FolderJob>) -> Option<RecommendedWatcher> {
    let forward = move |event: notify::Result<Event>| {
        for path in event.map(|event| event.paths).unwrap_or_default() {
            jobs.send(FolderJob::Changed(path)).ok();
        }
    };
    let kinds = EventKindMask::CREATE | EventKindMask::REMOVE | EventKindMask::MODIFY_NAME;
    RecommendedWatcher::new(forward, Config::default().with_event_kinds(kinds))
        .inspect_err(|error| tracing::warn!(%error, "could not watch the sessions' folders"))
        .ok()
}

/// Whether a folder is known not to exist. A folder that cannot be inspected may still be there.
fn is_missing(folder: &Path) -> bool {
    let is_absence =
        |error: io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    folder
        .metadata()
        .map_or_else(is_absence, |metadata| !metadata.is_dir())
}
