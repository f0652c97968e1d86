//! The fast pass: brings the store and the scan state up to date with the files that changed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::mem;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use smoor_agents::Agents;
use smoor_api::{ScanPass, Synced};
use smoor_core::SessionId;
use smoor_store::{KnownFile, ScanCheckpoint, Store, StoreError};
use smoor_system::tasks::{join, run_blocking};
use tokio::task::{JoinHandle, spawn_blocking};

use super::changes::ScanChanges;
use super::file_scan::scan_file;
use crate::files::{ListedFile, Listing, ParallelReader};
use crate::homes::Homes;
use crate::proof::BaselineLock;
use crate::search::IndexFile;
use crate::state::{FileProblem, ProblemCause, SharedScanState};
use crate::threads::run_in_place;
use crate::vault::VaultCopies;
use crate::{Depth, History, Report, Reporter};

/// The fast pass, which collects titles and usage from the history files. It remembers each file's
/// length and change time, so that it reads only the files that changed.
pub struct Scanner {
    store: Store,
    state: SharedScanState,
    homes: Homes,
    copies: VaultCopies,
    baseline_lock: BaselineLock,
    index_file: IndexFile,
    known_files: HashMap<OsString, KnownFile>,
    /// Whether any history file has been scanned before, including files that have since been
    /// deleted.
    has_checkpoints: bool,
    early_listing: Option<EarlyListing>,
    /// Whether the next scan reads the vault for known sessions too. After a damaged database is
    /// salvaged, a session can be known and yet have lost some of its usage.
    must_reread_vault: bool,
}

/// A listing of every history file that is made while the database loads. It speeds up a command
/// that scans all files once.
pub struct EarlyListing {
    roots: BTreeSet<PathBuf>,
    listing: JoinHandle<Listing>,
}

/// The result of one scan.
pub(super) struct ScanResult {
    pub counts: Synced,
    /// Every file that was listed, changed or not, with the top-level session that it belongs to.
    pub files: Vec<(ListedFile, Option<SessionId>)>,
    /// The sessions whose files appeared, changed or disappeared, with their forks, subagents and
    /// ancestors.
    pub changed: BTreeSet<SessionId>,
}

/// Collects the sessions that a scan changes, and reports their summaries.
struct ChangedSessions<'a> {
    state: SharedScanState,
    report: &'a Reporter,
    /// The sessions whose changes are in the database, but have not yet been reported to the
    /// engine.
    unreported: BTreeSet<SessionId>,
    /// When the files of the unreported sessions were written or removed.
    changed_at: HashMap<SessionId, Timestamp>,
    reported: BTreeSet<SessionId>,
}

impl EarlyListing {
    pub fn start(agents: Agents) -> Self {
        Self {
            roots: agents.history_roots(),
            listing: spawn_blocking(move || Listing::of(&agents, &agents.history_roots())),
        }
    }
}

impl Scanner {
    /// Loads the list of files that earlier scans have read.
    pub async fn new(
        history: History,
        early_listing: Option<EarlyListing>,
    ) -> Result<Self, StoreError> {
        let parts = &history.parts;
        let known_files = parts.store.known_files().await?;
        let skipped_lines = known_files
            .iter()
            .filter(|(_, file)| file.skipped_line)
            .map(|(path, file)| {
                let problem = FileProblem {
                    session: file.session.clone(),
                    cause: ProblemCause::SkippedLine,
                };
                (path.into(), Some(problem))
            });
        parts.state.lock().update_problems(skipped_lines);
        Ok(Self {
            store: parts.store.clone(),
            state: parts.state.clone(),
            homes: parts.homes.clone(),
            copies: parts.copies.clone(),
            baseline_lock: parts.baseline_lock.clone(),
            index_file: parts.index_file.clone(),
            has_checkpoints: !known_files.is_empty(),
            must_reread_vault: known_files.values().all(KnownFile::is_rewound),
            known_files,
            early_listing,
        })
    }

