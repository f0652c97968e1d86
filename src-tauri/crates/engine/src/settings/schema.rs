//! The list of settings, with what each falls back to after a mistake.

use smoor_agents::Agents;
use toml::{Table, Value};

use super::File;

pub(super) const DAY_BUDGET: &str = "budget.day_usd";
pub(super) const SESSION_BUDGET: &str = "budget.session_usd";
pub(super) const VAULT_SCOPE: &str = "vault.scope";
pub(super) const VAULT_SIZE: &str = "vault.max_size";
pub(super) const WARM_MODE: &str = "keep_warm.mode";
pub(super) const WARM_PAUSED: &str = "keep_warm.paused";
pub(super) const CLOSE_AFTER: &str = "pool.close_after";

/// What stands in for a setting that the file tries to set and gets wrong.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Fallback {
    /// The last good value.
    LastGood,
    /// The valid items of the list, and the items of the last good list.
    MergedList,
    /// The last good limit. If there was no limit, the user is setting one, and its amount is unknown.
    Budget,
    /// Nothing. The user may be turning something off, so the last good value is not safe.
    Unknown,
}

#[derive(Debug, PartialEq)]
pub(super) struct Setting {
    /// The dotted name, such as `budget.day_usd`.
    pub name: String,
    pub fallback: Fallback,
}

impl Setting {
    pub(super) fn all() -> Vec<Self> {
        let fixed = [
            ("pool.max_processes", Fallback::LastGood),
            ("pool.park_after", Fallback::LastGood),
            (CLOSE_AFTER, Fallback::Unknown),
            ("pool.probe_every", Fallback::LastGood),
            (WARM_MODE, Fallback::Unknown),
            (WARM_PAUSED, Fallback::Unknown),
            ("keep_warm.cache_lifetime", Fallback::LastGood),
            (SESSION_BUDGET, Fallback::Budget),
            (DAY_BUDGET, Fallback::Budget),
            (VAULT_SCOPE, Fallback::Unknown),
            (VAULT_SIZE, Fallback::LastGood),
            ("notifications.needs_you", Fallback::LastGood),
            ("notifications.finished", Fallback::LastGood),
            ("notifications.failed", Fallback::LastGood),
            ("notifications.limits", Fallback::LastGood),
            ("prices", Fallback::MergedList),
        ];
        let mut settings = Vec::from(fixed.map(|(name, fallback)| Self {
            name: name.to_owned(),
            fallback,
        }));
        for agent in Agents::IDS {
            settings.push(Self {
                name: format!("agents.{agent}.path"),
                fallback: Fallback::LastGood,
            });
            settings.push(Self {
                name: format!("agents.{agent}.homes"),
                fallback: Fallback::MergedList,
            });
        }
        for agent in Agents::WITH_CHOICE_OF_PAYER {
            settings.push(Self {
                name: format!("agents.{agent}.pay_with"),
                fallback: Fallback::Unknown,
            });
        }
        settings
    }

    /// The name of the setting's table, which is empty at the top level, and its key in that table.
    pub(super) fn table_and_key(&self) -> (&str, &str) {
        self.name.rsplit_once('.').unwrap_or(("", &self.name))
    }

    /// Returns the keys inside a valid value that have no effect. The error says what the setting takes.
    pub(super) fn check(&self, value: &Value) -> Result<Vec<String>, String> {
        file_of([(&self.name, value)]).map(|(_, unknown)| unknown)
    }
}

/// Reads values by their dotted names as if a file had them, and also returns the keys that are not settings.
pub(super) fn file_of<'a>(
    values: impl IntoIterator<Item = (&'a String, &'a Value)>,
) -> Result<(File, Vec<String>), String> {
    let (mut root, mut unknown) = (Table::new(), Vec::new());
    for (name, value) in values {
        insert(&mut root, name, value);
    }
    let file = serde_ignored::deserialize(Value::Table(root), |key| unknown.push(key.to_string()));
    Ok((file.map_err(|error| error.message().to_owned())?, unknown))
}

fn insert(table: &mut Table, name: &str, value: &Value) {
    let Some((first, rest)) = name.split_once('.') else {
        table.insert(name.to_owned(), value.clone());
        return;
    };
    if let Value::Table(inner) = table.entry(first).or_insert_with(|| Table::new().into()) {
        insert(inner, rest, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_setting_is_a_field_of_the_file() {
        // No setting takes a list of booleans, and a key that is not a field would be ignored.
        for setting in Setting::all() {
            assert!(
                setting.check(&vec![true].into()).is_err(),
                "{}",
                setting.name
            );
        }
    }
}
