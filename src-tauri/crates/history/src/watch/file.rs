//! Watches a single file, such as the settings.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use tokio::time::sleep;

use super::TreeWatch;

/// How long to wait after a change, because an editor can empty a file before it writes the file.
const DEBOUNCE: Duration = Duration::from_millis(100);
/// How often to report that the file may have changed, if the operating system's limit on file
/// watches is reached.
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// Notices when a file is written, replaced, created or removed. If the path is a link, the link's
/// target is watched too.
pub struct FileWatch {
    path: PathBuf,
    watch: Option<TreeWatch>,
}

impl FileWatch {
    pub fn new(path: PathBuf) -> Self {
        let mut roots = BTreeSet::from([path.clone()]);
        roots.extend(path.canonicalize());
        Self {
            path,
            watch: TreeWatch::new(roots).ok(),
        }
    }

    /// Waits until the file may have changed.
    pub async fn changed(&mut self) {
        if let Some(watch) = &mut self.watch {
            watch.next().await;
        } else {
            sleep(POLL_INTERVAL).await;
        }
        sleep(DEBOUNCE).await;
        // The file's folder can be new, or the file can have become a link to another file.
        *self = Self::new(self.path.clone());
    }
}
