//! Reads files on all cores, newest first, and hands over the results in batches.

use std::cmp::Reverse;
use std::num::NonZero;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use smoor_api::{Progress, ScanPass};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::ListedFile;

/// How long the results of reading files are collected into one batch. Each batch is stored in one
/// transaction, so this sets how often the board can grow during a scan.
const BATCH_INTERVAL: Duration = Duration::from_millis(100);
/// The most files in one batch of results. The reading threads wait when they are this far ahead of
/// the consumer, which bounds memory.
const MAX_BATCH_FILES: usize = 512;

/// A set of files that threads are reading. Dropping it stops each thread after its current file.
pub(crate) struct ParallelReader<T> {
    results: mpsc::Receiver<(ListedFile, T)>,
    /// A channel that carries no messages, and closes when the last thread ends.
    threads_ended: mpsc::Receiver<()>,
    progress: Progress,
}

impl<T: Send + 'static> ParallelReader<T> {
    /// Starts calling `read` with each file and the argument that is paired with it.
    pub(crate) fn start<A: Send + 'static>(
        pass: ScanPass,
        mut jobs: Vec<(ListedFile, A)>,
        read: fn(&ListedFile, A) -> T,
    ) -> Self {
        jobs.sort_by_key(|(file, _)| Reverse(file.modified));
        let progress = Progress {
            pass,
            bytes_done: 0,
            bytes: total_bytes(&jobs),
        };
        let thread_count = match jobs.len() {
            count @ (0 | 1) => count,
            _ => thread::available_parallelism().map_or(1, NonZero::get),
        };

        let jobs = Arc::new(Mutex::new(jobs.into_iter()));
        let (sender, results) = mpsc::channel(MAX_BATCH_FILES);
        let (thread_alive, threads_ended) = mpsc::channel(1);
        for _ in 0..thread_count {
            let (jobs, sender, thread_alive) = (jobs.clone(), sender.clone(), thread_alive.clone());
            spawn_blocking(move || {
                let _alive = thread_alive;
                // The closure releases the lock before the file is read.
                let next_job = || jobs.lock().next();
                while let Some((file, argument)) = next_job() {
                    let result = read(&file, argument);
                    if sender.blocking_send((file, result)).is_err() {
                        break;
                    }
                }
            });
        }
        Self {
            results,
            threads_ended,
            progress,
        }
    }

    /// Waits for the next batch of results from the reading threads. Returns `None` once every
    /// file's result has been returned.
    pub(crate) async fn next_batch(&mut self) -> Option<Vec<(ListedFile, T)>> {
        if self.results.len() < MAX_BATCH_FILES / 2 {
            tokio::select! {
                () = sleep(BATCH_INTERVAL) => {}
                _ = self.threads_ended.recv() => {}
            }
        }
        let mut batch = Vec::new();
        self.results.recv_many(&mut batch, MAX_BATCH_FILES).await;
        self.progress.bytes_done += total_bytes(&batch);
        (!batch.is_empty()).then_some(batch)
    }

    /// Returns how far the reading has come, or `None` once every file's result has been returned.
    pub(crate) fn progress(&self) -> Option<Progress> {
        (self.progress.bytes_done < self.progress.bytes).then_some(self.progress)
    }
}

fn total_bytes<T>(files: &[(ListedFile, T)]) -> u64 {
    files.iter().map(|(file, _)| file.stamp.length).sum()
}
