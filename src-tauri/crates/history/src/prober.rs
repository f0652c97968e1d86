//! Looks at folders on the disk without waiting for a mount that does not answer.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::timeout;

/// How long the disk may take to answer about one folder.
const FOLDER_TIME_LIMIT: Duration = Duration::from_secs(2);

/// The path that a file system thread is accessing, which shows where the thread hangs if it never
/// returns.
type Position = Mutex<PathBuf>;

/// Runs file system calls on threads that can be abandoned.
///
/// A call on a dead network mount can block for ever. The thread that made the call is left
/// behind, and everything below the path where it hangs is skipped until the call returns.
#[derive(Debug, Default)]
pub struct Prober {
    /// The paths at which abandoned threads hang, for example on a dead network mount. Folders
    /// below these paths are skipped until the thread ends.
    stalls: Mutex<Vec<Weak<Position>>>,
}

impl Prober {
    /// Runs `look` on each folder, and returns the results of the folders that answered in time.
    pub async fn probe<T: Send + 'static>(
        &self,
        folders: impl IntoIterator<Item = PathBuf>,
        look: impl Fn(&Path) -> T + Clone + Send + 'static,
    ) -> Vec<(PathBuf, T)> {
        let mut remaining: VecDeque<PathBuf> = folders.into_iter().collect();
        let mut results = Vec::new();
        loop {
            let stalled = self.stalled_paths();
            remaining.retain(|folder| !stalled.iter().any(|path| folder.starts_with(path)));
            if remaining.is_empty() {
                return results;
            }
            let (position, mut answers) = start_thread(remaining.clone(), look.clone());
            while let Some(folder) = remaining.pop_front() {
                let Ok(Some(answer)) = timeout(FOLDER_TIME_LIMIT, answers.recv()).await else {
                    tracing::warn!("skipped a folder that did not answer");
                    self.stalls.lock().push(position);
                    break;
                };
                results.push((folder, answer));
            }
        }
    }

    /// Runs `look` on one folder, on a thread that can be abandoned. Returns `None` if the disk
    /// does not answer in time.
    pub async fn probe_one<T: Send + 'static>(
        &self,
        folder: &Path,
        look: impl Fn(&Path) -> T + Clone + Send + 'static,
    ) -> Option<T> {
        let (_, answer) = self.probe([folder.to_owned()], look).await.pop()?;
        Some(answer)
    }

    fn stalled_paths(&self) -> Vec<PathBuf> {
        let mut stalls = self.stalls.lock();
        stalls.retain(|position| position.strong_count() > 0);
        let positions = stalls.iter().filter_map(Weak::upgrade);
        let paths = positions.map(|position| position.lock().clone());
        // A thread that has not begun yet, or has only reached the root, hangs on no mount.
        paths.filter(|path| path.parent().is_some()).collect()
    }
}

/// Starts a thread that examines each folder in order and sends the results, until the receiver is
/// dropped.
///
/// `spawn_blocking` is not used because the runtime waits for its blocking threads when it shuts
/// down, so a dead mount would prevent quitting.
fn start_thread<T: Send + 'static>(
    folders: VecDeque<PathBuf>,
    look: impl Fn(&Path) -> T + Send + 'static,
) -> (Weak<Position>, mpsc::UnboundedReceiver<T>) {
    let position = Arc::new(Position::default());
    let observer = Arc::downgrade(&position);
    let (sender, answers) = mpsc::unbounded_channel();
    let started = thread::Builder::new().spawn(move || {
        for folder in folders {
            descend(&folder, &position);
            if sender.send(look(&folder)).is_err() {
                return;
            }
        }
    });
    if let Err(error) = started {
        tracing::warn!(%error, "could not start a thread to look at folders");
    }
    (observer, answers)
}

/// Visits each folder from the root down to `folder`. A thread therefore hangs at the top of a dead
/// mount, which rules out all folders on that mount at once.
fn descend(folder: &Path, position: &Position) {
    let mut path = PathBuf::new();
    for component in folder.components() {
        path.push(component);
        position.lock().clone_from(&path);
        if !path.exists() {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::Barrier;

    use super::*;

    #[tokio::test]
    async fn a_folder_that_hangs_is_skipped_with_its_subfolders_until_it_answers() {
        let root = tempfile::tempdir().unwrap();
        let [dead, inside, healthy] = ["dead", "dead/a", "healthy"].map(|name| {
            let folder = root.path().join(name);
            fs::create_dir(&folder).unwrap();
            folder
        });
        let revival = Arc::new(Barrier::new(2));
        let hang_on_dead = {
            let (dead, revival) = (dead.clone(), revival.clone());
            move |folder: &Path| {
                if folder == dead {
                    revival.wait();
                }
            }
        };
        let prober = Prober::default();

        let folders = [dead, inside.clone(), healthy.clone()];
        assert_eq!(prober.probe(folders, hang_on_dead).await, [(healthy, ())]);
        assert_eq!(prober.probe_one(&inside, Path::is_dir).await, None);

        revival.wait();
        while !prober.stalled_paths().is_empty() {
            tokio::task::yield_now().await;
        }
        assert_eq!(prober.probe_one(&inside, Path::is_dir).await, Some(true));
    }
}
