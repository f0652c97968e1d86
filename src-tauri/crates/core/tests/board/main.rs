//! The board's rules, with no process, no disk and no clock.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod attention;
mod budgets;
mod cards;
mod clocks;
mod endings;
mod external;
mod invariants;
mod lifecycle;
mod pool;
mod reports;
mod restoring;
mod turns;
mod unwritten;
mod warming;
mod world;
