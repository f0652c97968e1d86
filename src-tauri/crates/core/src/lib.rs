//! Smoor's domain types and rules.
//!
//! This crate is pure: it does no I/O, reads no clock, starts no thread and knows no agent's file
//! formats. The crate's `clippy.toml` enforces that. Callers pass the time in as an argument, so
//! every rule can be tested without a process and without waiting.
//!
//! - [`board`] has the rules of a session's life. An input and the time go in, and the effects to
//!   carry out come back.
//! - [`Ledger`] and [`Prices`] turn the [`usage`] that transcripts record into spend.
//! - [`warm`] decides when to ping a prompt cache.
//! - [`Refusal`] lists the reasons for which Smoor declines a request, with their messages.
//! - The other modules define the types that the rest of the workspace shares, such as the events
//!   of an [`agent`] and the entries of a [`conversation`].

pub mod activity;
pub mod agent;
pub mod amount;
pub mod board;
pub mod budget;
pub mod catalog;
pub mod checkup;
pub mod conversation;
pub mod fallback;
mod ids;
mod ledger;
mod message;
pub mod notices;
mod prices;
pub mod project;
mod refusal;
pub mod session;
mod spend;
pub mod tasks;
pub mod usage;
mod verdict;
pub mod warm;
pub mod words;

pub use ids::{AgentId, SessionId};
pub use ledger::{Ledger, SpendLine};
pub use message::Message;
pub use prices::{CustomPrice, Prices, Rate, Rates};
pub use refusal::{Damage, Discrepancy, RecoveryOptions, Refusal, RefusalCode, Remedy, ResumeLoss};
pub use spend::{Money, Spend, Tokens, Total};
pub use verdict::{BackgroundVerdict, Fingerprint, Verdict, Verified};
