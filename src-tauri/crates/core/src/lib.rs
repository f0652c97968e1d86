//! Smoor's vocabulary and rules.
//!
//! Nothing here does I/O, reads a clock or names a vendor. The rules are in [`board`]: an input
//! and the time go in, and the effects to carry out come back.

pub mod agent;
pub mod board;
pub mod conversation;
mod ids;
mod prices;
mod refusal;
pub mod session;
mod spend;
mod verdict;

pub use ids::{AgentId, SessionId};
pub use prices::Prices;
pub use refusal::{Damage, Refusal, RefusalCode, Remedy};
pub use spend::{Money, Response, Spend, Standing, Tokens};
pub use verdict::{Fingerprint, Verdict, Whole};
