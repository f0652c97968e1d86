//! The board's rules, with no process, no disk and no clock.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod agent_events;
mod attention;
mod budgets;
mod bulk;
mod cards;
mod exits;
mod external;
mod invariants;
mod keep_warm;
mod lifecycle;
mod paging;
mod pool;
mod restoring;
mod timers;
mod turns;
mod unwritten;
mod world;
