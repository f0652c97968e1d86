//! Finds the files that a turn changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};
use smoor_testkit::Home;

/// The settings of a project in `.claude.json` that are compared before and after a turn. The rest
/// of that file holds statistics and tips, which always change.
const PROJECT_SETTINGS: [&str; 6] = [
    "allowedTools",
    "disabledMcpServers",
    "disabledMcpjsonServers",
    "enabledMcpjsonServers",
    "hasTrustDialogAccepted",
    "mcpServers",
];

/// The contents of the user's files and of both agents' settings, by their paths in the home.
pub(super) struct Snapshot(BTreeMap<String, Vec<u8>>);

impl Snapshot {
    pub(super) fn take(home: &Home) -> Self {
        let folders = ["shop", "outside", ".codex/rules"]
            .into_iter()
            .filter(|folder| home.path(folder).exists());
        let settings = [
            ".claude/settings.json",
            ".claude/settings.local.json",
            ".codex/config.toml",
        ];
        let mut files = BTreeMap::new();
        for path in folders
            .flat_map(|folder| home.files(folder))
            .chain(settings.map(|file| home.path(file)))
        {
            let name = path.strip_prefix(home.path("")).unwrap().to_str().unwrap();
            // Git rewrites its index when an agent merely asks for the status.
            if path.exists() && !name.starts_with("shop/.git/index") {
                files.insert(name.to_owned(), fs::read(&path).unwrap());
            }
        }
        files.insert(
            ".claude.json".to_owned(),
            claude_state(home).to_string().into_bytes(),
        );
        Self(files)
    }

    /// The files that were added, changed or removed.
    pub(super) fn changed_since(&self, before: &Self) -> BTreeSet<String> {
        let names = self.0.keys().chain(before.0.keys());
        names
            .filter(|name| self.0.get(*name) != before.0.get(*name))
            .cloned()
            .collect()
    }
}

fn claude_state(home: &Home) -> Value {
    let state: Value =
        serde_json::from_slice(&fs::read(home.path(".claude.json")).unwrap()).unwrap();
    let defaults = [json!(null), json!(false), json!([]), json!({})];
    let mut settings = json!({"mcpServers": state["mcpServers"]});
    for (folder, project) in state["projects"].as_object().into_iter().flatten() {
        for name in PROJECT_SETTINGS {
            if !defaults.contains(&project[name]) {
                settings[folder][name] = project[name].clone();
            }
        }
    }
    settings
}
