//! Tests of the codec for `codex app-server`.

mod coverage;
mod scripted;
mod settings_file;

use std::path::Path;

use smoor_core::agent::{Launch, Opening};

fn new_session(folder: &Path, trusts_folder: bool) -> Launch {
    Launch {
        trusts_folder,
        ..crate::support::launch("codex", "unnamed", folder, Opening::New)
    }
}
