//! Tells a misspelt or misplaced setting from a key that Smoor simply does not know.

use toml::Value;

use super::last_good::LastGood;
use super::schema::{DAY_BUDGET, Fallback, SESSION_BUDGET, Setting, VAULT_SCOPE};
use super::source::Source;

/// Words by which people name a setting when they do not remember its key.
const SYNONYMS: [(&str, &[&str]); 3] = [
    (DAY_BUDGET, &["day", "daily"]),
    (SESSION_BUDGET, &["session"]),
    (VAULT_SCOPE, &["enable", "disable"]),
];
/// A name of this length may have two typing errors, and a shorter name one.
const LONG_NAME: usize = 8;

/// A key that is not a setting, or a word on a broken line, which has no value.
pub(super) struct UnknownKey<'a> {
    pub name: &'a str,
    pub value: Option<&'a Value>,
}

impl UnknownKey<'_> {
    /// The settings that the key was probably meant for, by the strongest kind of evidence that there is.
    pub(super) fn meant_for<'s>(
        &self,
        all: &'s [Setting],
        source: &Source,
        last: &LastGood,
    ) -> Vec<&'s Setting> {
        let tests: [&dyn Fn(&Setting) -> bool; 4] = [
            &|setting| is_similar(self.name, &setting.name),
            &|setting| self.has_key_like(setting),
            &|setting| self.is_synonym_of(setting) || self.has_value_of(setting, last),
            &|setting| {
                self.replaces_table_of(setting) || self.is_alone_in_table_of(setting, all, source)
            },
        ];
        let mut matches = tests
            .iter()
            .map(|test| Vec::from_iter(all.iter().filter(|setting| test(setting))));
        matches
            .find(|settings| !settings.is_empty())
            .unwrap_or_default()
    }

    fn has_key_like(&self, setting: &Setting) -> bool {
        let ((own_table, own_key), (table, key)) = (self.table_and_key(), setting.table_and_key());
        is_similar(own_key, key) && (is_similar(own_table, table) || self.fits(setting))
    }

    fn is_synonym_of(&self, setting: &Setting) -> bool {
        let key = letters(self.table_and_key().1);
        let mut words = SYNONYMS
            .iter()
            .filter(|(name, _)| *name == setting.name)
            .flat_map(|(_, words)| *words);
        self.is_in_table_of(setting)
            && words.any(|word| key.contains(word))
            && (setting.fallback != Fallback::Budget || self.fits(setting))
    }

    /// Whether the key looks like the setting under a new name. Booleans are too few to tell.
    fn has_value_of(&self, setting: &Setting, last: &LastGood) -> bool {
        self.value
            .is_some_and(|value| !value.is_bool() && last.value(&setting.name) == Some(value))
    }

    /// Whether the key has a value where the setting's table should be, as in `budget = 20`.
    fn replaces_table_of(&self, setting: &Setting) -> bool {
        is_similar(self.name, setting.table_and_key().0)
            || setting.name.starts_with(&format!("{}.", self.name))
    }

    /// Whether the key is an amount or a scope in a table that sets none, as in `budget.limit = 20`.
    fn is_alone_in_table_of(&self, setting: &Setting, all: &[Setting], source: &Source) -> bool {
        let mut budgets = all
            .iter()
            .filter(|other| other.fallback == Fallback::Budget);
        let has_budget =
            budgets.any(|budget| source.entries.iter().any(|entry| entry.name == budget.name));
        let is_open =
            setting.name == VAULT_SCOPE || (setting.fallback == Fallback::Budget && !has_budget);
        is_open && self.is_in_table_of(setting) && self.fits(setting)
    }

    fn is_in_table_of(&self, setting: &Setting) -> bool {
        let ((own_table, own_key), (table, _)) = (self.table_and_key(), setting.table_and_key());
        is_similar(own_table, table) || letters(own_key).contains(&letters(table))
    }

    fn fits(&self, setting: &Setting) -> bool {
        self.value.is_none_or(|value| setting.check(value).is_ok())
    }

    fn table_and_key(&self) -> (&str, &str) {
        self.name.rsplit_once('.').unwrap_or(("", self.name))
    }
}

fn is_similar(typed: &str, name: &str) -> bool {
    let (typed, name) = (letters(typed), letters(name));
    let allowed = match name.len() {
        0 => 0,
        1..LONG_NAME => 1,
        _ => 2,
    };
    strsim::osa_distance(&typed, &name) <= allowed
}

/// A name without its case and its punctuation.
fn letters(name: &str) -> String {
    name.chars()
        .filter(|character| character.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
