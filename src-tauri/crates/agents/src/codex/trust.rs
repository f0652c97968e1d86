//! Decides whether Codex trusts a session's folder, and passes Smoor's trust to Codex for one
//! launch without changing Codex's configuration.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use smoor_core::notices::Notice;

/// The `trust_level` of an entry under `projects` in Codex's settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TrustLevel {
    Trusted,
    Untrusted,
}

/// Whether one Codex process trusts its folder, and why.
#[derive(Debug)]
pub(super) struct Trust {
    /// The entry under `projects` in Codex's configuration that applies to the folder.
    entry: Option<(PathBuf, TrustLevel)>,
    /// The folders that are trusted for this launch only.
    granted: Vec<PathBuf>,
    is_in_repository: bool,
}

impl Trust {
    /// Works out whether Codex should trust `folder` for one launch. Codex's own trust prompt
    /// covers a whole repository, so Smoor's trust covers the same folders, except any that Codex's
    /// `projects` settings mark as untrusted.
    pub(super) fn new(
        folder: &Path,
        is_trusted_in_smoor: bool,
        projects: &BTreeMap<PathBuf, TrustLevel>,
    ) -> Self {
        let mut folders = lookup_order(folder);
        let is_in_repository = folders.len() > 1;
        let entry = folders
            .iter()
            .find_map(|folder| Some((folder.clone(), *projects.get(folder)?)));
        let may_grant = is_trusted_in_smoor && !matches!(entry, Some((_, TrustLevel::Untrusted)));
        folders.retain(|folder| may_grant && projects.get(folder) != Some(&TrustLevel::Untrusted));
        Self {
            entry,
            granted: folders,
            is_in_repository,
        }
    }

    /// The folder's trust level, or `None` if the user has not decided whether to trust the folder.
    pub(super) fn level(&self) -> Option<TrustLevel> {
        if self.granted.is_empty() {
            self.entry.as_ref().map(|(_, level)| *level)
        } else {
            Some(TrustLevel::Trusted)
        }
    }

    /// Whether Codex's terminal UI would ask the user to trust the folder, as it does for a
    /// repository about which the user has not decided.
    pub(super) fn is_still_to_ask(&self) -> bool {
        self.is_in_repository && self.level().is_none()
    }

    /// Returns the arguments that make `codex app-server` trust the session's folder for this
    /// launch. Codex merges them with the `projects` table of the user's configuration. The paths
    /// go in the value, because Codex splits a key at every dot.
    pub(super) fn arguments(&self) -> Vec<String> {
        let trusted = toml::toml! { trust_level = "trusted" };
        let entry = |folder: &PathBuf| Some((folder.to_str()?.to_owned(), trusted.clone().into()));
        let projects: toml::Table = self.granted.iter().filter_map(entry).collect();
        if projects.is_empty() {
            return Vec::new();
        }
        vec![
            "-c".to_owned(),
            format!("projects={}", toml::Value::Table(projects)),
        ]
    }

    /// Returns a warning if Codex's configuration marks the folder as untrusted.
    pub(super) fn notice(&self) -> Option<Notice> {
        let Some((folder, TrustLevel::Untrusted)) = &self.entry else {
            return None;
        };
        Some(Notice::warning(format!(
            "Codex's settings mark {} as untrusted, so the project's own settings, hooks and rules \
             are turned off. To trust the folder, change its trust_level in Codex's config.toml.",
            folder.display()
        )))
    }
}

/// Returns the trust level of `folder` in a reply to `config/read`. That reply includes Smoor's
/// trust, and any that the user has given since the launch.
pub(super) fn configured_level(reply: &Value, folder: &Path) -> Option<TrustLevel> {
    let projects = reply["config"]["projects"].as_object()?;
    let level = |(path, project): (&String, &Value)| {
        let level = TrustLevel::deserialize(&project["trust_level"]).ok()?;
        Some((fs::canonicalize(path).ok()?, level))
    };
    Trust::new(folder, false, &projects.iter().filter_map(level).collect()).level()
}

/// Returns the folders that Codex looks up in `projects`: the folder itself, the root of its
/// checkout, and the main checkout of a linked worktree. The first folder with an entry decides.
fn lookup_order(folder: &Path) -> Vec<PathBuf> {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let checkout = folder
        .ancestors()
        .find(|ancestor| ancestor.join(".git").exists())
        .map(Path::to_owned);
    let main = checkout.as_deref().and_then(main_checkout);
    [Some(folder), checkout, main]
        .into_iter()
        .flatten()
        .collect()
}

/// Returns the main checkout of a linked worktree, whose `.git` file points to
/// `<main>/.git/worktrees/<name>`. Returns `None` for any other checkout.
fn main_checkout(checkout: &Path) -> Option<PathBuf> {
    let pointer = Some(checkout.join(".git")).filter(|pointer| pointer.is_file())?;
    let pointer_text = fs::read_to_string(pointer).ok()?;
    let git_folder = checkout.join(pointer_text.strip_prefix("gitdir:")?.trim());
    let worktrees = git_folder
        .parent()
        .filter(|parent| parent.ends_with("worktrees"))?;
    worktrees.parent()?.parent()?.canonicalize().ok()
}
