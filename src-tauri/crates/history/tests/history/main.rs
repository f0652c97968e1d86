//! Tests of the history crate on real files and a real database.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod conversation;
mod fixture;
mod search;
mod usage;
mod vault;
