//! Turns file-system events into the paths that need a scan.

mod file;
mod folders;
mod polling;

use std::collections::BTreeSet;
use std::future::pending;
use std::mem;
use std::path::{Path, PathBuf};
use std::time::Duration;

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::sleep;

pub use self::file::FileWatch;
pub use self::folders::FolderWatch;
use self::polling::Poller;

/// How long to collect further file events after the first. An agent writes several lines in a
/// burst.
const DEBOUNCE: Duration = Duration::from_millis(15);

/// Watches a set of root paths and everything under them. A root need not exist yet.
pub(crate) struct TreeWatch {
    _watcher: RecommendedWatcher,
    _poller: Poller,
    roots: BTreeSet<PathBuf>,
    events: UnboundedReceiver<notify::Result<Event>>,
    pending: PathChanges,
}

/// The changes that a [`TreeWatch`] has seen.
#[derive(Default)]
pub(crate) struct PathChanges {
    pub paths: BTreeSet<PathBuf>,
    /// Whether the caller must create a new watch and scan everything, because a root appeared or
    /// disappeared, or because events were lost.
    pub needs_restart: bool,
}

/// Waits for the next changes of a watch. If there is no watch, the future never resolves.
pub(crate) async fn next_change(watch: &mut Option<TreeWatch>) -> PathChanges {
    match watch {
        Some(watch) => watch.next().await,
        None => pending().await,
    }
}

impl TreeWatch {
    pub(crate) fn new(roots: BTreeSet<PathBuf>) -> notify::Result<Self> {
        let (sender, events) = unbounded_channel();
        let poller = Poller::start(&roots, sender.clone())?;
        // Without the mask, Smoor's own reads are reported too, and each scan would cause another.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let forward = move |event| {
            sender.send(event).ok();
        };
        let mut watcher = RecommendedWatcher::new(forward, config)?;
        for root in &roots {
            let mut watched = None;
            // A folder that is created just before its parent's watch starts sends no event, so
            // the target is looked up again until it stays the same.
            while let Some((folder, mode)) = watch_target(root)
                && Some(folder) != watched
            {
                watcher.watch(folder, mode)?;
                watched = Some(folder);
            }
        }
        Ok(Self {
            _watcher: watcher,
            _poller: poller,
            roots,
            events,
            pending: PathChanges::default(),
        })
    }

    /// Waits for the next changes. No change is lost if the wait is cancelled.
    async fn next(&mut self) -> PathChanges {
        while self.pending.paths.is_empty() && !self.pending.needs_restart {
            match self.events.recv().await {
                Some(event) => self.record(event),
                None => self.pending.needs_restart = true,
            }
        }
        sleep(DEBOUNCE).await;
        while let Ok(event) = self.events.try_recv() {
            self.record(event);
        }
        mem::take(&mut self.pending)
    }

    fn record(&mut self, event: notify::Result<Event>) {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            self.pending.needs_restart = true;
            return;
        };
        for path in event.paths {
            if self.roots.iter().any(|root| root.starts_with(&path)) && !path.is_file() {
                self.pending.needs_restart = true;
            } else if self.roots.iter().any(|root| path.starts_with(root)) {
                // A new folder is watched automatically, but a folder behind a new link is not.
                self.pending.needs_restart |= path.is_symlink() && path.is_dir();
                self.pending.paths.insert(path);
            }
        }
    }
}

/// Returns the folder to watch for a root. If the root is a file or does not exist, that folder is
/// the nearest existing ancestor.
fn watch_target(root: &Path) -> Option<(&Path, RecursiveMode)> {
    let folder = root.ancestors().find(|folder| folder.is_dir())?;
    let mode = if folder == root {
        RecursiveMode::Recursive
    } else {
        RecursiveMode::NonRecursive
    };
    Some((folder, mode))
}
