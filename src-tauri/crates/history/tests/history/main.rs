//! Tests of the history crate on real files and a real database.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]
#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "the tests run on Unix, and set up links, permissions and names that are not UTF-8"
)]

mod conversation;
mod fixture;
mod search;
mod usage;
mod vault;
