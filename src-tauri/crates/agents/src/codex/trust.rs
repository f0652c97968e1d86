//! Whether Codex trusts a session's folder, and how Smoor's trust reaches Codex for one launch.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use smoor_core::notices::Notice;

/// The `trust_level` of an entry under `projects` in Codex's settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TrustLevel {
    Trusted,
    Untrusted,
}

/// The trust that one process has in its folder.
#[derive(Debug)]
pub(super) struct Trust {
    /// The entry of the user's settings that applies to the folder.
    entry: Option<(PathBuf, TrustLevel)>,
    /// The folders that are trusted for this launch only.
    granted: Vec<PathBuf>,
}

impl Trust {
    /// Codex's own question trusts a whole repository, so Smoor's trust covers the same folders. A folder
    /// that the user's `projects` mark as untrusted is never among them.
    pub(super) fn new(
        folder: &Path,
        is_trusted_in_smoor: bool,
        projects: &BTreeMap<PathBuf, TrustLevel>,
    ) -> Self {
        let mut folders = lookup_order(folder);
        let entry = folders
            .iter()
            .find_map(|folder| Some((folder.clone(), *projects.get(folder)?)));
        let may_grant = is_trusted_in_smoor && !matches!(entry, Some((_, TrustLevel::Untrusted)));
        folders.retain(|folder| may_grant && projects.get(folder) != Some(&TrustLevel::Untrusted));
        Self {
            entry,
            granted: folders,
        }
    }

    /// `None` if nobody has said whether to trust the folder.
    pub(super) fn level(&self) -> Option<TrustLevel> {
        if self.granted.is_empty() {
            self.entry.as_ref().map(|(_, level)| *level)
        } else {
            Some(TrustLevel::Trusted)
        }
    }

    /// The arguments of `codex app-server` that grant the trust. Codex merges the table with the user's own
    /// entries. The paths are in the value, because Codex splits a key at every dot.
    pub(super) fn arguments(&self) -> Vec<String> {
        let trusted = toml::Table::from_iter([("trust_level".to_owned(), "trusted".into())]);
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

    pub(super) fn notice(&self) -> Option<Notice> {
        let Some((folder, TrustLevel::Untrusted)) = &self.entry else {
            return None;
        };
        Some(Notice::warning(format!(
            "Codex's settings mark {} as untrusted, so the project's own settings, hooks and rules are off. To trust \
             the folder, change its trust_level in Codex's config.toml.",
            folder.display()
        )))
    }
}

/// The folders that Codex looks up in `projects`: the folder, the root of its checkout, and the main checkout
/// of a linked worktree. The first that has an entry decides.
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

/// `None` unless `checkout` is a linked worktree, whose `.git` file points to `<main>/.git/worktrees/<name>`.
fn main_checkout(checkout: &Path) -> Option<PathBuf> {
    let pointer = Some(checkout.join(".git")).filter(|pointer| pointer.is_file())?;
    let git_folder = checkout.join(
        fs::read_to_string(pointer)
            .ok()?
            .strip_prefix("gitdir:")?
            .trim(),
    );
    let worktrees = git_folder
        .parent()
        .filter(|parent| parent.ends_with("worktrees"))?;
    worktrees.parent()?.parent()?.canonicalize().ok()
}
