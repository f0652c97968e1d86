//! Scanning real files into a real database.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod disk;
mod scanning;
