//! What is on disk: scans and watches the agents' files, adds up their spend, searches them, keeps
//! copies of them and proves them restorable.
//!
//! History is read in two passes, each of which later reads only what was appended. The fast one,
//! in [`scan`], is for titles and usage. The one in [`deep`] is for search, the vault and proofs.
//!
//! This crate reports. It changes no session's state, and only [`remedies`] writes to an agent's home.

mod books;
mod caches;
mod checkup;
mod conversation;
mod deep;
mod erasure;
mod file_watch;
mod files;
mod follow;
mod homes;
mod index;
mod keeper;
mod keeping;
mod locate;
mod opening;
mod presence;
mod proof;
mod remedies;
mod scan;
mod search;
mod source;
mod spend;
mod versions;
mod watching;
mod workers;

use std::collections::{BTreeSet, HashMap};
use std::mem;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, TryLockError};

use smoor_agents::Agents;
use smoor_api::{Paths, Progress};
use smoor_core::session::{ExternalExit, Holder, SessionSummary};
use smoor_core::{Prices, SessionId, Spend, Verdict};
use smoor_store::{Store, StoreError};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::{Notify, RwLock, watch};
use tokio::task::block_in_place;

pub use self::conversation::Excerpt;
pub use self::file_watch::FileWatch;
pub use self::follow::ScanWorker;
pub use self::keeping::{VaultPolicy, VaultScope};
pub use self::opening::ProvedTranscript;
pub use self::presence::PresenceMonitor;
pub use self::proof::{not_recorded, usable_folder};
pub use self::scan::{EarlyListing, Scanner};
pub use self::search::in_project;

use smoor_system::tasks::{Supervisor, join as joined, run_blocking as blocking};

use self::books::Books;
use self::index::IndexFile;
use self::keeping::{Coverage, Keeping};
use self::source::Source;

/// Its locks are taken in the order `erasing`, `seeing`, a session's vault lock, `books`, `coverage`.
#[derive(Debug, Clone)]
pub struct History {
    agents: watch::Sender<Agents>,
    store: Store,
    paths: Arc<Paths>,
    /// Shared by all that reads what was seen of a transcript and later stores more. A restore takes it
    /// alone to overrule that, or work that began before would put the old view back.
    seeing: Arc<RwLock<()>>,
    keeping: Arc<OnceLock<Keeping>>,
    /// Held while the files are scrubbed of forgotten sessions.
    erasing: Arc<tokio::sync::Mutex<()>>,
    /// For each session that was restored, the file that was proved, and that its agent must open.
    proved_files: Arc<Mutex<HashMap<SessionId, Source>>>,
    books: Arc<Mutex<Books>>,
    coverage: Arc<Mutex<Coverage>>,
    index_file: Arc<IndexFile>,
    rechecks: Arc<(Mutex<BTreeSet<SessionId>>, Notify)>,
    revision: Arc<AtomicU64>,
}

/// How far history is read. Each depth includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Titles and spend.
    Fast,
    Search,
    /// The vault and the proofs.
    Vault,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Report {
    Sessions(Vec<SessionSummary>),
    Verdicts(Vec<(SessionId, Verdict)>),
    /// `None` once the work at that depth has caught up.
    Progress(Depth, Option<Progress>),
    /// What keeps that work from being done in full. It replaces what was said before.
    Notices(Depth, Vec<String>),
    /// First sent when the first fast pass has ended.
    Today(Spend),
    /// Whether the totals follow the transcripts. They do not while new usage cannot be stored.
    SpendIsCurrent(bool),
    Departed(ExternalExit),
    OpenElsewhere(Vec<Holder>),
}

pub type Reporter = Arc<dyn Fn(Report) + Send + Sync>;

impl History {
    pub fn scan_state(&self) -> &Self {
        self
    }

    pub fn homes(&self) -> &Self {
        self
    }

    pub fn holders(&self) -> &Self {
        self
    }

    pub fn conversations(&self) -> &Self {
        self
    }

    pub fn search(&self) -> &Self {
        self
    }

    pub fn usage(&self) -> &Self {
        self
    }

    pub fn prover(&self) -> &Self {
        self
    }

    pub fn repairs(&self) -> &Self {
        self
    }

    pub fn vault(&self) -> &Self {
        self
    }

    pub fn old_copies(&self) -> &Self {
        self
    }

    pub fn doctor(&self) -> &Self {
        self
    }

    /// Loads what earlier scans found.
    pub async fn open(
        agents: Agents,
        store: Store,
        paths: Paths,
        prices: Prices,
        policy: VaultPolicy,
    ) -> Result<Self, StoreError> {
        let books = Books::load(&store, agents.pricing(prices)).await?;
        let coverage = Coverage {
            policy,
            hosted: store.hosted().await?.into_iter().collect(),
        };
        let history = Self {
            agents: watch::Sender::new(agents),
            store,
            paths: paths.into(),
            seeing: Arc::default(),
            keeping: Arc::default(),
            erasing: Arc::default(),
            proved_files: Arc::default(),
            books: Arc::new(books.into()),
            coverage: Arc::new(coverage.into()),
            index_file: Arc::default(),
            rechecks: Arc::default(),
            revision: Arc::default(),
        };
        history.infer_homes_from_bookmarks().await?;
        history.refresh_homes();
        Ok(history)
    }

    /// The agents in the configured homes, and in the remembered homes that still exist.
    pub fn agents(&self) -> Agents {
        self.agents.borrow().clone()
    }

    /// The tasks that follow the agents' homes then start over, and report every session anew.
    pub fn reconfigure(&self, agents: Agents, prices: Prices) {
        self.books().ledger.set_terms(agents.pricing(prices));
        self.revise();
        self.agents.send_replace(off_the_workers(|| {
            agents.with_remembered(&self.homes_in_use())
        }));
    }

    /// Every session as of the last scan, whether or not its files still exist.
    pub fn summaries(&self) -> Vec<SessionSummary> {
        off_the_workers(|| self.books().summaries(|_| true))
    }

    /// For searches and the rows of spend.
    pub fn set_name(&self, id: &SessionId, name: Option<String>) {
        let names = &mut self.books().names;
        match name {
            Some(name) => names.insert(id.clone(), name),
            None => names.remove(id),
        };
    }

    pub fn set_policy(&self, policy: VaultPolicy) {
        if mem::replace(&mut self.coverage().policy, policy) != policy {
            let all: Vec<SessionId> = self.books().facts.keys().cloned().collect();
            self.recheck(all);
        }
    }

    /// Goes up whenever either pass has stored something.
    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::SeqCst)
    }

    /// Has the deep pass look at these again, though none of their files has changed.
    fn recheck(&self, ids: impl IntoIterator<Item = SessionId>) {
        let (wanted, signal) = &*self.rechecks;
        for id in ids {
            wanted
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(id);
            signal.notify_one();
        }
    }

    async fn next_recheck(&self) -> BTreeSet<SessionId> {
        let (wanted, signal) = &*self.rechecks;
        signal.notified().await;
        mem::take(&mut wanted.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn revise(&self) {
        self.revision.fetch_add(1, Ordering::SeqCst);
    }

    /// A report can hold the books for long, so the wait for them does not occupy a worker of the runtime.
    fn books(&self) -> MutexGuard<'_, Books> {
        match self.books.try_lock() {
            Ok(books) => books,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => {
                off_the_workers(|| self.books.lock().unwrap_or_else(PoisonError::into_inner))
            }
        }
    }
}

/// Runs slow work that borrows from its caller. The runtime's other tasks move to another thread meanwhile.
fn off_the_workers<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => block_in_place(work),
        _ => work(),
    }
}
