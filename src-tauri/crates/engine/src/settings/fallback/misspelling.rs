//! Distinguishes a misspelt or misplaced setting from a key that Smoor simply does not know.
//!
//! The difference matters because a setting that is absent returns to its default, whereas a
//! misspelt setting keeps its last good value.

use toml::Value;

use super::LastGood;
use crate::settings::schema::{
    DAY_BUDGET, OnMistake, SESSION_BUDGET, Setting, VAULT_SCOPE, split_name,
};
use crate::settings::source::Source;

/// Words that people use for a setting when they do not remember its key.
const SYNONYMS: [(&str, &[&str]); 3] = [
    (DAY_BUDGET, &["day", "daily"]),
    (SESSION_BUDGET, &["session"]),
    (VAULT_SCOPE, &["enable", "disable"]),
];
/// The length from which a setting's name is still recognized with two typos. A shorter name is
/// recognized with only one.
const LONG_NAME_LENGTH: usize = 8;

/// A key in the settings file that is not a setting, or a word on a line that is not valid TOML.
/// Either may be a misspelt setting.
pub(super) struct UnknownKey<'a> {
    /// The dotted name of the unknown key, or the word from a line that is not valid TOML.
    pub name: &'a str,
    /// The unknown key's value. A word from a line that is not valid TOML has none.
    pub value: Option<&'a Value>,
}

impl UnknownKey<'_> {
    /// Returns the settings that the user probably meant by an unknown key. The checks run from the
    /// strongest evidence to the weakest, and the first check with any match decides.
    pub(super) fn likely_settings<'s>(
        &self,
        settings: &'s [Setting],
        source: &Source,
        last_good: &LastGood,
    ) -> Vec<&'s Setting> {
        let checks: [&dyn Fn(&Setting) -> bool; 4] = [
            &|setting| is_similar(self.name, &setting.name),
            &|setting| self.has_similar_key(setting),
            &|setting| self.is_synonym_of(setting) || self.has_last_value_of(setting, last_good),
            &|setting| self.replaces_table_of(setting) || self.could_stand_for(setting, source),
        ];
        for check in checks {
            let matches: Vec<&Setting> = settings.iter().filter(|setting| check(setting)).collect();
            if !matches.is_empty() {
                return matches;
            }
        }
        Vec::new()
    }

    /// Returns whether an unknown key's name resembles a setting's name, and the key's table or
    /// value fits that setting too.
    fn has_similar_key(&self, setting: &Setting) -> bool {
        let (table, key) = split_name(self.name);
        is_similar(key, setting.key())
            && (is_similar(table, setting.table()) || self.has_valid_value_for(setting))
    }

    /// Returns whether an unknown key names a setting in other words, as in `budget.daily = 20`.
    fn is_synonym_of(&self, setting: &Setting) -> bool {
        let key = normalize(split_name(self.name).1);
        let mut synonyms = SYNONYMS
            .iter()
            .filter(|(name, _)| *name == setting.name)
            .flat_map(|(_, synonyms)| *synonyms);
        self.is_in_table_of(setting)
            && synonyms.any(|synonym| key.contains(synonym))
            && (setting.fallback != OnMistake::Budget || self.has_valid_value_for(setting))
    }

    /// Returns whether an unknown key has the setting's last valid value, which suggests that the
    /// setting's key was mistyped. A boolean is no evidence, because it matches by chance.
    fn has_last_value_of(&self, setting: &Setting, last_good: &LastGood) -> bool {
        self.value
            .is_some_and(|value| !value.is_bool() && last_good.value(&setting.name) == Some(value))
    }

    /// Returns whether the key has a value where the setting's table belongs, as in `budget = 20`.
    fn replaces_table_of(&self, setting: &Setting) -> bool {
        is_similar(self.name, setting.table())
            || setting.name.starts_with(&format!("{}.", self.name))
    }

    /// Returns whether an unknown key's value shows which setting was meant, whatever the key's
    /// name: a scope in the `[vault]` table, or an amount in a `[budget]` table that sets no
    /// budget, as in `budget.limit = 20`.
    fn could_stand_for(&self, setting: &Setting, source: &Source) -> bool {
        let has_budget = [DAY_BUDGET, SESSION_BUDGET]
            .iter()
            .any(|name| source.entry(name).is_some());
        let is_candidate =
            setting.name == VAULT_SCOPE || (setting.fallback == OnMistake::Budget && !has_budget);
        is_candidate && self.is_in_table_of(setting) && self.has_valid_value_for(setting)
    }

    /// Returns whether the key is in the setting's table, or has that table's name in its own.
    fn is_in_table_of(&self, setting: &Setting) -> bool {
        let (table, key) = split_name(self.name);
        is_similar(table, setting.table()) || normalize(key).contains(&normalize(setting.table()))
    }

    fn has_valid_value_for(&self, setting: &Setting) -> bool {
        self.value
            .is_none_or(|value| setting.validate(value).is_ok())
    }
}

/// Returns whether `typed` is `name`, apart from case, punctuation and one or two typos.
fn is_similar(typed: &str, name: &str) -> bool {
    let name = normalize(name);
    let allowed_typos = match name.len() {
        0 => 0,
        1..LONG_NAME_LENGTH => 1,
        _ => 2,
    };
    strsim::osa_distance(&normalize(typed), &name) <= allowed_typos
}

/// Returns the letters and digits of `name`, in lower case.
fn normalize(name: &str) -> String {
    name.chars()
        .filter(|character| character.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
