//! Decides each setting separately, from the file and the last good settings, so that a mistake in one
//! setting changes no other.

use std::collections::BTreeSet;

use smoor_core::budget::Budget;
use toml::Value;

use super::last_good::LastGood;
use super::misspelling::UnknownKey;
use super::schema::{Fallback, Setting};
use super::source::{Entry, Source};
use super::values::Usd;

pub(super) struct Resolution {
    /// The settings that are now in force, which are the last good settings from here on.
    pub known: LastGood,
    /// What is wrong with the file, each as a sentence without its full stop.
    pub mistakes: Vec<String>,
    /// The settings whose values come from the last good settings.
    pub kept: Vec<String>,
}

/// What the file says about one setting.
enum Reading {
    Valid(Value),
    /// The file was read in full, and does not have the setting.
    Unset,
    /// The file has an invalid value for the setting, or seems to have it under a wrong name.
    Wrong,
    /// The part of the file that could be read does not mention the setting.
    Hidden,
}

pub(super) fn resolve(source: &Source, last: &LastGood) -> Resolution {
    let settings = Setting::all();
    let mistakes = Vec::from_iter(source.damage.clone());
    let mut resolution = Resolution {
        known: LastGood::default(),
        mistakes,
        kept: Vec::new(),
    };
    let misspelt = resolution.find_misspelt(&settings, source, last);
    for setting in &settings {
        let entry = source
            .entries
            .iter()
            .find(|entry| entry.name == setting.name);
        let reading = match entry {
            Some(entry) => resolution.read_entry(setting, entry, source),
            None if misspelt.contains(&setting.name) => Reading::Wrong,
            None if source.damage.is_some() => Reading::Hidden,
            None => Reading::Unset,
        };
        match reading {
            Reading::Valid(value) => resolution.known.set(&setting.name, Some(value)),
            Reading::Unset => resolution.known.set(&setting.name, None),
            Reading::Hidden => resolution.keep(setting, last),
            Reading::Wrong => match setting.fallback {
                Fallback::LastGood => resolution.keep(setting, last),
                Fallback::MergedList => resolution.merge_lists(setting, entry, source, last),
                Fallback::Budget if last.value(&setting.name).is_some_and(is_limit) => {
                    resolution.keep(setting, last)
                }
                Fallback::Budget | Fallback::Unknown => {}
            },
        }
    }
    resolution
}

impl Resolution {
    /// Reports every key that is not a setting, and returns the settings that such keys were meant for.
    fn find_misspelt(
        &mut self,
        settings: &[Setting],
        source: &Source,
        last: &LastGood,
    ) -> BTreeSet<String> {
        let missing_settings = |key: UnknownKey| {
            let names = key
                .meant_for(settings, source, last)
                .into_iter()
                .map(|setting| setting.name.clone());
            Vec::from_iter(
                names.filter(|name| source.entries.iter().all(|entry| entry.name != *name)),
            )
        };
        let mut misspelt = BTreeSet::new();
        for word in &source.unparsed_words {
            misspelt.extend(missing_settings(UnknownKey {
                name: word,
                value: None,
            }));
        }
        for Entry { name, value, line } in &source.entries {
            if settings.iter().any(|setting| setting.name == *name) {
                continue;
            }
            let meant = missing_settings(UnknownKey {
                name,
                value: Some(value),
            });
            // In a file with broken syntax, an unknown key is usually a result of that.
            if source.damage.is_none() {
                self.mistakes.push(match meant.join(" or ").as_str() {
                    "" => format!(
                        "line {line}: {name} is not a setting of this version, and has no effect"
                    ),
                    meant => format!(
                        "line {line}: {name} is not a setting. Change it to {meant}, or remove it"
                    ),
                });
            }
            misspelt.extend(meant);
        }
        misspelt
    }

    fn read_entry(&mut self, setting: &Setting, entry: &Entry, source: &Source) -> Reading {
        let Entry { name, value, .. } = entry;
        let unknown_fields = match setting.check(value) {
            Ok(unknown_fields) => unknown_fields,
            Err(cause) => {
                self.mistakes.push(format!(
                    "line {}: {name}: {cause}",
                    source.line_of_mistake(entry)
                ));
                return Reading::Wrong;
            }
        };
        for field in unknown_fields {
            self.mistakes.push(format!(
                "{field} is not a setting of this version, and has no effect"
            ));
        }
        let is_in_doubt = match setting.fallback {
            // A broken line may have been one of the list's items.
            Fallback::MergedList => source.damage.is_some(),
            // A second line for the same key is a broken line, and may be the one that the user meant.
            Fallback::Budget | Fallback::Unknown => source
                .unparsed_words
                .iter()
                .any(|word| word == setting.table_and_key().1),
            Fallback::LastGood => false,
        };
        if is_in_doubt {
            Reading::Wrong
        } else {
            Reading::Valid(value.clone())
        }
    }

    fn keep(&mut self, setting: &Setting, last: &LastGood) {
        if last.is_known(&setting.name) {
            self.known
                .set(&setting.name, last.value(&setting.name).cloned());
            self.kept.push(setting.name.clone());
        }
    }

    fn merge_lists(
        &mut self,
        setting: &Setting,
        entry: Option<&Entry>,
        source: &Source,
        last: &LastGood,
    ) {
        let items_of =
            |list: Option<&Value>| list.and_then(Value::as_array).cloned().unwrap_or_default();
        let mut items = items_of(entry.map(|entry| &entry.value));
        items.retain(|item| setting.check(&vec![item.clone()].into()).is_ok());
        let mut old_items = items_of(last.value(&setting.name));
        if source.damage.is_some() {
            // A price that has lost a broken line can look valid.
            items.retain(|new| {
                !new.is_table()
                    || old_items
                        .iter()
                        .all(|old| old.get("model") != new.get("model"))
            });
        }
        old_items.retain(|old| !items.iter().any(|new| replaces(new, old)));
        if !old_items.is_empty() {
            self.kept.push(setting.name.clone());
        }
        items.extend(old_items);
        self.known.set(
            &setting.name,
            if items.is_empty() {
                None
            } else {
                Some(items.into())
            },
        );
    }
}

/// Whether two items of a list are the same home, or prices for the same model from the same day.
fn replaces(new: &Value, old: &Value) -> bool {
    new == old
        || (new.is_table()
            && ["model", "since"]
                .iter()
                .all(|key| new.get(key) == old.get(key)))
}

fn is_limit(budget: &Value) -> bool {
    matches!(Usd::try_from(budget.clone()), Ok(Usd(Budget::Of(_))))
}
