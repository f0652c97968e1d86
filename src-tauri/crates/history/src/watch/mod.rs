//! Turns file-system events into places to scan.

mod polling;

use std::collections::BTreeSet;
use std::future::pending;
use std::path::{Path, PathBuf};
use std::time::Duration;

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use self::polling::Poller;

/// An agent writes several lines in a burst. They are read in one go.
const SETTLE: Duration = Duration::from_millis(15);

pub(crate) struct Watch {
    _watcher: RecommendedWatcher,
    _poller: Poller,
    roots: BTreeSet<PathBuf>,
    events: UnboundedReceiver<notify::Result<Event>>,
    touched: Touched,
}

#[derive(Default)]
pub(crate) struct Touched {
    pub places: BTreeSet<PathBuf>,
    /// A root came or went, or events were lost: watch anew, and scan everything.
    pub start_over: bool,
}

/// Without a watch, this never resolves.
pub(crate) async fn next_change(watch: &mut Option<Watch>) -> Touched {
    match watch {
        Some(watch) => watch.next().await,
        None => pending().await,
    }
}

/// The folder to watch for a root. For a root that is a file or does not exist, that is the nearest folder above.
fn watch_target(root: &Path) -> Option<(&Path, RecursiveMode)> {
    let nearest = root.ancestors().find(|folder| folder.is_dir())?;
    Some((
        nearest,
        if nearest == root {
            RecursiveMode::Recursive
        } else {
            RecursiveMode::NonRecursive
        },
    ))
}

impl Watch {
    pub(crate) fn new(roots: BTreeSet<PathBuf>) -> notify::Result<Self> {
        let (sender, events) = unbounded_channel();
        // Without the mask Smoor's own reads are reported too, and would feed themselves.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let poller = Poller::start(&roots, sender.clone())?;
        let mut watcher = RecommendedWatcher::new(move |event| drop(sender.send(event)), config)?;
        for root in &roots {
            let mut watched = None;
            // A folder made just before its parent's watch began sends no event, so look again.
            while let Some((nearest, mode)) =
                watch_target(root).filter(|&(folder, _)| Some(folder) != watched)
            {
                watcher.watch(nearest, mode)?;
                watched = Some(nearest);
            }
        }
        Ok(Self {
            _watcher: watcher,
            _poller: poller,
            roots,
            events,
            touched: Touched::default(),
        })
    }

    /// Waits for a change. Nothing is lost if the wait is cancelled.
    pub(crate) async fn next(&mut self) -> Touched {
        while self.touched.places.is_empty() && !self.touched.start_over {
            match self.events.recv().await {
                Some(event) => self.note(event),
                None => self.touched.start_over = true,
            }
        }
        tokio::time::sleep(SETTLE).await;
        while let Ok(event) = self.events.try_recv() {
            self.note(event);
        }
        std::mem::take(&mut self.touched)
    }

    fn note(&mut self, event: notify::Result<Event>) {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            self.touched.start_over = true;
            return;
        };
        for path in event.paths {
            if self.roots.iter().any(|root| root.starts_with(&path)) && !path.is_file() {
                self.touched.start_over = true;
            } else if self.roots.iter().any(|root| path.starts_with(root)) {
                // A new folder is watched by itself, but not one behind a new link.
                self.touched.start_over |= path.is_symlink() && path.is_dir();
                self.touched.places.insert(path);
            }
        }
    }
}
