//! The codec for `codex app-server`, without an engine.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod coverage;
mod scripted;
mod settings_file;

use std::path::Path;

use smoor_core::agent::{Launch, Opening};

fn new_session(folder: &Path, trusts_folder: bool) -> Launch {
    Launch {
        id: "unnamed".into(),
        agent: "codex".into(),
        folder: folder.into(),
        model: None,
        effort: None,
        permission_mode: None,
        former_mode: None,
        opening: Opening::New,
        needs_new_id: false,
        caches_an_hour: false,
        ignores_invalid_settings: false,
        trusts_folder,
    }
}
