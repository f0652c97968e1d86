//! The fast pass: brings the store and the books up to date with the files that have changed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{fs, mem};

use jiff::Timestamp;
use smoor_agents::{Agent, Agents, FileSummary, is_compressed};
use smoor_api::{ScanPass, Synced};
use smoor_core::SessionId;
use smoor_core::session::{Facts, FactsUpdate, SessionSummary};
use smoor_store::{FileVersion, KnownFile, ScanBatch, ScanCheckpoint, SessionHome, StoreError};
use tokio::task::{JoinHandle, spawn_blocking};

use crate::books::{Books, Cause, Flaw};
use crate::files::{self, File, Listing};
use crate::homes::is_same_home;
use crate::source::Source;
use crate::versions::version_of;
use crate::workers::Batches;
use crate::{Depth, History, Report, blocking, joined, off_the_workers};

pub struct Scanner {
    history: History,
    known: HashMap<OsString, KnownFile>,
    /// In the store, which also has those of files that are gone.
    has_bookmarks: bool,
    head_start: Option<EarlyListing>,
    /// After a salvage, a session can still be known and yet have lost some of its usage.
    rereads_the_vault: bool,
}

/// A listing of every file, made while the books load. It is for a command that scans them all once.
pub struct EarlyListing {
    roots: BTreeSet<PathBuf>,
    listing: JoinHandle<Listing>,
}

impl EarlyListing {
    pub fn start(agents: Agents) -> Self {
        let roots = agents.history_roots();
        Self {
            roots,
            listing: spawn_blocking(move || files::list(&agents, &agents.history_roots())),
        }
    }
}

pub struct Scanned {
    pub counts: Synced,
    /// Every file that was looked at, changed or not, with the session whose card it belongs to.
    pub(crate) files: Vec<(File, Option<SessionId>)>,
    /// The sessions whose files came, changed or went, with their relatives.
    pub(crate) changed: BTreeSet<SessionId>,
}

struct Reading {
    digest: FileSummary,
    bookmark: ScanCheckpoint,
    bytes: u64,
    failure: Option<io::Error>,
    /// The file's text, if the file has changed in another way than by growing.
    version: Option<FileVersion>,
}

/// What a batch of files changes.
#[derive(Default)]
struct Changes {
    readings: ScanBatch,
    flaws: BTreeMap<PathBuf, Option<Flaw>>,
    /// The sessions whose files were written or removed, and when.
    written: HashMap<SessionId, Timestamp>,
    bytes: u64,
}

/// What is stored, and has yet to be reported.
#[derive(Default)]
struct News {
    sessions: BTreeSet<SessionId>,
    written: HashMap<SessionId, Timestamp>,
}

impl Scanner {
    pub async fn new(
        history: History,
        head_start: Option<EarlyListing>,
    ) -> Result<Self, StoreError> {
        let known = history.store.known_files().await?;
        let skipping = known.iter().filter(|(_, file)| file.skipped_line);
        let flaw = |file: &KnownFile| Flaw {
            session: file.session.clone(),
            cause: Cause::SkippedLine,
        };
        history
            .books()
            .flaws
            .extend(skipping.map(|(path, file)| (path.into(), flaw(file))));
        let rereads_the_vault = known.values().all(KnownFile::is_rewound);
        Ok(Self {
            history,
            has_bookmarks: !known.is_empty(),
            known,
            head_start,
            rereads_the_vault,
        })
    }

    pub fn roots(&self) -> BTreeSet<PathBuf> {
        self.history.agents().history_roots()
    }

