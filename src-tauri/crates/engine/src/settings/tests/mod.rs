//! Tests of loading the settings from a real file.

mod mistakes;
mod values;

use std::fs;

use smoor_agents::Agents;
use smoor_api::Paths;
use tempfile::TempDir;

use super::Settings;

/// A settings file and a data folder in a temporary folder.
struct Installation {
    paths: Paths,
    _folder: TempDir,
}

impl Installation {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            paths: Paths {
                user_home: "/home/u".into(),
                data: folder.path().to_owned(),
                settings: folder.path().join("config.toml"),
            },
            _folder: folder,
        }
    }

    /// Creates a temporary settings file and data folder, and loads `text` once so that its values
    /// become the last valid settings.
    fn started_with(text: &str) -> Self {
        let installation = Self::new();
        installation.load(text);
        installation
    }

    /// Writes the settings file and loads it as a new engine would, with only the disk to go by.
    /// `{agent}` in the text stands for the id of a real agent.
    fn load(&self, text: &str) -> Settings {
        self.load_bytes(text.replace("{agent}", Agents::IDS[0]).as_bytes())
    }

    fn load_bytes(&self, bytes: &[u8]) -> Settings {
        fs::write(&self.paths.settings, bytes).unwrap();
        Settings::load(&self.paths)
    }
}

/// Loads `text` as the settings file in an empty data folder, which has no earlier valid settings
/// to fall back on.
fn load(text: &str) -> Settings {
    Installation::new().load(text)
}
