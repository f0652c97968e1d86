//! The deep pass. Its halves have a thread each, so that a search never waits for the vault.

use std::collections::BTreeSet;
use std::io;

use smoor_api::Synced;
use smoor_core::SessionId;
use tokio::sync::oneshot;

use crate::index::Indexer;
use crate::keeper::{Keeper, Kept};
use crate::scan::Scanned;
use crate::{Depth, History, Reporter};

pub(crate) type Waiter = oneshot::Sender<Result<Synced, String>>;

/// Each half is started when it is first needed.
pub(crate) struct DeepPass {
    history: History,
    report: Reporter,
    follows: bool,
    indexer: Option<Indexer>,
    keeper: Option<Keeper>,
    /// The keeper has had its first listing, and from then on needs only news.
    has_kept: bool,
}

impl DeepPass {
    pub(crate) fn new(history: History, report: Reporter, follows: bool) -> Self {
        Self {
            history,
            report,
            follows,
            indexer: None,
            keeper: None,
            has_kept: false,
        }
    }

    /// Each waiter gets the scan's counts, completed to its depth.
    pub(crate) fn take_over(
        &mut self,
        Scanned {
            counts,
            files,
            changed,
        }: Scanned,
        waiting: Vec<(Depth, Waiter)>,
    ) {
        let deepest = waiting
            .iter()
            .map(|(depth, _)| *depth)
            .chain(self.follows.then_some(Depth::Vault))
            .max();
        if deepest >= Some(Depth::Search) {
            start(
                &mut self.indexer,
                Indexer::spawn,
                &self.history,
                &self.report,
            );
        }
        if deepest >= Some(Depth::Vault) {
            start(&mut self.keeper, Keeper::spawn, &self.history, &self.report);
        }
        if let Some(keeper) = self
            .keeper
            .as_ref()
            .filter(|_| !changed.is_empty() || counts.files_read > 0 || !self.has_kept)
        {
            keeper.keep(
                files.iter().map(|(file, _)| file.clone()).collect(),
                changed,
            );
            self.has_kept = true;
        }
        let mut files = Some(
            files
                .into_iter()
                .filter_map(|(file, card)| Some((file, card?))),
        );
        for (depth, waiter) in waiting {
            let indexer = self.indexer.as_ref().filter(|_| depth >= Depth::Search);
            let indexed =
                indexer.map(|indexer| indexer.finish(files.take().into_iter().flatten().collect()));
            let kept = self
                .keeper
                .as_ref()
                .filter(|_| depth >= Depth::Vault)
                .map(Keeper::finish);
            tokio::spawn(async move {
                let (indexed, kept) = (
                    outcome(indexed, depth >= Depth::Search).await,
                    outcome(kept, depth >= Depth::Vault).await,
                );
                let counts = |files_indexed,
                              Kept {
                                  sessions_proved,
                                  bytes_vaulted,
                              }| Synced {
                    files_indexed,
                    sessions_proved,
                    bytes_vaulted,
                    ..counts
                };
                waiter.send(indexed.and_then(|indexed| Ok(counts(indexed, kept?))))
            });
        }
        if let Some((indexer, files)) = self.indexer.as_ref().zip(files) {
            indexer.index(files.collect());
        }
    }

    /// For what no change of a file shows.
    pub(crate) fn recheck(&self, sessions: BTreeSet<SessionId>) {
        self.keeper
            .iter()
            .for_each(|keeper| keeper.keep(Vec::new(), sessions.clone()));
    }
}

fn start<T>(
    half: &mut Option<T>,
    spawn: fn(History, Reporter) -> io::Result<T>,
    history: &History,
    report: &Reporter,
) {
    if half.is_none() {
        let spawned = spawn(history.clone(), report.clone());
        *half = spawned
            .inspect_err(|error| tracing::error!(%error, "the deep pass could not start"))
            .ok();
    }
}

async fn outcome<T: Default>(
    half: Option<oneshot::Receiver<Result<T, String>>>,
    is_wanted: bool,
) -> Result<T, String> {
    let stopped = || "The deep pass has stopped. Start Smoor again.".to_owned();
    match half {
        Some(half) => half.await.map_err(|_| stopped())?,
        None if is_wanted => Err(stopped()),
        None => Ok(T::default()),
    }
}
