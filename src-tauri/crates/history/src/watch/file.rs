use std::path::PathBuf;
use std::time::Duration;

use crate::watching::Watch;

/// Tells when one file is written, replaced, made or removed.
pub struct FileWatch {
    path: PathBuf,
    watch: Option<Watch>,
}

impl FileWatch {
    /// An editor can empty a file before it writes it. If the system has no watches left, this is how often to look.
    const SETTLE: Duration = Duration::from_millis(100);
    const LOOK_AGAIN: Duration = Duration::from_secs(2);

    pub fn new(path: PathBuf) -> Self {
        Self {
            watch: Watch::new(
                path.canonicalize()
                    .into_iter()
                    .chain([path.clone()])
                    .collect(),
            )
            .ok(),
            path,
        }
    }

    /// Resolves when it may have changed.
    pub async fn changed(&mut self) {
        match &mut self.watch {
            Some(watch) => drop(watch.next().await),
            None => tokio::time::sleep(Self::LOOK_AGAIN).await,
        }
        tokio::time::sleep(Self::SETTLE).await;
        // Its folder can be new, or it can now be a link to another file.
        *self = Self::new(self.path.clone());
    }
}
