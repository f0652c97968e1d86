//! Applies a client's changes to `config.toml`, and preserves the file's comments and layout.

mod comments;

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value, json};
use smoor_api::{Failure, Paths, SettingsFile};
use tempfile::NamedTempFile;
use thiserror::Error;
use toml_edit::ser::ValueSerializer;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike, TomlError};

use self::comments::restore_comments;
use super::file::{defaults_as_json, validate};
use super::source::{ParseError, read_text};

/// Changes to the settings, as JSON in the shape of the file. A `null` removes its key.
pub(super) type Patch = Map<String, Value>;

/// The reason why a requested change of the settings was rejected. Each message follows "Settings
/// not changed: ".
#[derive(Debug, PartialEq, Error)]
enum PatchError {
    /// The settings file already has a mistake, which the requested change does not correct.
    #[error("config.toml has a mistake at {0}. Correct the file, then try again")]
    ExistingMistake(String),
    /// The requested change of the settings has an invalid value. The text says what was expected.
    #[error("{0}")]
    InvalidValue(String),
    #[error("{0} is not a setting")]
    UnknownKey(String),
    #[error("{0} already has a price. Edit that price, or give this one a different start date")]
    RepeatedPrice(String),
    #[error("{0} is not a table")]
    NotATable(String),
    #[error("every item in a list of tables must be a table")]
    MixedList,
}

/// Returns the file's values and the defaults, for the window's Settings page.
pub(super) fn describe_file(paths: &Paths) -> SettingsFile {
    let text = read_text(paths).ok();
    let table = text.and_then(|text| text.parse::<toml::Table>().ok());
    SettingsFile {
        path: paths.settings.clone(),
        values: table.map(|table| to_json(table.into())),
        defaults: defaults_as_json(),
        vault: paths.vault(),
    }
}

/// Applies `patch` to the settings file. If any part of the patch is invalid, nothing changes.
pub(super) fn edit_file(paths: &Paths, patch: &Patch) -> Result<(), Failure> {
    let not_saved = |error: io::Error| Failure::SettingsNotSaved {
        path: paths.settings.clone(),
        cause: error.to_string(),
    };
    let before = read_text(paths).map_err(not_saved)?;
    let after = apply_patch(&before, patch)
        .map_err(|error| Failure::Usage(format!("Settings not changed: {error}.")))?;
    save_atomically(&paths.settings, &after).map_err(not_saved)
}

/// Converts TOML to JSON. A date becomes a string.
fn to_json(value: toml::Value) -> Value {
    match value {
        toml::Value::Table(table) => table
            .into_iter()
            .map(|(key, value)| (key, to_json(value)))
            .collect(),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Datetime(date) => date.to_string().into(),
        other => json!(other),
    }
}

/// Returns the file's text with `patch` applied, provided that the result is valid.
fn apply_patch(before: &str, patch: &Patch) -> Result<String, PatchError> {
    let flaws_before = validate(before);
    let mut document: DocumentMut = before.parse().map_err(|error: TomlError| {
        PatchError::ExistingMistake(match &flaws_before {
            Err(located) => located.to_string(),
            Ok(_) => error.message().to_owned(),
        })
    })?;
    merge(document.as_table_mut(), patch)?;
    let after = restore_comments(
        &before.replace("\r\n", "\n"),
        &document.to_string().replace("\r\n", "\n"),
    );

    match (flaws_before, validate(&after)) {
        (Err(mistake), Err(_)) => return Err(PatchError::ExistingMistake(mistake.to_string())),
        // The line number is left out, because it refers to a text that is never saved.
        (Ok(_), Err(ParseError { message, .. })) => return Err(PatchError::InvalidValue(message)),
        (Ok(old), Ok(new)) => {
            if let Some(key) = first_added(&old.unknown_keys, new.unknown_keys) {
                return Err(PatchError::UnknownKey(key));
            }
            if let Some(model) = first_added(&old.repeated_models, new.repeated_models) {
                return Err(PatchError::RepeatedPrice(model));
            }
        }
        // The patch has corrected the file's mistake.
        (Err(_), Ok(_)) => {}
    }
    if before.contains("\r\n") {
        Ok(after.replace('\n', "\r\n"))
    } else {
        Ok(after)
    }
}

fn first_added(old: &[String], new: Vec<String>) -> Option<String> {
    new.into_iter().find(|name| !old.contains(name))
}

fn merge(table: &mut dyn TableLike, patch: &Patch) -> Result<(), PatchError> {
    for (key, new) in patch {
        match new {
            Value::Null => {
                table.remove(key);
            }
            Value::Object(inner_patch) => {
                // An implicit table gets no header until it has a value of its own.
                let mut empty = Table::new();
                empty.set_implicit(true);
                let inner = table
                    .entry(key)
                    .or_insert(Item::Table(empty))
                    .as_table_like_mut()
                    .ok_or_else(|| PatchError::NotATable(key.clone()))?;
                merge(inner, inner_patch)?;
            }
            Value::Array(rows) if rows.first().is_some_and(Value::is_object) => {
                let old = table.get(key).and_then(Item::as_array_of_tables);
                let tables = merge_prices(old, rows)?;
                table.insert(key, Item::ArrayOfTables(tables));
            }
            _ => set_value(table, key, new)?,
        }
    }
    Ok(())
}