    /// Reads what is new at or under `places`, and reports the changed sessions as it goes.
    pub async fn scan(
        &mut self,
        mut places: BTreeSet<PathBuf>,
        report: &(dyn Fn(Report) + Sync),
    ) -> Result<Scanned, StoreError> {
        if self.rereads_the_vault {
            places.extend(self.recall_homes_from_vault().await?);
        }
        let listing = self.list(&places).await;
        let gone = self.changes_in(&listing, &places);
        let mut news = News::default();
        self.commit(gone, &mut news).await?;
        let mut changed = self.tell(&mut news, report);
        if self.rereads_the_vault || self.known.is_empty() {
            let (history, known_too) = (self.history.clone(), self.rereads_the_vault);
            let changes = blocking(move || Changes::from_the_vault(&history, known_too)).await;
            self.commit(changes, &mut news).await?;
            changed.extend(self.tell(&mut news, report));
            self.rereads_the_vault = false;
        }

        let _seeing = self.history.seeing.clone().read_owned().await;
        let mut jobs = Vec::new();
        for file in &listing.files {
            match self.known.get(file.path.as_os_str()) {
                Some(known) if known.stamp == file.stamp => {}
                _ if !self.has_bookmarks => jobs.push((file.clone(), None)),
                _ => jobs.push((
                    file.clone(),
                    self.history.store.checkpoint(&file.path).await?,
                )),
            }
        }
        let mut counts = Synced {
            files: listing.files.len(),
            files_read: jobs.len(),
            ..Synced::default()
        };
        let mut batches = Batches::read(ScanPass::Fast, jobs, read);
        while let Some(batch) = batches.next().await {
            let mut changes = Changes::default();
            batch
                .into_iter()
                .for_each(|(file, outcome)| changes.add(&self.history.books(), file, outcome));
            counts.bytes_read += changes.bytes;
            let stored = self.commit(changes, &mut news).await;
            // A report walks the whole ledger. One for each batch would take time with the square of its size.
            if stored.is_err()
                || batches.progress().is_none()
                || news.sessions.len() >= changed.len() / 4
            {
                changed.extend(self.tell(&mut news, report));
            }
            stored?;
            report(Report::Progress(Depth::Fast, batches.progress()));
        }
        changed.extend(self.tell(&mut news, report));

        // A tool result is not scanned, but the vault must learn of an edit to it.
        let agents = self.history.agents();
        changed.extend(places.iter().filter_map(|place| {
            agents
                .iter()
                .find_map(|agent| agent.layout().session_of(place))
        }));

        let books = self.history.books();
        counts.sessions = books
            .facts
            .values()
            .filter(|(_, facts)| facts.has_card())
            .count();
        counts.files_flawed = books.flaws.len();
        let with_session = |file: File| {
            let card = self
                .known
                .get(file.path.as_os_str())
                .and_then(|it| Some(books.card_of(it.session.as_ref()?).clone()));
            (file, card)
        };
        Ok(Scanned {
            counts,
            files: listing.files.into_iter().map(with_session).collect(),
            changed,
        })
    }

    /// For a new database. Returns the history roots of the homes that only the vault knew of.
    async fn recall_homes_from_vault(&self) -> Result<Vec<PathBuf>, StoreError> {
        let (history, roots_before) = (self.history.clone(), self.roots());
        self.history
            .add_homes(blocking(move || history.homes_in_vault()).await)
            .await?;
        self.history.refresh_homes();
        Ok(self.roots().difference(&roots_before).cloned().collect())
    }

    async fn list(&mut self, places: &BTreeSet<PathBuf>) -> Listing {
        let (mut listing, unlisted) = match self.head_start.take() {
            // The head start did not know the remembered homes.
            Some(EarlyListing { roots, listing }) => (joined(listing).await, places - &roots),
            None => (Listing::default(), places.clone()),
        };
        let agents = self.history.agents();
        let more = blocking(move || files::list(&agents, &unlisted)).await;
        listing.files.extend(more.files);
        listing.unreadable.extend(more.unreadable);
        listing
    }

    /// Here, so that no scan that is under way can write a title back.
    pub(crate) async fn forget(
        &mut self,
        id: &SessionId,
        report: &(dyn Fn(Report) + Sync),
    ) -> Result<(), StoreError> {
        let team = self.history.books().team_of(id);
        self.history
            .store
            .erase(&Vec::from_iter(team.iter().cloned()))
            .await?;
        off_the_workers(|| {
            let mut books = self.history.books();
            for (_, (_, facts)) in books.facts.iter_mut().filter(|(id, _)| team.contains(id)) {
                facts.forget();
            }
            self.history.revise();
            report(Report::Sessions(books.summaries(|id| team.contains(id))));
        });
        Ok(())
    }

