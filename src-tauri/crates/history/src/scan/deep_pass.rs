//! Hands the fast pass's results to the two halves of the deep pass. The search index and the
//! vault each have their own thread, so that a search never waits for the vault.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use smoor_api::Synced;
use smoor_core::SessionId;
use tokio::sync::oneshot;

use super::scanner::ScanResult;
use crate::search::IndexWorker;
use crate::vault::VaultWorker;
use crate::{Depth, Parts, Reporter, RunMode};

/// How long the search index and vault workers collect further changes before they start work,
/// unless a caller waits.
pub(crate) const DEEP_PASS_DEBOUNCE: Duration = Duration::from_secs(1);

/// A caller who waits until the history has been scanned, indexed or copied, as far as the caller
/// asked.
pub(super) struct Waiter {
    pub depth: Depth,
    pub reply: oneshot::Sender<Result<Synced, String>>,
}

impl Waiter {
    pub(super) fn answer(self, result: Result<Synced, String>) {
        // The caller may have stopped waiting.
        self.reply.send(result).ok();
    }
}

/// The slow background work that follows a scan: one worker updates the search index, and the other
/// copies and proves sessions. Each is started when it is first needed.
pub(super) struct DeepPass {
    parts: Arc<Parts>,
    report: Reporter,
    mode: RunMode,
    index_worker: Option<IndexWorker>,
    vault_worker: Option<VaultWorker>,
    /// Whether the vault worker has been given the full list of history files. After that it is
    /// told only of changes.
    vault_has_listing: bool,
}

impl DeepPass {
    pub(super) fn new(parts: Arc<Parts>, report: Reporter, mode: RunMode) -> Self {
        Self {
            parts,
            report,
            mode,
            index_worker: None,
            vault_worker: None,
            vault_has_listing: false,
        }
    }

    /// Queues a scan's files for the search index and the vault. Each waiting caller is answered
    /// once the work that it asked for is done, with the counts of the scan and of that work.
    pub(super) fn process(&mut self, scan: ScanResult, waiters: Vec<Waiter>) {
        let ScanResult {
            counts,
            files,
            changed,
        } = scan;
        if self.mode.is_continuous() {
            self.start_workers(Depth::Vault);
        } else if let Some(depth) = waiters.iter().map(|waiter| waiter.depth).max() {
            self.start_workers(depth);
        }

        if let Some(worker) = &self.vault_worker
            && (!changed.is_empty() || counts.files_read > 0 || !self.vault_has_listing)
        {
            worker.enqueue(
                files.iter().map(|(file, _)| file.clone()).collect(),
                changed,
            );
            self.vault_has_listing = true;
        }

        // The files go with the first request that waits for the index, if there is one.
        let mut unindexed = Some(
            files
                .into_iter()
                .filter_map(|(file, session)| Some((file, session?))),
        );
        for waiter in waiters {
            let depth = waiter.depth;
            let indexed = match &self.index_worker {
                Some(worker) if depth >= Depth::Search => {
                    Some(worker.flush(unindexed.take().into_iter().flatten().collect()))
                }
                _ => None,
            };
            let vaulted = match &self.vault_worker {
                Some(worker) if depth >= Depth::Vault => Some(worker.flush()),
                _ => None,
            };
            tokio::spawn(async move {
                let indexed = worker_result(indexed, depth >= Depth::Search).await;
                let vaulted = worker_result(vaulted, depth >= Depth::Vault).await;
                waiter.answer(match (indexed, vaulted) {
                    (Ok(files_indexed), Ok(vaulted)) => Ok(Synced {
                        files_indexed,
                        sessions_proved: vaulted.sessions_proved,
                        bytes_vaulted: vaulted.bytes_added,
                        ..counts
                    }),
                    (Err(error), _) | (_, Err(error)) => Err(error),
                });
            });
        }
        if let (Some(worker), Some(files)) = (&self.index_worker, unindexed) {
            worker.enqueue(files.collect());
        }
    }

    /// Makes the vault worker look at sessions again, although none of their files has changed.
    pub(super) fn recheck(&self, sessions: BTreeSet<SessionId>) {
        if let Some(worker) = &self.vault_worker {
            worker.enqueue(Vec::new(), sessions);
        }
    }

    /// Starts the workers that `depth` needs. A worker that fails to start is tried again with the
    /// next scan.
    fn start_workers(&mut self, depth: Depth) {
        let log = |error: &io::Error| tracing::error!(%error, "could not start the deep pass");
        if depth >= Depth::Search && self.index_worker.is_none() {
            let worker = IndexWorker::spawn(&self.parts, self.report.clone());
            self.index_worker = worker.inspect_err(log).ok();
        }
        if depth >= Depth::Vault && self.vault_worker.is_none() {
            let worker = VaultWorker::spawn(&self.parts, self.report.clone());
            self.vault_worker = worker.inspect_err(log).ok();
        }
    }
}

/// Waits for the index worker or the vault worker to finish. If the worker is not running and
/// `is_needed` is set, this is an error.
async fn worker_result<T: Default>(
    reply: Option<oneshot::Receiver<Result<T, String>>>,
    is_needed: bool,
) -> Result<T, String> {
    let stopped =
        || "Search indexing or vault copying stopped unexpectedly. Restart Smoor.".to_owned();
    match reply {
        Some(reply) => reply.await.map_err(|_| stopped())?,
        None if is_needed => Err(stopped()),
        None => Ok(T::default()),
    }
}
