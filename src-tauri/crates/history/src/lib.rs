//! What is on disk: scans and watches the agents' transcripts, and proves them restorable.
//!
//! This crate reports. It changes no session's state, and writes nothing to an agent's home.

mod conversation;
mod follow;
mod hashing;
mod proof;
mod read;
mod scan;
mod watch;

use smoor_agents::Agents;
use smoor_store::Store;

pub use self::conversation::Excerpt;
pub use self::follow::{Follower, Report};
pub use self::scan::Scanner;

#[derive(Debug, Clone)]
pub struct History {
    agents: Agents,
    store: Store,
}

impl History {
    pub fn new(agents: Agents, store: Store) -> Self {
        Self { agents, store }
    }

    pub fn agents(&self) -> &Agents {
        &self.agents
    }
}

/// Runs file work off the async threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and will drop this task too.
        Err(_) => std::future::pending().await,
    }
}