    /// Erases what was taken from a session's files, and has both passes read those files from the start.
    pub(crate) async fn erase_old_text(&mut self, id: &SessionId) -> Result<(), StoreError> {
        let team = Vec::from_iter(self.history.books().team_of(id));
        self.history.store.erase_old_text(&team).await?;
        for file in self
            .known
            .values_mut()
            .filter(|file| file.session.as_ref().is_some_and(|id| team.contains(id)))
        {
            file.stamp.changed = 0;
        }
        self.history.index_file.to_rewind.lock().await.extend(team);
        Ok(())
    }

    /// The files under `places` that have gone, and the folders that can or cannot be read now.
    fn changes_in(&mut self, listing: &Listing, places: &BTreeSet<PathBuf>) -> Changes {
        let present: HashSet<&OsStr> = listing
            .files
            .iter()
            .map(|file| file.path.as_os_str())
            .collect();
        let is_gone = |path: &Path| {
            !present.contains(path.as_os_str())
                && path.ancestors().any(|place| places.contains(place))
        };
        let mut changes = Changes::default();
        let removed = self
            .known
            .extract_if(|path, _| is_gone(path.as_ref()))
            .filter_map(|(_, file)| file.session);
        changes
            .written
            .extend(removed.map(|id| (id, Timestamp::now())));
        for (path, flaw) in &self.history.books().flaws {
            if flaw.cause != Cause::SkippedLine && is_gone(path) {
                changes.flaws.insert(path.clone(), None);
            }
        }
        for (path, cause) in &listing.unreadable {
            let session = self
                .history
                .agents()
                .iter()
                .find_map(|agent| agent.layout().session_of(path));
            changes.flaws.insert(
                path.clone(),
                Some(Flaw {
                    session,
                    cause: Cause::Unreadable(cause.clone()),
                }),
            );
        }
        changes
    }

    async fn commit(&mut self, changes: Changes, news: &mut News) -> Result<(), StoreError> {
        let Changes {
            readings,
            flaws,
            written,
            ..
        } = changes;
        if !readings.is_empty() {
            self.history.store.save_scan_batch(&readings).await?;
        }
        for (
            path,
            ScanCheckpoint {
                cursor,
                session,
                skipped_line,
                ..
            },
        ) in readings.checkpoints
        {
            self.has_bookmarks = true;
            self.known.insert(
                path.into(),
                KnownFile {
                    stamp: cursor.stamp,
                    session,
                    skipped_line,
                },
            );
        }

        let mut books = self.history.books();
        let mut changed: BTreeSet<SessionId> = written
            .keys()
            .chain(readings.facts.keys())
            .cloned()
            .collect();
        books.facts.extend(readings.facts);
        for (id, home) in readings.homes {
            books.homes.entry(id).or_insert(home);
        }
        for version in readings.versions {
            books.note_version(version);
        }
        for usage in &readings.usage {
            changed.extend(books.ledger.affected_sessions(usage));
            books.ledger.add(usage);
        }
        for (path, flaw) in flaws {
            let before = books.flaws.remove(&path);
            changed.extend(
                [&before, &flaw]
                    .into_iter()
                    .flatten()
                    .filter_map(|flaw| flaw.session.clone()),
            );
            books.flaws.extend(flaw.map(|flaw| (path, flaw)));
        }
        if !changed.is_empty() {
            self.history.revise();
        }
        news.sessions.extend(changed);
        news.written.extend(written);
        Ok(())
    }

    /// Returns the sessions that it reported.
    fn tell(&self, news: &mut News, report: &(dyn Fn(Report) + Sync)) -> BTreeSet<SessionId> {
        let News { sessions, written } = mem::take(news);
        if sessions.is_empty() {
            return sessions;
        }
        off_the_workers(|| {
            let books = self.history.books();
            let changed = books.ledger.with_relatives(sessions);
            let dated = |summary: SessionSummary| SessionSummary {
                changed_at: written.get(&summary.id).copied(),
                ..summary
            };
            report(Report::Sessions(
                books
                    .summaries(|id| changed.contains(id))
                    .into_iter()
                    .map(dated)
                    .collect(),
            ));
            changed
        })
    }
}

