//! Helpers shared by this crate's test targets.

use std::path::Path;

use smoor_core::agent::{Launch, Opening};
use smoor_core::session::Interface;

/// A launch in a trusted folder that leaves every choice to the agent's own settings.
pub(crate) fn launch(agent: &str, id: &str, folder: &Path, opening: Opening) -> Launch {
    Launch {
        id: id.into(),
        agent: agent.into(),
        folder: folder.into(),
        model: None,
        effort: None,
        permission_mode: None,
        former_mode: None,
        opening,
        interface: Interface::Chat,
        terminal_options: Vec::new(),
        needs_new_id: false,
        caches_an_hour: false,
        ignores_invalid_settings: false,
        trusts_folder: true,
    }
}
