//! The half of the deep pass that keeps the search index up to date with the files that the fast
//! pass has listed.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;

use smoor_agents::EntryFilter;
use smoor_api::ScanPass;
use smoor_core::SessionId;
use smoor_core::conversation::{Entry, Role};
use smoor_store::{FileCursor, IndexUpdate, Passages, SearchIndex, StoreError};
use smoor_system::tasks::Supervisor;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use super::IndexFile;
use crate::files::{ListedFile, ParallelReader, read_appended};
use crate::scan::DEEP_PASS_DEBOUNCE;
use crate::state::SharedScanState;
use crate::threads::spawn_low_priority;
use crate::{Depth, Parts, Report, Reporter};

/// A file to index, with the top-level session that a search lists when the file's text matches.
type FileToIndex = (ListedFile, SessionId);

/// A handle on the thread that updates the search index. The thread ends when the handle is
/// dropped.
pub(crate) struct IndexWorker {
    jobs: mpsc::UnboundedSender<IndexJob>,
}

struct IndexJob {
    files: Vec<FileToIndex>,
    reply: Option<oneshot::Sender<Result<usize, String>>>,
}

/// The state of the thread that updates the search index. The state survives a restart of the
/// thread after a panic.
struct IndexLoop {
    state: SharedScanState,
    index_file: IndexFile,
    report: Reporter,
    connection: Option<IndexConnection>,
    /// Every file that the worker has been told of, so that it can rebuild a damaged index.
    files: HashMap<OsString, FileToIndex>,
    /// The forgotten sessions that have been removed from the index, sorted by id.
    purged: Vec<SessionId>,
}

/// The index worker's open connection to the search index.
struct IndexConnection {
    index: SearchIndex,
    /// How far each file has been indexed.
    cursors: HashMap<OsString, FileCursor>,
}

impl IndexWorker {
    pub(crate) fn spawn(parts: &Parts, report: Reporter) -> io::Result<Self> {
        let mut index_loop = IndexLoop {
            state: parts.state.clone(),
            index_file: parts.index_file.clone(),
            report,
            connection: None,
            files: HashMap::new(),
            purged: Vec::new(),
        };
        let (jobs, mut receiver) = mpsc::unbounded_channel();
        spawn_low_priority("indexer", async move {
            let mut supervisor = Supervisor::new("indexer");
            while supervisor
                .should_restart_after(index_loop.run(&mut receiver))
                .await
            {}
        })?;
        Ok(Self { jobs })
    }

    /// Queues files for indexing. The worker skips those that have not changed.
    pub(crate) fn enqueue(&self, files: Vec<FileToIndex>) {
        self.jobs.send(IndexJob { files, reply: None }).ok();
    }

    /// Indexes these files and all queued files at once. The receiver resolves with the number of
    /// files that were read.
    pub(crate) fn flush(
        &self,
        files: Vec<FileToIndex>,
    ) -> oneshot::Receiver<Result<usize, String>> {
        let (reply, result) = oneshot::channel();
        self.jobs
            .send(IndexJob {
                files,
                reply: Some(reply),
            })
            .ok();
        result
    }
}

impl IndexLoop {
    async fn run(&mut self, jobs: &mut mpsc::UnboundedReceiver<IndexJob>) {
        while let Some(mut job) = jobs.recv().await {
            // The first job opens the index without delay.
            let deadline = Instant::now() + DEEP_PASS_DEBOUNCE;
            while job.reply.is_none()
                && self.connection.is_some()
                && let Ok(Some(next)) = timeout_at(deadline, jobs.recv()).await
            {
                job.files.extend(next.files);
                job.reply = next.reply;
            }
            for (file, session) in job.files {
                self.files.insert(file.path.clone().into(), (file, session));
            }

            let result = self.update_or_rebuild().await.map_err(|error| {
                format!(
                    "Search results are out of date, because {error}. Check that Smoor's data \
                     folder has free space and is writable."
                )
            });
            (self.report)(Report::Progress(Depth::Search, None));
            let notices = result.clone().err().into_iter().collect();
            (self.report)(Report::Notices(Depth::Search, notices));
            if let Some(reply) = job.reply {
                reply.send(result).ok();
            }
        }
    }

