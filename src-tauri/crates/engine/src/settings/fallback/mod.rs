//! Decides the value of each setting from the file and the last good settings.
//!
//! Each setting is decided separately, so that a mistake in one changes no other.

mod last_good;
mod misspelling;

use std::collections::BTreeSet;
use std::path::Path;

use smoor_core::budget::Budget;
use toml::Value;

pub(super) use self::last_good::LastGood;

use self::misspelling::UnknownKey;
use super::Settings;
use super::schema::{OnMistake, Setting};
use super::source::{Source, SourceEntry};
use super::values::BudgetLimit;

/// The settings that take effect after a settings file has been checked, and the mistakes that were
/// found in the file.
#[derive(Default)]
pub(super) struct Resolution {
    /// The values of the settings that take effect. They are also what the next load falls back on
    /// if the file has a mistake.
    pub known: LastGood,
    /// A description of each mistake in the file, without a final full stop.
    pub mistakes: Vec<String>,
    /// The names of the settings that keep their last valid value, because of a mistake in the
    /// file.
    pub kept: Vec<String>,
}

impl Resolution {
    /// Returns the settings that take effect: the valid values from the file, the last valid values
    /// where the file has mistakes, and the default for every other setting.
    pub(super) fn to_settings(&self, user_home: &Path) -> Settings {
        let file = self.known.to_file();
        file.expect("each value was validated when it was read")
            .into_settings(user_home)
    }
}

/// What the file says about one setting.
enum SettingStatus {
    Valid(Value),
    /// The file was read in full, and does not have the setting.
    Unset,
    /// The file has an invalid value for the setting, or seems to have it under a wrong name.
    Invalid,
    /// The setting may be in a part of the file that could not be read.
    Unreadable,
}

/// Decides the value of every setting, from the file where it is valid and otherwise from the last
/// good settings.
pub(super) fn resolve(source: &Source, last_good: &LastGood) -> Resolution {
    let mut resolver = Resolver {
        source,
        last_good,
        resolution: Resolution::default(),
    };
    if let Some(error) = source.read_error() {
        resolver.report(error.to_string());
    }
    let settings = Setting::all();
    let misspelt = resolver.find_misspelt(&settings);
    for setting in &settings {
        let status = match source.entry(&setting.name) {
            Some(entry) => resolver.check_entry(setting, entry),
            None if misspelt.contains(setting.name.as_str()) => SettingStatus::Invalid,
            None if source.read_error().is_some() => SettingStatus::Unreadable,
            None => SettingStatus::Unset,
        };
        resolver.decide(setting, status);
    }
    resolver.resolution
}

/// Decides, one setting at a time, whether the file's value or the last valid value takes effect,
/// and collects the file's mistakes in a [`Resolution`].
struct Resolver<'a> {
    source: &'a Source,
    last_good: &'a LastGood,
    resolution: Resolution,
}