/// Sets a value in the settings file, and keeps the spacing and the comment around the old value.
fn set_value(table: &mut dyn TableLike, key: &str, new: &Value) -> Result<(), PatchError> {
    let mut value = new
        .serialize(ValueSerializer::new())
        .map_err(|error| PatchError::InvalidValue(error.to_string()))?;
    if let Some(Item::Value(old)) = table.get_mut(key) {
        *value.decor_mut() = old.decor().clone();
        *old = value;
    } else {
        table.insert(key, Item::Value(value));
    }
    Ok(())
}

/// Builds the new `[[prices]]`, which is the only list of tables in the file. Each row is merged
/// into the old table for the same model, so that it keeps that table's comments.
fn merge_prices(old: Option<&ArrayOfTables>, rows: &[Value]) -> Result<ArrayOfTables, PatchError> {
    let mut old_tables: Vec<Table> = old.into_iter().flatten().cloned().collect();
    let mut tables = ArrayOfTables::new();
    for row in rows {
        let same_model = old_tables
            .iter()
            .position(|table| table.get("model").and_then(Item::as_str) == row["model"].as_str());
        let mut table = same_model.map_or_else(Table::new, |index| old_tables.remove(index));
        merge(&mut table, row.as_object().ok_or(PatchError::MixedList)?)?;
        tables.push(table);
    }
    Ok(tables)
}

/// Replaces the file atomically, and keeps its permissions. If `path` is a symbolic link, as
/// dotfiles often are, the link's target is replaced.
fn save_atomically(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    if let Ok(old) = path.metadata() {
        if old.permissions().readonly() {
            return Err(io::Error::other("the file is read-only"));
        }
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use smoor_core::warm::WarmMode;

    use super::*;

    fn patched(before: &str, patch: Value) -> Result<String, PatchError> {
        apply_patch(before, patch.as_object().unwrap())
    }

    #[test]
    fn comments_line_endings_and_other_keys_are_preserved() {
        let before = "# mine\r\n[keep_warm]\r\n# why\r\nmode = 'off'  # for now\r\n\
                      paused = true\r\nnovel = 1\r\n";
        let patch = json!({"keep_warm": {"mode": "2h", "paused": null}, "budget": {"day_usd": 5}});
        let expected = "# mine\n[keep_warm]\n# why\nmode = \"2h\"  # for now\nnovel = 1\n\n\
                        [budget]\nday_usd = 5\n";
        assert_eq!(patched(before, patch), Ok(expected.replace('\n', "\r\n")));
    }

    #[test]
    fn a_price_keeps_its_comment_when_the_previous_price_is_removed() {
        let before = "[[prices]]\nmodel = 'a'\ninput = 1\noutput = 1\n\n\
                      # agreed\n[[prices]]\nmodel = 'b'\ninput = 1\noutput = 1\n";
        let after = patched(before, json!({"prices": [{"model": "b", "input": 2.5}]})).unwrap();
        assert_eq!(
            after.trim(),
            "# agreed\n[[prices]]\nmodel = \"b\"\ninput = 2.5\noutput = 1"
        );
    }

    #[test]
    fn comments_survive_a_removed_key_a_replaced_list_and_a_renamed_price() {
        let before = "# mine\npool.max_processes = 3 # for now\n\
                      agents.codex.homes = [\n  '/a#b', # work\n]\n\n\
                      # agreed\n[[prices]]\nmodel = 'a' # local\ninput = 1\noutput = 1\n";
        let patch = json!({
            "pool": {"max_processes": null},
            "agents": {"codex": {"homes": ["/c"]}},
            "prices": [{"model": "b", "input": 1, "output": 1}],
        });
        let after = patched(before, patch).unwrap();
        let comments: Vec<&str> = after.lines().filter(|line| line.contains('#')).collect();
        assert_eq!(
            comments,
            ["# mine", "# for now", "# work", "# agreed", "# local"],
            "{after}"
        );
        assert!(after.starts_with("# mine"), "{after}");
        assert!(after.contains("homes = [\"/c\"]"), "{after}");
        assert!(!after.contains("max_"), "{after}");
    }

    #[test]
    fn an_invalid_value_is_rejected_without_a_line_number() {
        let expected = "ever".parse::<WarmMode>().unwrap_err().to_string();
        assert_eq!(
            patched("", json!({"keep_warm": {"mode": "ever"}})),
            Err(PatchError::InvalidValue(expected))
        );
    }

    #[test]
    fn a_second_price_for_a_model_is_rejected_unless_it_starts_on_another_day() {
        let first = json!({"model": "m", "input": 1, "output": 2});
        let mut second = json!({"model": " M", "input": 3, "output": 4});
        assert_eq!(
            patched("", json!({"prices": [first, second]})),
            Err(PatchError::RepeatedPrice("m".into()))
        );
        second["since"] = "2026-03-01".into();
        assert!(patched("", json!({"prices": [first, second]})).is_ok());
    }

    #[test]
    fn an_unknown_key_or_agent_is_rejected() {
        assert_eq!(
            patched("", json!({"pool": {"size": 1}})),
            Err(PatchError::UnknownKey("pool.size".into()))
        );
        assert_eq!(
            patched("", json!({"agents": {"clod": {"path": "/a"}}})),
            Err(PatchError::UnknownKey("agents.clod".into()))
        );
    }

    #[test]
    fn a_file_with_a_mistake_is_edited_only_to_correct_it() {
        let error = patched("\n[pool", json!({})).unwrap_err().to_string();
        assert!(error.contains("mistake at line 2"), "{error}");

        let correction = json!({"pool": {"max_processes": 1}});
        assert!(patched("pool.max_processes = 0", correction).is_ok());
    }
}