impl Changes {
    /// With a new database, this alone brings back the sessions that their agent has deleted.
    fn from_the_vault(history: &History, known_too: bool) -> Self {
        let mut changes = Self::default();
        // A file's current copy is its newest that is not outdated. Its other copies count only for their usage.
        let (mut copies, mut names) = (Vec::new(), HashSet::new());
        for copy in history.sole_spares(known_too) {
            let is_current = !history.is_outdated(&copy) && names.insert(copy.name.clone());
            copies.push((copy, is_current));
        }
        // The oldest goes first, because a later title replaces an earlier one.
        for (copy, is_current) in copies.into_iter().rev() {
            let digest = copy
                .open()
                .and_then(|mut text| copy.agent.reader().summarize(&copy.path, &mut text, None));
            let (books, unreadable) = (
                history.books(),
                FactsUpdate::Subagent {
                    folder: None,
                    last_activity: None,
                },
            );
            let findings = match digest {
                Ok(digest) => {
                    changes
                        .readings
                        .usage
                        .extend(books.ledger.retain_new(digest.usage));
                    digest.findings
                }
                Err(_) => Vec::from_iter(
                    copy.agent
                        .layout()
                        .session_of(&copy.path)
                        .map(|id| (id, unreadable)),
                ),
            };
            for (id, finding) in findings {
                let has_current_copy = names.contains(&copy.name);
                let finding = match (finding, books.facts_of(&id)) {
                    // A scan has seen the file at least as late as the vault has, so its title stands.
                    (FactsUpdate::Transcript(facts), Some(known))
                        if is_current && known.title.is_some() =>
                    {
                        FactsUpdate::Transcript(Facts {
                            title: None,
                            ..facts
                        })
                    }
                    (finding, _) if is_current => finding,
                    // Without a card, the session could not be restored even on request.
                    (FactsUpdate::Transcript(facts), None) if !has_current_copy => {
                        FactsUpdate::Transcript(Facts {
                            title: None,
                            branch: None,
                            ..facts
                        })
                    }
                    _ => continue,
                };
                changes.learn(&books, &*copy.agent, id, finding);
            }
        }
        changes
    }

    fn add(&mut self, books: &Books, file: File, outcome: io::Result<Reading>) {
        let (session, cause) = match outcome {
            Ok(Reading {
                digest,
                mut bookmark,
                bytes,
                failure,
                version,
            }) => {
                if let Some(version) =
                    version.filter(|version| is_in_own_home(books, &version.session, &file))
                {
                    // A proof may have judged this very text already, and a proof knows better.
                    let known = books
                        .versions
                        .get(&version.name)
                        .filter(|known| known.hash == version.hash);
                    let is_damaged = known.map_or(version.is_damaged, |known| known.is_damaged);
                    self.readings.versions.push(FileVersion {
                        is_damaged,
                        ..version
                    });
                }
                // The memo holds the title. Without it the file is read from its start next time.
                if digest
                    .session
                    .as_ref()
                    .is_some_and(|id| books.is_forgotten(id))
                {
                    (bookmark.memo, bookmark.cursor.mark) = Default::default();
                }
                self.bytes += bytes;
                self.readings
                    .usage
                    .extend(books.ledger.retain_new(digest.usage));
                digest
                    .findings
                    .into_iter()
                    .for_each(|(id, finding)| self.learn(books, &*file.agent, id, finding));
                let written = Timestamp::from_nanosecond(bookmark.cursor.stamp.changed.into()).ok();
                self.written.extend(digest.session.clone().zip(written));
                let skipped = bookmark.skipped_line.then_some(Cause::SkippedLine);
                // Without a bookmark, it is tried again.
                self.readings
                    .checkpoints
                    .extend(failure.is_none().then(|| (file.path.clone(), bookmark)));
                (
                    digest.session,
                    failure
                        .map(|error| Cause::Unreadable(error.to_string()))
                        .or(skipped),
                )
            }
            Err(error) if error.kind() == ErrorKind::NotFound => return,
            Err(error) => (None, Some(Cause::Unreadable(error.to_string()))),
        };
        let flaw = cause.map(|cause| Flaw {
            session: session
                .clone()
                .or_else(|| file.agent.layout().session_of(&file.path)),
            cause,
        });
        if let Some(id) = session
            .clone()
            .or_else(|| file.agent.layout().session_of(&file.path))
            && !books.homes.contains_key(&id)
        {
            let home = || SessionHome::new(file.agent.info().id, file.agent.home().into());
            self.readings.homes.entry(id).or_insert_with(home);
        }
        // A session that cannot be read still gets its card, which can then say what is wrong.
        if let Some(id) = flaw.as_ref().and_then(|flaw| flaw.session.clone()) {
            self.learn(
                books,
                &*file.agent,
                id,
                FactsUpdate::Subagent {
                    folder: None,
                    last_activity: None,
                },
            );
        }
        // Its cost is counted in full, so the flaw names no session.
        let odd_path = file.path.to_str().is_none().then_some(Flaw {
            session: None,
            cause: Cause::PathNotUtf8,
        });
        self.flaws.insert(file.path, flaw.or(odd_path));
    }

