//! The vault: Smoor's own copies of the sessions' files, which outlast the agents' cleanup.
//!
//! The store owns the file format. This module decides what is copied and when.
//! [`VaultCopies`] reads the copies, [`VaultWriter`] adds and removes them, and [`VaultWorker`] is
//! the background thread that keeps them up to date.
//!
//! # Invariants
//!
//! - No text in the vault is overwritten. What is appended to a file is appended to its copy, and a
//!   file that changed in another way gets a second copy or none.
//! - To stay within the size limit, only copies that merely repeat their originals are evicted.
//! - Reading a copy never waits for a writer.

mod copies;
mod copy_file;
mod lazy;
mod locks;
mod policy;
mod rechecks;
mod space;
mod worker;
mod writer;

pub(crate) use self::copies::VaultCopies;
pub(crate) use self::copy_file::{SessionUse, has_only_grown};
pub(crate) use self::lazy::LazyVault;
pub use self::policy::{VaultPolicy, VaultScope};
pub(crate) use self::rechecks::RecheckQueue;
pub(crate) use self::worker::VaultWorker;
pub use self::writer::VaultWriter;
pub(crate) use self::writer::WhenFull;
