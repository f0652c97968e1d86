//! The board's rules, with no process, no disk and no clock.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod activity;
mod agent_events;
mod attention;
mod budgets;
mod bulk;
mod cards;
mod continuing;
mod exits;
mod external;
mod invariants;
mod keep_warm;
mod lifecycle;
mod paging;
mod pool;
mod refusals;
mod restoring;
mod terminals;
mod timers;
mod turns;
mod unwritten;
mod wind_down;
mod world;
