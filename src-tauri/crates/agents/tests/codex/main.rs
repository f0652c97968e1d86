//! Tests of Codex's support that need no engine: the proof, repairs and the protocol's codec.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod fixtures;
mod proof;
mod protocol;
mod reading;
mod repair;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
