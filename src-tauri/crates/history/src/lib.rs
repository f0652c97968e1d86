//! The agents' history on disk. This crate scans and watches the agents' files, adds up their
//! spend, searches them, keeps copies of them in the vault, and proves that sessions can be
//! restored. [`History`] opens the parts that do this, and hands them out.
//!
//! Files are read in two passes, and each pass later reads only what was appended. The *fast pass*
//! collects titles and usage. The *deep pass* runs at low priority: it fills the search index,
//! updates the vault, and proves the sessions that no process has open. [`ScanWorker`] drives both.
//!
//! # Invariants
//!
//! - This crate never changes a session's state. It sends [`Report`]s, and the engine acts on them.
//! - Only the `remedies` module writes to an agent's home.
//! - No text in the vault is ever overwritten.
//!
//! # Lock order
//!
//! Code that holds several locks takes them in this order. Each lock is explained where it lives.
//!
//! 1. The `Eraser`'s lock, held while forgotten sessions are erased.
//! 2. The `BaselineLock`, held while reading and updating what Smoor has seen of transcripts.
//! 3. One of the vault's `SessionLocks`, held while a session's copies are written or removed.
//! 4. The [`SharedScanState`].
//! 5. The [`VaultWriter`]'s coverage.

mod conversation;
mod doctor;
mod erasure;
mod files;
mod homes;
mod presence;
mod prober;
mod proof;
mod remedies;
mod report;
mod scan;
mod search;
mod state;
mod threads;
mod transcript;
mod usage;
mod vault;
mod watch;

use std::sync::Arc;

use smoor_agents::Agents;
use smoor_api::Paths;
use smoor_core::{Prices, Refusal};
use smoor_store::{Store, StoreError};

pub use self::conversation::{ConversationReader, Excerpt};
pub use self::doctor::Doctor;
pub use self::erasure::OldCopies;
pub use self::homes::Homes;
pub use self::presence::{DetailsMonitor, Holders, PresenceMonitor};
pub use self::prober::Prober;
pub use self::proof::{ProvedTranscript, Prover, usable_folder};
pub use self::remedies::Repairs;
pub use self::report::{Depth, Report, Reporter, RunMode};
pub use self::scan::{EarlyListing, ScanWorker, Scanner};
pub use self::search::Search;
pub use self::state::SharedScanState;
pub use self::usage::UsageReports;
pub use self::vault::{VaultPolicy, VaultScope, VaultWriter};
pub use self::watch::{FileWatch, FolderWatch};

use self::erasure::Eraser;
use self::proof::{BaselineLock, Examiner, ProofStore};
use self::remedies::{PutBack, SetAsideFolder};
use self::search::IndexFile;
use self::state::ScanState;
use self::transcript::Locator;
use self::vault::{LazyVault, RecheckQueue, VaultCopies};

/// The entry point for reading the agents' transcripts: scanning, search, spend, proofs and the
/// vault. Clones share the same state.
#[derive(Debug, Clone)]
pub struct History {
    parts: Arc<Parts>,
}

/// Every part of [`History`], each after the parts that it depends on. A part is a cheap handle on
/// private state. The background workers clone the parts that they need when they start.
#[derive(Debug)]
struct Parts {
    store: Store,
    state: SharedScanState,
    rechecks: RecheckQueue,
    baseline_lock: BaselineLock,
    index_file: IndexFile,
    homes: Homes,
    holders: Holders,
    copies: VaultCopies,
    locator: Locator,
    vault: VaultWriter,
    proofs: ProofStore,
    examiner: Examiner,
    prover: Prover,
    repairs: Repairs,
    eraser: Eraser,
    old_copies: OldCopies,
    conversations: ConversationReader,
    search: Search,
    usage: UsageReports,
    doctor: Doctor,
}

impl History {
    /// Loads what earlier scans stored. No transcript is read until a [`ScanWorker`] runs.
    pub async fn open(
        agents: Agents,
        store: Store,
        paths: Paths,
        prices: Prices,
        policy: VaultPolicy,
    ) -> Result<Self, StoreError> {
        let state = SharedScanState::new(ScanState::load(&store, agents.pricing(prices)).await?);
        let rechecks = RecheckQueue::default();
        let baseline_lock = BaselineLock::default();
        let index_file = IndexFile::new(paths.search_index());
        let vault_files = LazyVault::new(paths.vault());
        let set_aside = SetAsideFolder::new(paths.set_aside());

        let homes = Homes::open(agents, &store, &state, &vault_files).await?;
        let holders = Holders::new(&homes);
        let copies = VaultCopies::new(&vault_files, &homes, &state);
        let locator = Locator::new(&homes, &copies, &state);
        let vault =
            VaultWriter::open(policy, &store, &state, &homes, &copies, &locator, &rechecks).await?;

        let proofs = ProofStore::new(&store, &state, &homes, &baseline_lock);
        let examiner = Examiner::new(&state, &homes, &holders, &copies, &locator, &proofs);
        let put_back = PutBack::new(&holders, &copies, &set_aside);
        let prover = Prover::new(&examiner, &proofs, &locator, &vault, put_back);
        let repairs = Repairs::new(&state, &homes, &copies, &locator, &examiner, &proofs);
        let eraser = Eraser::new(&store, &state, &baseline_lock, &vault, &set_aside);
        let old_copies =
            OldCopies::new(&store, &state, &homes, &copies, &vault, &prover, &set_aside);

        let parts = Parts {
            conversations: ConversationReader::new(&state, &copies, &locator),
            search: Search::new(&store, &state, &index_file),
            usage: UsageReports::new(&store, &state),
            doctor: Doctor::new(&state, &homes, &copies, &vault),
            store,
            state,
            rechecks,
            baseline_lock,
            index_file,
            homes,
            holders,
            copies,
            locator,
            vault,
            proofs,
            examiner,
            prover,
            repairs,
            eraser,
            old_copies,
        };
        Ok(Self {
            parts: Arc::new(parts),
        })
    }

    /// Applies new agent settings and prices. The background workers then start watching afresh,
    /// and report every session again.
    pub fn reconfigure(&self, agents: Agents, prices: Prices) {
        let Parts { state, homes, .. } = &*self.parts;
        state.lock().set_billing_terms(agents.pricing(prices));
        state.bump_revision();
        homes.reconfigure(&agents);
    }

    /// Returns the agents in the configured homes, and in the other existing homes in which Smoor
    /// has found sessions before.
    pub fn agents(&self) -> Agents {
        self.parts.homes.agents()
    }

    pub fn scan_state(&self) -> &SharedScanState {
        &self.parts.state
    }

    pub fn homes(&self) -> &Homes {
        &self.parts.homes
    }

    pub fn holders(&self) -> &Holders {
        &self.parts.holders
    }

    pub fn vault(&self) -> &VaultWriter {
        &self.parts.vault
    }

    pub fn prover(&self) -> &Prover {
        &self.parts.prover
    }

    pub fn repairs(&self) -> &Repairs {
        &self.parts.repairs
    }

    pub fn old_copies(&self) -> &OldCopies {
        &self.parts.old_copies
    }

    pub fn conversations(&self) -> &ConversationReader {
        &self.parts.conversations
    }

    pub fn search(&self) -> &Search {
        &self.parts.search
    }

    pub fn usage(&self) -> &UsageReports {
        &self.parts.usage
    }

    pub fn doctor(&self) -> &Doctor {
        &self.parts.doctor
    }
}

/// Turns a database failure into the refusal of the request that needed the database.
pub fn not_recorded(error: StoreError) -> Refusal {
    Refusal::NotRecorded {
        cause: error.to_string(),
    }
}
