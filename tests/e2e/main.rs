//! End-to-end tests. They run Smoor's two programs as a user does, with the real agents and a
//! simulated model. Each test starts from a [`rig::Rig`].

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod agents;
mod cli;
mod desktop;
mod engine;
mod faults;
mod layers;
mod privacy;
mod released;
mod restore;
mod rig;
mod scanning;
mod sessions;
mod spending;
mod terminal;
mod window;