    /// Reads what is new at or under `paths`, and reports the changed sessions as it goes.
    pub(super) async fn scan(
        &mut self,
        mut paths: BTreeSet<PathBuf>,
        report: &Reporter,
    ) -> Result<ScanResult, StoreError> {
        if self.must_reread_vault {
            paths.extend(self.homes.recover_from_vault().await?);
        }
        let mut changed = ChangedSessions::new(&self.state, report);
        let listing = self.list(&paths).await;
        let changes = self.changes_from_listing(&listing, &paths);
        self.commit(changes, &mut changed).await?;
        changed.flush();
        if self.must_reread_vault || self.known_files.is_empty() {
            self.scan_vault(&mut changed).await?;
        }

        let _baseline = self.baseline_lock.shared().await;
        let mut counts = self.read_changed_files(&listing, &mut changed).await?;

        // A tool result is not scanned, but the vault must learn of an edit to it.
        let mut changed = changed.reported;
        changed.extend(paths.iter().filter_map(|path| self.session_of(path)));

        let state = self.state.lock();
        counts.sessions = state
            .sessions()
            .filter(|(_, facts)| facts.has_card())
            .count();
        counts.files_flawed = state.problems().len();
        let with_root_session = |file: ListedFile| {
            let known = self.known_files.get(file.path.as_os_str());
            let session = known.and_then(|known| known.session.as_ref());
            (file, session.map(|id| state.root_of(id).clone()))
        };
        let files = listing.files.into_iter().map(with_root_session).collect();
        Ok(ScanResult {
            counts,
            files,
            changed,
        })
    }

    /// Erases the text of a session and its subagents from the database and the scan state. The
    /// scanner does this between scans, so that no scan in progress can write a title back.
    pub(super) async fn forget(
        &mut self,
        id: &SessionId,
        report: &Reporter,
    ) -> Result<(), StoreError> {
        let ids = self.state.lock().with_subagents(id);
        let id_list: Vec<SessionId> = ids.iter().cloned().collect();
        self.store.erase(&id_list).await?;
        run_in_place(|| {
            let mut state = self.state.lock();
            state.forget(&ids);
            self.state.bump_revision();
            report(Report::Sessions(state.summaries(|id| ids.contains(id))));
        });
        Ok(())
    }

    /// Erases the text that was stored from a session's files, and has those files scanned and
    /// indexed again from the start.
    pub(super) async fn erase_old_text(&mut self, id: &SessionId) -> Result<(), StoreError> {
        let ids: Vec<SessionId> = self.state.lock().with_subagents(id).into_iter().collect();
        self.store.erase_old_text(&ids).await?;
        for file in self.known_files.values_mut() {
            if file.session.as_ref().is_some_and(|id| ids.contains(id)) {
                // No real file has this stamp, so the file counts as changed.
                file.stamp.changed = 0;
            }
        }
        self.index_file.request_reindex(ids).await;
        Ok(())
    }

    async fn list(&mut self, paths: &BTreeSet<PathBuf>) -> Listing {
        let (mut listing, unlisted) = match self.early_listing.take() {
            // The early listing began before the remembered homes were loaded.
            Some(EarlyListing { roots, listing }) => (join(listing).await, paths - &roots),
            None => (Listing::default(), paths.clone()),
        };
        let agents = self.homes.agents();
        listing.extend(run_blocking(move || Listing::of(&agents, &unlisted)).await);
        listing
    }

    /// Finds the files under `paths` that have disappeared, and the folders that have become
    /// readable or unreadable.
    fn changes_from_listing(
        &mut self,
        listing: &Listing,
        paths: &BTreeSet<PathBuf>,
    ) -> ScanChanges {
        let present: HashSet<&OsStr> = listing
            .files
            .iter()
            .map(|file| file.path.as_os_str())
            .collect();
        let is_gone = |path: &Path| {
            !present.contains(path.as_os_str())
                && path.ancestors().any(|ancestor| paths.contains(ancestor))
        };

        let mut changes = ScanChanges::default();
        for (_, file) in self
            .known_files
            .extract_if(|path, _| is_gone(path.as_ref()))
        {
            if let Some(id) = file.session {
                changes.changed_at.insert(id, Timestamp::now());
            }
        }
        for (path, problem) in self.state.lock().problems() {
            // The usage in a skipped line is still missing after its file is deleted.
            if problem.cause != ProblemCause::SkippedLine && is_gone(path) {
                changes.problems.insert(path.clone(), None);
            }
        }
        for (path, error) in &listing.unreadable {
            let problem = FileProblem {
                session: self.session_of(path),
                cause: ProblemCause::Unreadable(error.clone()),
            };
            changes.problems.insert(path.clone(), Some(problem));
        }
        changes
    }

    async fn scan_vault(&mut self, changed: &mut ChangedSessions<'_>) -> Result<(), StoreError> {
        let (copies, state) = (self.copies.clone(), self.state.clone());
        let include_known = self.must_reread_vault;
        let changes =
            run_blocking(move || ScanChanges::from_vault(&copies, &state, include_known)).await;
        self.commit(changes, changed).await?;
        changed.flush();
        self.must_reread_vault = false;
        Ok(())
    }