    fn learn(&mut self, books: &Books, agent: &dyn Agent, id: SessionId, finding: FactsUpdate) {
        let before: Option<&Facts> = self
            .readings
            .facts
            .get(&id)
            .map(|(_, facts)| facts)
            .or(books.facts_of(&id));
        let mut facts = before.cloned().unwrap_or_default();
        facts.apply(finding);
        if facts.is_forgotten {
            // A branch is often named after the prompt.
            facts.branch = None;
        }
        if before != Some(&facts) {
            self.readings.facts.insert(id, (agent.info().id, facts));
        }
    }
}

/// An edit to an outdated transcript in another home says nothing about the session's text.
fn is_in_own_home(books: &Books, id: &SessionId, file: &File) -> bool {
    books
        .home_of(id)
        .is_none_or(|own| is_same_home(&own.folder, file.agent.home()))
}

fn read(file: &File, earlier: Option<ScanCheckpoint>) -> io::Result<Reading> {
    let earlier = earlier.as_ref();
    let portion = file.read_on(earlier.map(|it| it.cursor), |input, is_whole| {
        let digest = file.agent.reader().summarize(
            &file.path,
            input,
            earlier.filter(|_| !is_whole).map(|it| it.memo.as_str()),
        )?;
        let consumed = digest.consumed;
        Ok((digest, consumed))
    })?;
    let (mut digest, continued) = (portion.value, earlier.filter(|_| !portion.is_whole));
    let is_lost =
        |&furthest: &_| !fs::File::open(&file.path).is_ok_and(|file| files::has(&file, furthest));
    let bookmark = ScanCheckpoint {
        cursor: portion.cursor,
        furthest: earlier
            .map(|it| it.furthest)
            .filter(is_lost)
            .unwrap_or(portion.cursor.mark),
        session: digest.session.clone(),
        skipped_line: digest.skipped_line || continued.is_some_and(|it| it.skipped_line),
        memo: mem::take(&mut digest.reader_state),
    };
    let bytes = portion
        .cursor
        .stamp
        .length
        .saturating_sub(continued.map_or(0, |it| it.cursor.mark.offset));
    let is_foreign = portion.is_whole && bytes > 0 && !digest.has_records;
    let failure = portion
        .failure
        .or_else(|| is_foreign.then(|| io::Error::other("no line of it is a JSON object")));
    let was_rewritten = portion.is_whole
        && earlier
            .is_some_and(|earlier| earlier.cursor.mark.offset > 0 || is_compressed(&file.path));
    let rewritten = Source::at(&file.agent, file.path.clone()).filter(|_| was_rewritten);
    // The file may be gone before a proof can judge it, and a subagent's file gets no proof.
    let has_new_tear = digest.skipped_line && earlier.is_some_and(|earlier| !earlier.skipped_line);
    let version = rewritten.as_ref().and_then(version_of).map(|version| {
        let ends_inside_a_line = digest.consumed < bytes;
        FileVersion {
            is_damaged: failure.is_some()
                || has_new_tear
                || version.length == 0
                || ends_inside_a_line,
            ..version
        }
    });
    Ok(Reading {
        digest,
        bookmark,
        bytes,
        failure,
        version,
    })
}
