//! The list of all settings by their dotted names, with what each falls back to after a mistake.

use smoor_agents::Agents;
use toml::{Table, Value};

use super::file::ConfigFile;

pub(super) const DAY_BUDGET: &str = "budget.day_usd";
pub(super) const SESSION_BUDGET: &str = "budget.session_usd";
pub(super) const VAULT_SCOPE: &str = "vault.scope";
pub(super) const VAULT_SIZE: &str = "vault.max_size";
pub(super) const WARM_MODE: &str = "keep_warm.mode";
pub(super) const WARM_PAUSED: &str = "keep_warm.paused";
pub(super) const CLOSE_AFTER: &str = "pool.close_after";

/// What a setting falls back to when the file has an invalid value for it, or misspells its name.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum OnMistake {
    /// After a mistake in the file, the setting keeps its last valid value.
    LastGood,
    /// The setting is a list. After a mistake in the file, it gets the file's valid items and the
    /// items of the last valid list.
    MergedList,
    /// The setting is a budget, and keeps its last good limit. If it had no limit, the user is
    /// probably adding one, so nothing may be spent until the mistake is corrected.
    Budget,
    /// After a mistake in the file, the setting gets its most cautious value. The user may be
    /// turning something off, so the last valid value is not safe.
    Unknown,
}

/// One setting of `config.toml`.
#[derive(Debug, PartialEq)]
pub(super) struct Setting {
    /// The dotted name, such as `budget.day_usd`.
    pub name: String,
    pub fallback: OnMistake,
}

impl Setting {
    pub(super) fn all() -> Vec<Self> {
        let mut settings = vec![
            Self::new("pool.max_processes", OnMistake::LastGood),
            Self::new("pool.park_after", OnMistake::LastGood),
            Self::new(CLOSE_AFTER, OnMistake::Unknown),
            Self::new("pool.probe_every", OnMistake::LastGood),
            Self::new(WARM_MODE, OnMistake::Unknown),
            Self::new(WARM_PAUSED, OnMistake::Unknown),
            Self::new("keep_warm.cache_lifetime", OnMistake::LastGood),
            Self::new(SESSION_BUDGET, OnMistake::Budget),
            Self::new(DAY_BUDGET, OnMistake::Budget),
            Self::new(VAULT_SCOPE, OnMistake::Unknown),
            Self::new(VAULT_SIZE, OnMistake::LastGood),
            Self::new("notifications.needs_you", OnMistake::LastGood),
            Self::new("notifications.finished", OnMistake::LastGood),
            Self::new("notifications.failed", OnMistake::LastGood),
            Self::new("notifications.limits", OnMistake::LastGood),
            Self::new("editor.command", OnMistake::LastGood),
            Self::new("terminal.detach_key", OnMistake::LastGood),
            Self::new("theme", OnMistake::LastGood),
            Self::new("prices", OnMistake::MergedList),
        ];
        for agent in Agents::IDS {
            settings.push(Self::new(
                format!("agents.{agent}.path"),
                OnMistake::LastGood,
            ));
            settings.push(Self::new(
                format!("agents.{agent}.homes"),
                OnMistake::MergedList,
            ));
        }
        for agent in Agents::WITH_CHOICE_OF_PAYER {
            settings.push(Self::new(
                format!("agents.{agent}.pay_with"),
                OnMistake::Unknown,
            ));
        }
        settings
    }

    fn new(name: impl Into<String>, fallback: OnMistake) -> Self {
        Self {
            name: name.into(),
            fallback,
        }
    }

    /// Returns the dotted name of the setting's table, which is empty at the top level.
    pub(super) fn table(&self) -> &str {
        split_name(&self.name).0
    }

    /// Returns the setting's key within its table.
    pub(super) fn key(&self) -> &str {
        split_name(&self.name).1
    }

    /// Checks that `value` is valid for this setting. Returns the keys inside the value that Smoor
    /// does not know, such as a misspelt field of a price.
    pub(super) fn validate(&self, value: &Value) -> Result<Vec<String>, toml::de::Error> {
        let (_, unknown_keys) = assemble_file([(&self.name, value)])?;
        Ok(unknown_keys)
    }
}

/// Splits a dotted name into its table, which is empty at the top level, and its last key.
pub(super) fn split_name(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or(("", name))
}

/// Builds the file that has exactly these values under their dotted names. Also returns the keys
/// that are not settings.
pub(super) fn assemble_file<'a>(
    values: impl IntoIterator<Item = (&'a String, &'a Value)>,
) -> Result<(ConfigFile, Vec<String>), toml::de::Error> {
    let mut root = Table::new();
    for (name, value) in values {
        insert_dotted(&mut root, name, value);
    }
    let mut unknown_keys = Vec::new();
    let file =
        serde_ignored::deserialize(Value::Table(root), |key| unknown_keys.push(key.to_string()))?;
    Ok((file, unknown_keys))
}

fn insert_dotted(table: &mut Table, name: &str, value: &Value) {
    let Some((first, rest)) = name.split_once('.') else {
        table.insert(name.to_owned(), value.clone());
        return;
    };
    if let Value::Table(inner) = table.entry(first).or_insert_with(|| Table::new().into()) {
        insert_dotted(inner, rest, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_setting_is_a_field_of_the_file() {
        // No field accepts a list of booleans, whereas a key that is not a field would be ignored.
        let booleans = Value::from(vec![true]);
        for setting in Setting::all() {
            assert!(setting.validate(&booleans).is_err(), "{}", setting.name);
        }
    }
}
