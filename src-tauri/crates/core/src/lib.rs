//! Smoor's vocabulary and rules.
//!
//! Nothing here does I/O, reads a clock or knows an agent's formats. The rules of a session's life
//! are in [`board`]: an input and the time go in, and the effects to carry out come back. Those of
//! spend are in [`Ledger`] and [`Prices`].

pub mod agent;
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
mod refusal;
pub mod session;
mod spend;
pub mod tasks;
pub mod usage;
mod verdict;
pub mod warm;

pub use ids::{AgentId, SessionId};
pub use ledger::{Ledger, SpendLine};
pub use message::Message;
pub use prices::{CustomPrice, Prices, Rate, Rates};
pub use refusal::{Damage, Discrepancy, RecoveryOptions, Refusal, RefusalCode, Remedy, ResumeLoss};
pub use spend::{Money, Spend, Tokens, Total};
pub use verdict::{Fingerprint, Verdict, Verified};
