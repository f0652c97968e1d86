//! The threads of both passes. Files are read on all cores, newest first, and handed over in batches.

use std::cmp::Reverse;
use std::num::NonZero;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use smoor_api::{Progress, ScanPass};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep_until};

use crate::files::File;

/// A batch is one transaction, and one step in which the board fills.
const BATCH_TIME: Duration = Duration::from_millis(100);
/// Readers wait when they are this many files ahead, which bounds the memory.
const BATCH_FILES: usize = 512;

/// Unless somebody waits, the deep pass gathers a live session's lines for this long.
pub(crate) const GATHER: Duration = Duration::from_secs(1);

/// On a runtime of its own, because a thread passes its priority on to those that it starts.
pub(crate) fn in_background(
    name: &str,
    task: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    // `task` blocks its own thread for long. The worker runs what `task` spawns meanwhile, above all the
    // return of the database's one connection to its pool, which everything else would wait for.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_time()
        .build()?;
    let work = move || {
        smoor_system::current_process::lower_thread_priority();
        runtime.block_on(task);
    };
    thread::Builder::new()
        .name(name.to_owned())
        .spawn(work)
        .map(drop)
}

/// Dropping it stops the readers after their current files.
pub(crate) struct Batches<T> {
    outcomes: mpsc::Receiver<(File, T)>,
    /// Closes when the last reader has ended.
    readers: mpsc::Receiver<()>,
    progress: Progress,
}

impl<T: Send + 'static> Batches<T> {
    pub(crate) fn read<J: Send + 'static>(
        pass: ScanPass,
        mut jobs: Vec<(File, J)>,
        read: fn(&File, J) -> T,
    ) -> Self {
        jobs.sort_by_key(|(file, _)| Reverse(file.modified));
        let progress = Progress {
            pass,
            bytes_done: 0,
            bytes: jobs.iter().map(|(file, _)| file.stamp.length).sum(),
        };
        let cores = if jobs.len() > 1 {
            thread::available_parallelism().map_or(1, NonZero::get)
        } else {
            jobs.len()
        };
        let jobs = Arc::new(Mutex::new(jobs.into_iter()));
        let ((sender, outcomes), (reading, readers)) =
            (mpsc::channel(BATCH_FILES), mpsc::channel(1));
        for _ in 0..cores {
            let (jobs, sender, reading) = (jobs.clone(), sender.clone(), reading.clone());
            spawn_blocking(move || {
                let next = || jobs.lock().ok()?.next();
                while let Some((file, job)) = next() {
                    let outcome = read(&file, job);
                    if sender.blocking_send((file, outcome)).is_err() {
                        break;
                    }
                }
                drop(reading);
            });
        }
        Self {
            outcomes,
            readers,
            progress,
        }
    }

    pub(crate) async fn next(&mut self) -> Option<Vec<(File, T)>> {
        let due = Instant::now() + BATCH_TIME;
        if self.outcomes.len() < BATCH_FILES / 2 {
            tokio::select! {
                () = sleep_until(due) => {}
                _ = self.readers.recv() => {}
            }
        }
        let mut batch = Vec::new();
        self.outcomes.recv_many(&mut batch, BATCH_FILES).await;
        self.progress.bytes_done += batch.iter().map(|(file, _)| file.stamp.length).sum::<u64>();
        Some(batch).filter(|batch| !batch.is_empty())
    }

    /// `None` once every file has been handed over.
    pub(crate) fn progress(&self) -> Option<Progress> {
        Some(self.progress).filter(|progress| progress.bytes_done < progress.bytes)
    }
}
