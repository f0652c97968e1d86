//! What is on disk: scans and watches the agents' files, adds up their spend, searches them and
//! proves them restorable.
//!
//! History is read in two passes, each of which later reads only what was appended. The fast one,
//! in [`scan`], is for titles and usage. The deep one, in [`index`], is for search.
//!
//! This crate reports. It changes no session's state, and writes nothing to an agent's home.

mod books;
mod checkup;
mod conversation;
mod files;
mod follow;
mod hashing;
mod index;
mod locate;
mod presence;
mod proof;
mod scan;
mod search;
mod spend;
mod watch;
mod workers;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use smoor_agents::Agents;
use smoor_api::{Pass, Progress};
use smoor_core::session::{Holder, Summary};
use smoor_core::{Prices, Spend};
use smoor_store::{Store, StoreError};
use tokio::task::{JoinHandle, spawn_blocking};

pub use self::conversation::Excerpt;
pub use self::follow::Follower;
pub use self::presence::Presence;
pub use self::scan::{HeadStart, Scanner};
pub use self::search::in_project;

use self::books::Books;

#[derive(Debug, Clone)]
pub struct History {
    agents: Agents,
    store: Store,
    index: PathBuf,
    books: Arc<Mutex<Books>>,
    revision: Arc<AtomicU64>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Report {
    Sessions(Vec<Summary>),
    /// `None` once the pass has caught up.
    Progress(Pass, Option<Progress>),
    /// What keeps a pass from doing all its work. It replaces what was said before.
    Notices(Pass, Vec<String>),
    /// First sent when the first fast pass has ended.
    Today(Spend),
    OpenElsewhere(Vec<Holder>),
}

pub type Reporter = Arc<dyn Fn(Report) + Send + Sync>;

impl History {
    /// Loads what earlier scans found. `index` is the search index's file.
    pub async fn open(agents: Agents, store: Store, index: PathBuf, prices: Prices) -> Result<Self, StoreError> {
        let books = Arc::new(Mutex::new(Books::load(&store, prices).await?));
        Ok(Self { agents, store, index, books, revision: Arc::default() })
    }

    pub fn agents(&self) -> &Agents {
        &self.agents
    }

    /// Every session as of the last scan, whether or not its files still exist.
    pub fn summaries(&self) -> Vec<Summary> {
        self.books().summaries(|_| true)
    }

    /// Goes up whenever either pass has stored something.
    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::SeqCst)
    }

    fn revise(&self) {
        self.revision.fetch_add(1, Ordering::SeqCst);
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs file work off the async threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    joined(spawn_blocking(work)).await
}

async fn joined<T>(task: JoinHandle<T>) -> T {
    match task.await {
        Ok(value) => value,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and will drop this task too.
        Err(_) => std::future::pending().await,
    }
}
