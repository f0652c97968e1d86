//! The half of the deep pass that keeps the search index in step with the files that the fast pass has seen.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use smoor_agents::EntryFilter;
use smoor_api::ScanPass;
use smoor_core::SessionId;
use smoor_core::conversation::{Entry, Role};
use smoor_store::{FileCursor, IndexUpdate, Passages, SearchIndex, StoreError};
use tokio::sync::{Mutex, RwLock, mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use crate::files::File;
use crate::workers::{Batches, GATHER, in_background};
use crate::{Depth, History, Report, Reporter, Supervisor};

/// What searches and the indexer, which have a connection each, must agree on.
#[derive(Debug, Default)]
pub(crate) struct IndexFile {
    /// Shared by searches, and held alone to make or delete it. Else one could pair the old file with the new log.
    pub in_use: Arc<RwLock<()>>,
    /// Searches read pages that the indexer never does.
    pub is_damaged: AtomicBool,
    /// The sessions whose text is to be erased from the index and then read again.
    pub to_rewind: Mutex<Vec<SessionId>>,
}

/// A handle on its thread, which ends when this is dropped.
pub(crate) struct Indexer(mpsc::UnboundedSender<Work>);

struct Work {
    files: Vec<(File, SessionId)>,
    waiter: Option<oneshot::Sender<Result<usize, String>>>,
}

struct Task {
    history: History,
    report: Reporter,
    open: Option<(SearchIndex, HashMap<OsString, FileCursor>)>,
    /// All that it has been told of, so that a damaged index can be rebuilt.
    files: HashMap<OsString, (File, SessionId)>,
    /// The forgotten sessions that it has taken out of the index.
    purged: Vec<SessionId>,
}

impl Indexer {
    pub(crate) fn spawn(history: History, report: Reporter) -> io::Result<Self> {
        let (sender, mut work) = mpsc::unbounded_channel();
        let mut task = Task {
            history,
            report,
            open: None,
            files: HashMap::new(),
            purged: Vec::new(),
        };
        let supervised = async move {
            let mut restarts = Supervisor::new("indexer");
            while restarts.should_restart_after(task.run(&mut work)).await {}
        };
        in_background("indexer", supervised).map(|()| Self(sender))
    }

    pub(crate) fn index(&self, files: Vec<(File, SessionId)>) {
        self.0
            .send(Work {
                files,
                waiter: None,
            })
            .ok();
    }

    /// Resolves with the number of files that it read, once these too are in the index.
    pub(crate) fn finish(
        &self,
        files: Vec<(File, SessionId)>,
    ) -> oneshot::Receiver<Result<usize, String>> {
        let (waiter, outcome) = oneshot::channel();
        self.0
            .send(Work {
                files,
                waiter: Some(waiter),
            })
            .ok();
        outcome
    }
}

impl Task {
    async fn run(&mut self, work: &mut mpsc::UnboundedReceiver<Work>) {
        while let Some(Work {
            mut files,
            mut waiter,
        }) = work.recv().await
        {
            let due = Instant::now() + GATHER;
            while waiter.is_none()
                && self.open.is_some()
                && let Ok(Some(more)) = timeout_at(due, work.recv()).await
            {
                files.extend(more.files);
                waiter = more.waiter;
            }
            let outcome = self.catch_up(files).await.map_err(|error| {
                format!(
                    "Search is out of date, because {error}. Check that Smoor's data folder has room and is writable."
                )
            });
            (self.report)(Report::Progress(Depth::Search, None));
            (self.report)(Report::Notices(
                Depth::Search,
                Vec::from_iter(outcome.clone().err()),
            ));
            waiter.map(|waiter| waiter.send(outcome));
        }
    }

    /// Returns how many files it read.
    async fn catch_up(&mut self, files: Vec<(File, SessionId)>) -> Result<usize, StoreError> {
        self.files.extend(
            files
                .into_iter()
                .map(|(file, session)| (file.path.clone().into(), (file, session))),
        );
        if !self.history.index_file.is_damaged.load(Ordering::SeqCst) {
            match self.index_changed().await {
                Err(error) if error.is_damage() => {}
                outcome => return outcome,
            }
        }
        self.discard().await;
        self.index_changed().await
    }

    async fn discard(&mut self) {
        tracing::warn!("the search index is damaged, and is being rebuilt");
        if let Some((index, _)) = self.open.take() {
            index.close().await;
        }
        let _alone = self.history.index_file.in_use.write().await;
        SearchIndex::delete(&self.history.paths.search_index());
        self.history
            .index_file
            .is_damaged
            .store(false, Ordering::SeqCst);
        self.history.revise();
    }

    async fn index_changed(&mut self) -> Result<usize, StoreError> {
        let (index, cursors) = match &mut self.open {
            Some(open) => open,
            closed => {
                let _alone = self.history.index_file.in_use.write().await;
                let mut index = SearchIndex::open(&self.history.paths.search_index()).await?;
                match index.cursors().await {
                    Ok(cursors) => closed.insert((index, cursors)),
                    Err(error) => {
                        index.close().await;
                        return Err(error);
                    }
                }
            }
        };
        let forgotten = self.history.books().forgotten();
        if forgotten != self.purged {
            // A search that is under way would keep the old text in the log.
            let _alone = self.history.index_file.in_use.write().await;
            index.forget(&forgotten).await?;
            self.purged = forgotten;
        }
        let mut to_rewind = self.history.index_file.to_rewind.lock().await;
        if !to_rewind.is_empty() {
            let _alone = self.history.index_file.in_use.write().await;
            let outcome = index.rewind(&to_rewind).await;
            // The cursors are gone even if the files could not be rewritten.
            *cursors = index.cursors().await?;
            outcome?;
            to_rewind.clear();
        }
        drop(to_rewind);
        self.files
            .retain(|_, (_, session)| self.purged.binary_search(session).is_err());
        let job = |(file, session): &(File, SessionId)| {
            let cursor = cursors.get(file.path.as_os_str()).copied();
            cursor
                .is_none_or(|it| it.stamp != file.stamp)
                .then(|| (file.clone(), (session.clone(), cursor)))
        };
        let mut batches = Batches::read(
            ScanPass::Deep,
            self.files.values().filter_map(job).collect(),
            read,
        );
        let mut count = 0;
        while let Some(batch) = batches.next().await {
            let mut texts = Vec::new();
            for (file, outcome) in batch {
                // The fast pass names what cannot be read, and offers it again once it can be.
                match (outcome, self.files.get_mut(file.path.as_os_str())) {
                    (Ok(text), Some((known, _))) => {
                        known.stamp = text.cursor.stamp;
                        texts.push(text);
                    }
                    _ => drop(self.files.remove(file.path.as_os_str())),
                }
            }
            index.save(&texts).await?;
            self.history.revise();
            count += texts.len();
            cursors.extend(
                texts
                    .into_iter()
                    .map(|text| (text.path.into(), text.cursor)),
            );
            (self.report)(Report::Progress(Depth::Search, batches.progress()));
        }
        Ok(count)
    }
}

fn read(
    file: &File,
    (session, cursor): (SessionId, Option<FileCursor>),
) -> io::Result<IndexUpdate> {
    let portion = file.read_on(cursor, |input, _| {
        let mut passages = Passages::default();
        let mut keep = |entry: Entry| {
            if matches!(entry.role, Role::User | Role::Assistant | Role::ToolCall) {
                passages.push(&entry.text, entry.at);
            }
        };
        let consumed =
            file.agent
                .reader()
                .read_entries(input, EntryFilter::Searchable, &mut keep)?;
        Ok((passages, consumed))
    })?;
    Ok(IndexUpdate {
        path: file.path.clone(),
        session,
        is_whole: portion.is_whole,
        cursor: portion.cursor,
        passages: portion.value,
    })
}
