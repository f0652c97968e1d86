//! Finds the changes that send no file event: writes by another machine to a network mount, and the
//! mounting or loss of a file system.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

use notify::event::{Flag, ModifyKind};
use notify::{Config, Event, EventKind, PollWatcher, RecursiveMode, Watcher};
use smoor_system::mounts::needs_polling;
use tokio::sync::mpsc::UnboundedSender;

use super::watch_target;

const POLL_INTERVAL: Duration = Duration::from_secs(5);

type Events = UnboundedSender<notify::Result<Event>>;

/// Polls until it is dropped.
pub(super) struct Poller {
    _watcher: Option<PollWatcher>,
    _stop: mpsc::Sender<()>,
}

impl Poller {
    pub(super) fn start(roots: &BTreeSet<PathBuf>, events: Events) -> notify::Result<Self> {
        let _stop = watch_mounts(roots.clone(), events.clone())?;
        let folders = Vec::from_iter(roots.iter().flat_map(|root| folders_to_poll(root)));
        let _watcher = if folders.is_empty() {
            None
        } else {
            Some(poll(&folders, events)?)
        };
        Ok(Self { _watcher, _stop })
    }
}

/// The root's own folder if that is on a network mount, or else the folders in it that are.
fn folders_to_poll(root: &Path) -> Vec<(PathBuf, RecursiveMode)> {
    match watch_target(root) {
        Some((folder, mode)) if needs_polling(folder) => vec![(folder.to_owned(), mode)],
        Some((folder, mode @ RecursiveMode::Recursive)) => {
            let entries = fs::read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path());
            entries
                .filter(|path| needs_polling(path))
                .map(|path| (path, mode))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn poll(folders: &[(PathBuf, RecursiveMode)], events: Events) -> notify::Result<PollWatcher> {
    // An error, such as a broken link, recurs with every poll, and the scan reports what it cannot read.
    // A folder's own time says nothing that the events for its files do not.
    let forward = move |event: notify::Result<Event>| {
        if event
            .as_ref()
            .is_ok_and(|event| !matches!(event.kind, EventKind::Modify(ModifyKind::Metadata(_))))
        {
            events.send(event).ok();
        }
    };
    let mut watcher =
        PollWatcher::new(forward, Config::default().with_poll_interval(POLL_INTERVAL))?;
    for (folder, mode) in folders {
        watcher.watch(folder, *mode)?;
    }
    Ok(watcher)
}

/// Asks for a rescan when a root appears, disappears or moves to another kind of file system. The check
/// runs on a thread of its own, because an unreachable mount blocks it. Dropping the sender ends the thread.
fn watch_mounts(roots: BTreeSet<PathBuf>, events: Events) -> notify::Result<mpsc::Sender<()>> {
    let placement = move || {
        let place =
            |(folder, _): (&Path, RecursiveMode)| (folder.to_owned(), needs_polling(folder));
        Vec::from_iter(roots.iter().map(|root| watch_target(root).map(place)))
    };
    let (at_start, (stop, stopped)) = (placement(), mpsc::channel());
    let watch = move || {
        while stopped.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if placement() != at_start {
                events
                    .send(Ok(Event::new(EventKind::Other).set_flag(Flag::Rescan)))
                    .ok();
            }
        }
    };
    thread::Builder::new()
        .name("mount watch".to_owned())
        .spawn(watch)
        .map_err(notify::Error::io)?;
    Ok(stop)
}
