//! The fast pass, and the task that drives both passes.
//!
//! The [`ScanWorker`] task waits for file changes and for requests. For each, its [`Scanner`] reads
//! what is new in the changed files, stores the result, applies it to the scan state and reports
//! the changed sessions. The worker then hands the same files to the deep pass.
//!
//! A file's read position is stored in the same transaction as the rows that were read from it, so
//! a scan that is killed continues where it stopped.

mod changes;
mod deep_pass;
mod file_scan;
mod scanner;
mod worker;

pub(crate) use self::deep_pass::DEEP_PASS_DEBOUNCE;
pub use self::scanner::{EarlyListing, Scanner};
pub use self::worker::ScanWorker;
pub(crate) use self::worker::watch_failure_notice;