    /// Updates the index, and rebuilds it if it is damaged. Returns the number of files read.
    async fn update_or_rebuild(&mut self) -> Result<usize, StoreError> {
        if !self.index_file.is_damaged() {
            match self.update().await {
                Err(error) if error.is_damage() => {}
                result => return result,
            }
        }
        tracing::warn!("rebuilding the search index, which is damaged");
        if let Some(connection) = self.connection.take() {
            connection.index.close().await;
        }
        let access = self.index_file.exclusive().await;
        access.delete();
        self.state.bump_revision();
        drop(access);
        self.update().await
    }

    async fn update(&mut self) -> Result<usize, StoreError> {
        let connection = match &mut self.connection {
            Some(connection) => connection,
            closed => closed.insert(IndexConnection::open(&self.index_file).await?),
        };
        let forgotten = self.state.lock().forgotten();
        if forgotten != self.purged {
            let _exclusive = self.index_file.exclusive().await;
            connection.index.forget(&forgotten).await?;
            self.purged = forgotten;
        }
        connection.erase_for_reindex(&self.index_file).await?;
        self.files
            .retain(|_, (_, session)| self.purged.binary_search(session).is_err());

        let mut jobs = Vec::new();
        for (path, (file, session)) in &self.files {
            let cursor = connection.cursors.get(path).copied();
            if cursor.is_none_or(|cursor| cursor.stamp != file.stamp) {
                jobs.push((file.clone(), (session.clone(), cursor)));
            }
        }
        let mut reader = ParallelReader::start(ScanPass::Deep, jobs, read_passages);
        let mut files_read = 0;
        while let Some(batch) = reader.next_batch().await {
            let updates = successful_reads(&mut self.files, batch);
            connection.index.save(&updates).await?;
            self.state.bump_revision();
            files_read += updates.len();
            for update in updates {
                connection.cursors.insert(update.path.into(), update.cursor);
            }
            (self.report)(Report::Progress(Depth::Search, reader.progress()));
        }
        Ok(files_read)
    }
}

impl IndexConnection {
    async fn open(index_file: &IndexFile) -> Result<Self, StoreError> {
        let access = index_file.exclusive().await;
        let mut index = access.open().await?;
        match index.cursors().await {
            Ok(cursors) => Ok(Self { index, cursors }),
            Err(error) => {
                index.close().await;
                Err(error)
            }
        }
    }

    /// Removes the text of the sessions that must be indexed again from the search index, and
    /// forgets how far their files were read.
    async fn erase_for_reindex(&mut self, index_file: &IndexFile) -> Result<(), StoreError> {
        let mut ids = index_file.reindex_requests().await;
        if ids.is_empty() {
            return Ok(());
        }
        let _exclusive = index_file.exclusive().await;
        let erased = self.index.rewind(&ids).await;
        // The cursors are deleted even if the database's files could not be rewritten.
        self.cursors = self.index.cursors().await?;
        erased?;
        ids.clear();
        Ok(())
    }
}

/// Returns the index updates of the files in a batch that could be read, and records their new
/// lengths and change times in `files`. An unreadable file is removed from `files`: the scanner
/// reports it, and lists it again once it is readable.
fn successful_reads(
    files: &mut HashMap<OsString, FileToIndex>,
    batch: Vec<(ListedFile, io::Result<IndexUpdate>)>,
) -> Vec<IndexUpdate> {
    let mut updates = Vec::new();
    for (file, result) in batch {
        let path = file.path.as_os_str();
        if let (Ok(update), Some((known, _))) = (result, files.get_mut(path)) {
            known.stamp = update.cursor.stamp;
            updates.push(update);
        } else {
            files.remove(path);
        }
    }
    updates
}

/// Reads the searchable text that was added to a file since `cursor`.
fn read_passages(
    file: &ListedFile,
    (session, cursor): (SessionId, Option<FileCursor>),
) -> io::Result<IndexUpdate> {
    let read = read_appended(&file.path, cursor, |input, _| {
        let mut passages = Passages::default();
        let mut add = |entry: Entry| {
            if matches!(entry.role, Role::User | Role::Assistant | Role::ToolCall) {
                passages.push(&entry.text, entry.at);
            }
        };
        let consumed =
            file.agent
                .reader()
                .read_entries(input, EntryFilter::Searchable, &mut add)?;
        Ok((passages, consumed))
    })?;
    Ok(IndexUpdate {
        path: file.path.clone(),
        session,
        is_whole: read.is_from_start,
        cursor: read.cursor,
        passages: read.value,
    })
}