    async fn read_changed_files(
        &mut self,
        listing: &Listing,
        changed: &mut ChangedSessions<'_>,
    ) -> Result<Synced, StoreError> {
        let jobs = self.changed_files(listing).await?;
        let mut counts = Synced {
            files: listing.files.len(),
            files_read: jobs.len(),
            ..Synced::default()
        };
        let mut reader = ParallelReader::start(ScanPass::Fast, jobs, scan_file);
        while let Some(batch) = reader.next_batch().await {
            let mut changes = ScanChanges::default();
            for (file, scan) in batch {
                changes.add_file(&self.state.lock(), file, scan);
            }
            counts.bytes_read += changes.bytes_read;
            let committed = self.commit(changes, changed).await;
            if committed.is_err() || reader.progress().is_none() || changed.is_worth_reporting() {
                changed.flush();
            }
            committed?;
            (changed.report)(Report::Progress(Depth::Fast, reader.progress()));
        }
        changed.flush();
        Ok(counts)
    }

    /// Returns the listed files that are new or have changed, each with its last checkpoint.
    async fn changed_files(
        &self,
        listing: &Listing,
    ) -> Result<Vec<(ListedFile, Option<ScanCheckpoint>)>, StoreError> {
        let mut files = Vec::new();
        for file in &listing.files {
            let known = self.known_files.get(file.path.as_os_str());
            if known.is_some_and(|known| known.stamp == file.stamp) {
                continue;
            }
            let checkpoint = if self.has_checkpoints {
                self.store.checkpoint(&file.path).await?
            } else {
                None
            };
            files.push((file.clone(), checkpoint));
        }
        Ok(files)
    }

    /// Stores a batch of scan results in the database, and then applies them to the state in
    /// memory.
    async fn commit(
        &mut self,
        changes: ScanChanges,
        changed: &mut ChangedSessions<'_>,
    ) -> Result<(), StoreError> {
        let ScanChanges {
            mut batch,
            problems,
            changed_at,
            ..
        } = changes;
        if !batch.is_empty() {
            self.store.save_scan_batch(&batch).await?;
        }
        for (path, checkpoint) in mem::take(&mut batch.checkpoints) {
            let file = KnownFile {
                stamp: checkpoint.cursor.stamp,
                session: checkpoint.session,
                skipped_line: checkpoint.skipped_line,
            };
            self.known_files.insert(path.into(), file);
            self.has_checkpoints = true;
        }

        let mut state = self.state.lock();
        let mut sessions = state.apply_scan(batch);
        sessions.extend(state.update_problems(problems));
        sessions.extend(changed_at.keys().cloned());
        if !sessions.is_empty() {
            self.state.bump_revision();
        }
        changed.unreported.extend(sessions);
        changed.changed_at.extend(changed_at);
        Ok(())
    }

    fn session_of(&self, path: &Path) -> Option<SessionId> {
        self.homes
            .agents()
            .iter()
            .find_map(|agent| agent.layout().session_of(path))
    }
}

impl<'a> ChangedSessions<'a> {
    fn new(state: &SharedScanState, report: &'a Reporter) -> Self {
        Self {
            state: state.clone(),
            report,
            unreported: BTreeSet::new(),
            changed_at: HashMap::new(),
            reported: BTreeSet::new(),
        }
    }

    /// Whether enough sessions have changed during a scan to justify telling the engine. Each
    /// report adds up all usage, so reporting after every batch of files would take quadratic time.
    fn is_worth_reporting(&self) -> bool {
        self.unreported.len() >= self.reported.len() / 4
    }

    /// Sends the engine the summaries of the sessions that have changed since the last report, and
    /// of their forks, subagents and ancestors, whose spend can change with them.
    fn flush(&mut self) {
        let unreported = mem::take(&mut self.unreported);
        let changed_at = mem::take(&mut self.changed_at);
        if unreported.is_empty() {
            return;
        }
        run_in_place(|| {
            let state = self.state.lock();
            let ids = state.ledger().with_relatives(unreported);
            let mut summaries = state.summaries(|id| ids.contains(id));
            for summary in &mut summaries {
                summary.changed_at = changed_at.get(&summary.id).copied();
            }
            (self.report)(Report::Sessions(summaries));
            self.reported.extend(ids);
        });
    }
}
