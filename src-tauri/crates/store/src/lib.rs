//! Everything that Smoor keeps on disk.
//!
//! - The [`Store`] is the main SQLite database. Its schema is in `migrations/`.
//! - The [`SearchIndex`] is a second database, which can be rebuilt from the transcripts.
//! - The [`Vault`] holds compressed copies of transcripts, and needs neither database.
//!
//! This crate only stores and loads; its callers decide what is stored. All files are private to
//! the user. Whatever a released version has written must stay readable, so stored names and
//! formats never change without a migration or a new format number.

mod cursor;
mod database;
mod error;
mod index;
mod sqlite;
mod vault;

pub use self::cursor::{FileCursor, FilePosition, FileStamp};
pub use self::database::Store;
pub use self::database::salvage::SalvageReport;
pub use self::database::tables::homes::SessionHome;
pub use self::database::tables::processes::{ChildProcess, ExternalProcess, ProcessId};
pub use self::database::tables::proofs::{
    FurthestUpdate, ProofBaseline, ProofRecord, StoredVerdict,
};
pub use self::database::tables::replies::ExpectedReply;
pub use self::database::tables::scans::{KnownFile, ScanBatch, ScanCheckpoint};
pub use self::database::tables::versions::FileVersion;
pub use self::error::StoreError;
pub use self::index::{
    IndexUpdate, MatchPlace, Passages, SearchIndex, SearchMatch, SearchScope, fingerprint,
};
pub use self::vault::{Vault, VaultCopy, VaultLabel};
