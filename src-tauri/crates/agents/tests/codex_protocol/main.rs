//! The codec for `codex app-server`, without an engine.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod coverage;
mod scripted;
mod settings_file;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use smoor_core::agent::{Launch, Opening};

fn new_session(folder: &Path, trusts_folder: bool) -> Launch {
    Launch {
        trusts_folder,
        ..support::launch("codex", "unnamed", folder, Opening::New)
    }
}
