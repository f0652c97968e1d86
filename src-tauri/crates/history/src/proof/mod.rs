//! The proof: everything that must hold before a session may be restored or parked.
//!
//! Both agents resume a damaged transcript without an error, and silently drop what they cannot
//! reach. A proof therefore checks a session from its bytes, in layers:
//!
//! - [`verification`] applies the agent's rules to one set of files, and compares those files with
//!   the session's *baseline*: what Smoor has seen of the session before.
//! - [`selection`] decides which files to verify: the transcript in the home, or a vault copy.
//! - The [`Examiner`] finds the files, and adds the conditions for starting the agent. It changes
//!   nothing, and its result is an [`Examination`].
//! - The [`Prover`] acts on an examination: it puts files back, stores the new baseline, and
//!   updates the vault.
//!
//! # Invariants
//!
//! - Text that the user has removed from a transcript never comes back without their consent.
//! - After a successful proof, the transcript must go on beginning with the bytes that were proved,
//!   until the user accepts a change.

mod baseline;
mod examination;
mod examiner;
mod hashing_reader;
mod prover;
mod replies;
mod selection;
mod store;
mod verification;

pub(crate) use self::baseline::{BaselineLock, describe_missing_text, missing_bytes};
pub(crate) use self::examination::Examination;
pub(crate) use self::examiner::Examiner;
pub use self::examiner::usable_folder;
pub use self::prover::{ProvedTranscript, Prover};
pub(crate) use self::store::ProofStore;
pub(crate) use self::verification::VerifiedTranscript;
