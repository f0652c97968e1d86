//! Finds the changes that send no file event: another machine's writes to a network mount, and a
//! file system being mounted or lost.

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

type EventSender = UnboundedSender<notify::Result<Event>>;

/// Polls the watched folders that are on network mounts, where file events are unreliable, and
/// checks for changed mounts. Polling ends when this is dropped.
pub(super) struct Poller {
    _watcher: Option<PollWatcher>,
    _stop_mount_watch: mpsc::Sender<()>,
}

impl Poller {
    pub(super) fn start(roots: &BTreeSet<PathBuf>, events: EventSender) -> notify::Result<Self> {
        let stop_mount_watch = watch_mounts(roots.clone(), events.clone())?;
        let folders: Vec<_> = roots
            .iter()
            .flat_map(|root| folders_to_poll(root))
            .collect();
        let watcher = if folders.is_empty() {
            None
        } else {
            Some(poll(&folders, events)?)
        };
        Ok(Self {
            _watcher: watcher,
            _stop_mount_watch: stop_mount_watch,
        })
    }
}

/// Returns the folders that must be polled for a watched path: its own folder if that is on a
/// network mount, or else its subfolders that are.
fn folders_to_poll(root: &Path) -> Vec<(PathBuf, RecursiveMode)> {
    match watch_target(root) {
        Some((folder, mode)) if needs_polling(folder) => vec![(folder.to_owned(), mode)],
        Some((folder, mode @ RecursiveMode::Recursive)) => {
            let Ok(entries) = fs::read_dir(folder) else {
                return Vec::new();
            };
            entries
                .flatten()
                .map(|entry| entry.path())
                .filter(|path| needs_polling(path))
                .map(|path| (path, mode))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn poll(folders: &[(PathBuf, RecursiveMode)], events: EventSender) -> notify::Result<PollWatcher> {
    // Errors are dropped: an error such as a broken link recurs with every poll, and the scan
    // reports what it cannot read. Metadata events are dropped because a folder's modification time
    // adds nothing to the events for its files.
    let forward = move |event: notify::Result<Event>| {
        if let Ok(event) = event
            && !matches!(event.kind, EventKind::Modify(ModifyKind::Metadata(_)))
        {
            events.send(Ok(event)).ok();
        }
    };
    let config = Config::default().with_poll_interval(POLL_INTERVAL);
    let mut watcher = PollWatcher::new(forward, config)?;
    for (folder, mode) in folders {
        watcher.watch(folder, *mode)?;
    }
    Ok(watcher)
}

/// Asks for a rescan when a watched path appears, disappears or moves to another kind of file
/// system.
///
/// The check has its own thread, because an unreachable mount blocks it. Dropping the returned
/// sender ends the thread.
fn watch_mounts(roots: BTreeSet<PathBuf>, events: EventSender) -> notify::Result<mpsc::Sender<()>> {
    let initial = mount_states(&roots);
    let (stop, stopped) = mpsc::channel();
    let watch = move || {
        while stopped.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if mount_states(&roots) != initial {
                let rescan = Event::new(EventKind::Other).set_flag(Flag::Rescan);
                events.send(Ok(rescan)).ok();
            }
        }
    };
    thread::Builder::new()
        .name("mount watch".to_owned())
        .spawn(watch)
        .map_err(notify::Error::io)?;
    Ok(stop)
}

/// Returns the folder that is watched for each root, and whether that folder needs polling.
fn mount_states(roots: &BTreeSet<PathBuf>) -> Vec<Option<(PathBuf, bool)>> {
    let state = |root: &PathBuf| {
        let (folder, _) = watch_target(root)?;
        Some((folder.to_owned(), needs_polling(folder)))
    };
    roots.iter().map(state).collect()
}
