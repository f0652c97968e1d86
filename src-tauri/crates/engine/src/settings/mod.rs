//! The user's settings: reading `config.toml`, editing it, and applying changes to a running
//! engine.
//!
//! Loading never fails, and a mistake in one setting changes no other. A setting with a mistake
//! keeps its last good value. If it has none, or the user may have been turning something off, it
//! takes a safe value that spends nothing and deletes nothing. Every such case produces a notice.
//!
//! A load has three stages: [`source`] reads as much of the file as it can, [`fallback`] decides
//! each setting listed in [`schema`], and [`file`] converts the result to [`Settings`].

mod detach_key;
mod editing;
mod fallback;
mod file;
mod live;
mod schema;
mod source;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use smoor_agents::AgentSettings;
use smoor_api::{Notifications, Paths, Theme};
use smoor_core::board::Limits;
use smoor_core::{AgentId, Prices};
use smoor_history::{VaultPolicy, VaultScope};

pub use self::detach_key::DetachKey;
pub(crate) use self::live::LiveSettings;

use self::fallback::{LastGood, Resolution};
use self::schema::{
    CLOSE_AFTER, DAY_BUDGET, SESSION_BUDGET, VAULT_SCOPE, VAULT_SIZE, WARM_MODE, WARM_PAUSED,
};
use self::source::Source;
use crate::editor::Editor;

/// The settings that are in effect, with defaults filled in.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Settings {
    pub limits: Limits,
    pub agents: BTreeMap<AgentId, AgentSettings>,
    pub prices: Prices,
    pub vault: VaultPolicy,
    pub notifications: Notifications,
    /// The editor that the user has chosen, if any.
    pub editor: Option<Editor>,
    pub theme: Theme,
    pub detach_key: DetachKey,
    /// Messages for the user about each mistake in the file, and what applies instead.
    pub notices: Vec<String>,
}

impl Settings {
    /// Reads the settings file, and updates the stored copy of the last good settings.
    pub(crate) fn load(paths: &Paths) -> Self {
        Self::reload(paths, &mut LastGood::load(paths))
    }

    /// Reads the values of the settings file for a client, which must write nothing. The result has
    /// neither notices nor safe values.
    pub(crate) fn peek(paths: &Paths) -> Self {
        let resolution = fallback::resolve(&Source::read(paths), &LastGood::load(paths));
        resolution.to_settings(&paths.user_home)
    }

    /// Reads the settings file again. Unlike [`load`](Self::load), this takes the last valid
    /// values, which replace any mistakes, from memory. They then stay current even while a full
    /// disk prevents storing them.
    fn reload(paths: &Paths, last_good: &mut LastGood) -> Self {
        let source = Source::read(paths);
        let resolution = fallback::resolve(&source, last_good);
        if let Err(error) = resolution.known.save(paths) {
            tracing::warn!(%error, "could not store the last good settings");
        }
        let mut settings = resolution.to_settings(&paths.user_home);
        let precautions = settings.apply_safe_values(&resolution.known);
        settings.notices = notices(&paths.settings, &source, &resolution, &precautions);
        for model in settings.prices.repeated_models() {
            settings.notices.push(format!(
                "{model} has more than one custom price from the same day, and the last one \
                 applies. Remove the others in Settings."
            ));
        }
        *last_good = resolution.known;
        settings
    }

    /// Turns off each feature that an unreadable or invalid setting may have been meant to forbid.
    /// Returns a clause that describes each precaution.
    fn apply_safe_values(&mut self, known: &LastGood) -> Vec<&'static str> {
        let is_any_unknown = |names: &[&str]| names.iter().any(|name| !known.is_known(name));
        let mut precautions = Vec::new();
        if is_any_unknown(&[DAY_BUDGET, SESSION_BUDGET]) {
            self.limits.budgets.are_unknown = true;
            precautions.push("nothing can be spent because the budget is unknown");
        }
        // The default size could delete copies that the user has made room for.
        if is_any_unknown(&[VAULT_SCOPE, VAULT_SIZE]) {
            self.vault.scope = VaultScope::Off;
            precautions.push("the vault is off");
        }
        if is_any_unknown(&[WARM_MODE, WARM_PAUSED]) {
            self.limits.warm.paused = true;
            precautions.push("keep-warm is paused");
        }
        if is_any_unknown(&[CLOSE_AFTER]) {
            self.limits.close_after = None;
            precautions.push("parked sessions are not closed automatically");
        }
        precautions
    }
}

/// Returns the theme that an engine would report. This needs no engine, and writes nothing.
pub fn read_theme(paths: &Paths) -> Theme {
    Settings::peek(paths).theme
}

/// Returns the key that detaches from a terminal session. This needs no engine, and writes nothing.
pub fn read_detach_key(paths: &Paths) -> DetachKey {
    Settings::peek(paths).detach_key
}

/// Describes the mistakes in the file at `path`, followed by their consequences. A single mistake
/// and its consequences are joined into one notice.
fn notices(
    path: &Path,
    source: &Source,
    resolution: &Resolution,
    precautions: &[&str],
) -> Vec<String> {
    let mut notices: Vec<String> = resolution
        .mistakes
        .iter()
        .map(|mistake| format!("{}: {mistake}.", path.display()))
        .collect();
    if !resolution.kept.is_empty() {
        let names = match source.read_error() {
            Some(_) => "anything that could not be read".to_owned(),
            None => resolution.kept.join(", "),
        };
        notices.push(format!(
            "Smoor is using the last good settings for {names}."
        ));
    }
    if !precautions.is_empty() {
        let precautions = precautions.join(", and ");
        notices.push(format!("Until you correct the file, {precautions}."));
    }
    if resolution.mistakes.len() == 1 {
        vec![notices.join(" ")]
    } else {
        notices
    }
}

/// Replaces a leading `~` with `home`, as a shell would. Paths from the settings file or the
/// window have not passed through a shell.
pub(crate) fn expand_home(path: &Path, home: &Path) -> PathBuf {
    match path.strip_prefix("~") {
        Ok(rest) => home.join(rest),
        Err(_) => path.to_owned(),
    }
}