impl Resolver<'_> {
    /// Reports every key that is not a setting. Returns the names of the settings that such keys,
    /// or the words on broken lines, were probably meant for.
    fn find_misspelt<'s>(&mut self, settings: &'s [Setting]) -> BTreeSet<&'s str> {
        let mut misspelt = BTreeSet::new();
        for name in self.source.unparsed_words() {
            misspelt.extend(self.missing_settings_like(UnknownKey { name, value: None }, settings));
        }
        for SourceEntry { name, value, line } in self.source.entries() {
            if settings.iter().any(|setting| setting.name == *name) {
                continue;
            }
            let value = Some(value);
            let candidates = self.missing_settings_like(UnknownKey { name, value }, settings);
            // In a file with a syntax error, an unknown key is usually a result of that error.
            if self.source.read_error().is_none() {
                self.report(format!(
                    "line {line}: {}",
                    describe_unknown_key(name, &candidates)
                ));
            }
            misspelt.extend(candidates);
        }
        misspelt
    }

    /// Returns the names of the settings that `key` was probably meant for and the file lacks.
    fn missing_settings_like<'s>(&self, key: UnknownKey, settings: &'s [Setting]) -> Vec<&'s str> {
        key.likely_settings(settings, self.source, self.last_good)
            .into_iter()
            .map(|setting| setting.name.as_str())
            .filter(|name| self.source.entry(name).is_none())
            .collect()
    }

    /// Validates the file's entry for a setting, and reports its mistakes.
    fn check_entry(&mut self, setting: &Setting, entry: &SourceEntry) -> SettingStatus {
        let unknown_keys = match setting.validate(&entry.value) {
            Ok(unknown_keys) => unknown_keys,
            Err(error) => {
                let line = self.source.line_of_mistake(entry);
                self.report(format!("line {line}: {}: {}", entry.name, error.message()));
                return SettingStatus::Invalid;
            }
        };
        for key in unknown_keys {
            self.report(describe_unknown_key(&key, &[]));
        }
        let is_in_doubt = match setting.fallback {
            // A broken line may have been one of the list's items.
            OnMistake::MergedList => self.source.read_error().is_some(),
            // A duplicate key counts as a broken line, and may have the value that the user meant.
            OnMistake::Budget | OnMistake::Unknown => {
                let words = self.source.unparsed_words();
                words.iter().any(|word| word == setting.key())
            }
            OnMistake::LastGood => false,
        };
        if is_in_doubt {
            SettingStatus::Invalid
        } else {
            SettingStatus::Valid(entry.value.clone())
        }
    }

    fn decide(&mut self, setting: &Setting, status: SettingStatus) {
        let had_limit = || {
            self.last_good
                .value(&setting.name)
                .is_some_and(is_budget_limit)
        };
        match status {
            SettingStatus::Valid(value) => self.resolution.known.set(&setting.name, Some(value)),
            SettingStatus::Unset => self.resolution.known.set(&setting.name, None),
            SettingStatus::Unreadable => self.keep_last_good(setting),
            SettingStatus::Invalid => match setting.fallback {
                OnMistake::LastGood => self.keep_last_good(setting),
                OnMistake::MergedList => self.merge_with_last_good(setting),
                OnMistake::Budget if had_limit() => self.keep_last_good(setting),
                // The setting stays unknown.
                OnMistake::Budget | OnMistake::Unknown => {}
            },
        }
    }

    fn keep_last_good(&mut self, setting: &Setting) {
        if self.last_good.is_known(&setting.name) {
            let value = self.last_good.value(&setting.name).cloned();
            self.resolution.known.set(&setting.name, value);
            self.resolution.kept.push(setting.name.clone());
        }
    }

    /// Combines a list setting's valid items from the file with those of its last good items that
    /// the file does not replace.
    fn merge_with_last_good(&mut self, setting: &Setting) {
        let entry = self.source.entry(&setting.name);
        let mut items = list_items(entry.map(|entry| &entry.value));
        let mut old_items = list_items(self.last_good.value(&setting.name));

        items.retain(|item| setting.validate(&vec![item.clone()].into()).is_ok());
        if self.source.read_error().is_some() {
            // A price that has lost a broken line can look valid, so the old price is preferred.
            let has_old_price = |new: &Value| {
                old_items
                    .iter()
                    .any(|old| old.get("model") == new.get("model"))
            };
            items.retain(|new| !(new.is_table() && has_old_price(new)));
        }
        old_items.retain(|old| !items.iter().any(|new| replaces(new, old)));
        if !old_items.is_empty() {
            self.resolution.kept.push(setting.name.clone());
        }
        items.extend(old_items);
        let list = (!items.is_empty()).then(|| items.into());
        self.resolution.known.set(&setting.name, list);
    }

    fn report(&mut self, mistake: String) {
        self.resolution.mistakes.push(mistake);
    }
}

/// Describes a key that is not a setting. `candidates` are the settings that it may be meant for.
fn describe_unknown_key(name: &str, candidates: &[&str]) -> String {
    if candidates.is_empty() {
        format!("{name} is not a setting in this version of Smoor, so it is ignored")
    } else {
        let candidates = candidates.join(" or ");
        format!("{name} is not a setting. Change it to {candidates}, or remove it")
    }
}

fn list_items(list: Option<&Value>) -> Vec<Value> {
    list.and_then(Value::as_array).cloned().unwrap_or_default()
}

/// Returns whether two items of a list setting name the same agent home, or are prices for the same
/// model and start date, so that one replaces the other.
fn replaces(new: &Value, old: &Value) -> bool {
    let has_same = |key: &str| new.get(key) == old.get(key);
    new == old || (new.is_table() && has_same("model") && has_same("since"))
}

/// Returns whether a budget's value is an amount, as opposed to `"off"`.
fn is_budget_limit(value: &Value) -> bool {
    matches!(
        BudgetLimit::try_from(value.clone()),
        Ok(BudgetLimit(Budget::Of(_)))
    )
}
