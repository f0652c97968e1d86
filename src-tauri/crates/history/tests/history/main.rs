//! Scanning real files into a real database. Most of these tests are mistakes that other tools have
//! made, each with the right value.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]
#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "the tests run on Unix, and set up links, permissions and names that are not UTF-8"
)]

mod caches;
mod claude;
mod codex;
mod disk;
mod files;
mod pages;
mod prices;
mod reading;
mod search;
mod today;
mod vault;
