//! Changes `config.toml`, and leaves its comments and its layout as they are.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value, json};
use smoor_agents::Agents;
use smoor_api::{ApiError, Failure, Notifications, Paths, SettingsFile, Status};
use smoor_core::board::Limits;
use smoor_history::VaultPolicy;
use tokio::task::spawn_blocking;
use toml_edit::ser::ValueSerializer;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike};

use super::source::text_of;
use super::{Settings, comments, parse};
use crate::service::{Service, usage};

type Patch = Map<String, Value>;

impl Service {
    pub(crate) fn settings_file(&self) -> SettingsFile {
        let values = text_of(&self.paths)
            .ok()
            .and_then(|text| text.parse::<toml::Table>().ok())
            .map(|table| as_json(table.into()));
        let (limits, vault) = (Limits::default(), VaultPolicy::default());
        let time =
            |time: Option<Duration>| time.map(|time| humantime::format_duration(time).to_string());
        let defaults = json!({
            "pool": {
                "max_processes": limits.max_processes, "park_after": time(limits.park_after),
                "close_after": time(limits.close_after), "probe_every": time(Some(limits.probe_every)),
            },
            "vault": {"scope": "all", "max_size": vault.max_size.display().si().to_string()},
            "notifications": Notifications::default(),
            "agents": Patch::from_iter(Agents::WITH_CHOICE_OF_PAYER.map(|id| (id.into(), json!({"pay_with": "ask"})))),
        });
        SettingsFile {
            path: self.paths.settings.clone(),
            values,
            defaults,
            vault: self.paths.vault(),
        }
    }

    pub(crate) async fn configure(&self, patch: Patch) -> Result<Status, ApiError> {
        let (paths, live) = (self.paths.clone(), self.settings.clone());
        let editing = spawn_blocking(move || {
            static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
            let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
            // The watch will find it too, but the reply must not come before it is in force.
            edit(&paths, &patch).map(|settings| live.apply(&settings))
        });
        editing.await.map_err(|error| usage(error.to_string()))??;
        Ok(self.inbox.status().await?)
    }
}

fn edit(paths: &Paths, patch: &Patch) -> Result<Settings, ApiError> {
    let not_saved = |error: io::Error| Failure::SettingsNotSaved {
        path: paths.settings.clone(),
        cause: error.to_string(),
    };
    let before = text_of(paths).map_err(not_saved)?;
    let after =
        patched(&before, patch).map_err(|cause| usage(format!("Nothing was changed: {cause}.")))?;
    save(&paths.settings, &after).map_err(not_saved)?;
    Ok(Settings::load(paths))
}

/// A day becomes its text.
fn as_json(value: toml::Value) -> Value {
    match value {
        toml::Value::Table(table) => table
            .into_iter()
            .map(|(key, value)| (key, as_json(value)))
            .collect(),
        toml::Value::Array(items) => items.into_iter().map(as_json).collect(),
        toml::Value::Datetime(day) => day.to_string().into(),
        other => json!(other),
    }
}

fn patched(before: &str, patch: &Patch) -> Result<String, String> {
    let mistake = |cause| format!("config.toml has a mistake at {cause}. Correct that in the file");
    let mut document: DocumentMut = before.parse().map_err(|error: toml_edit::TomlError| {
        mistake(
            parse(before)
                .err()
                .unwrap_or_else(|| error.message().to_owned()),
        )
    })?;
    merge(document.as_table_mut(), patch)?;
    let after = comments::with_those_of(
        &before.replace("\r\n", "\n"),
        &document.to_string().replace("\r\n", "\n"),
    );
    let known_before = parse(before).map(|(_, unknown)| unknown);
    let (_, unknown) = parse(&after).map_err(|cause| match &known_before {
        // The line of a file that was never saved would be of no use.
        Ok(_) => cause
            .split_once(": ")
            .map_or(cause.clone(), |(_, cause)| cause.to_owned()),
        Err(old) => mistake(old.clone()),
    })?;
    match unknown.iter().find(|key| {
        known_before
            .as_ref()
            .is_ok_and(|before| !before.contains(key))
    }) {
        Some(key) => Err(format!("{key} is no setting")),
        None if before.contains("\r\n") => Ok(after.replace('\n', "\r\n")),
        None => Ok(after),
    }
}

fn merge(table: &mut dyn TableLike, patch: &Patch) -> Result<(), String> {
    for (key, new) in patch {
        match new {
            Value::Null => drop(table.remove(key)),
            Value::Object(inner) => {
                let mut empty = Table::new();
                empty.set_implicit(true);
                let old = table.entry(key).or_insert(Item::Table(empty));
                merge(
                    old.as_table_like_mut()
                        .ok_or_else(|| format!("{key} is no table"))?,
                    inner,
                )?;
            }
            Value::Array(rows) if rows.first().is_some_and(Value::is_object) => {
                let tables = merge_rows(table.get(key).and_then(Item::as_array_of_tables), rows)?;
                table.insert(key, Item::ArrayOfTables(tables));
            }
            _ => {
                let mut value = new
                    .serialize(ValueSerializer::new())
                    .map_err(|error| error.to_string())?;
                match table.get_mut(key) {
                    Some(Item::Value(old)) => {
                        *value.decor_mut() = old.decor().clone();
                        *old = value;
                    }
                    _ => drop(table.insert(key, Item::Value(value))),
                }
            }
        }
    }
    Ok(())
}

/// Only prices are rows. Each keeps the comments of the old one for its model.
fn merge_rows(old: Option<&ArrayOfTables>, rows: &[Value]) -> Result<ArrayOfTables, String> {
    let mut old: Vec<Table> = old.into_iter().flatten().cloned().collect();
    let merged = |row: &Value| {
        let is_its =
            |table: &mut Table| table.get("model").and_then(Item::as_str) == row["model"].as_str();
        let mut table = old.extract_if(.., is_its).next().unwrap_or_default();
        merge(&mut table, row.as_object().ok_or("a row is no table")?).map(|()| table)
    };
    rows.iter().map(merged).collect()
}

/// Whole or not at all, and through a link, which a user's dotfiles often are.
fn save(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    if let Ok(permissions) = path.metadata().map(|old| old.permissions()) {
        if permissions.readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        file.as_file().set_permissions(permissions)?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(before: &str, patch: Value) -> Result<String, String> {
        patched(before, patch.as_object().unwrap())
    }

    #[test]
    fn comments_line_ends_and_other_keys_stay() {
        let before = "# mine\r\n[keep_warm]\r\n# why\r\nmode = 'off'  # for now\r\npaused = true\r\nnovel = 1\r\n";
        let after = with(
            before,
            json!({"keep_warm": {"mode": "2h", "paused": null}, "budget": {"day_usd": 5}}),
        );
        let expected = "# mine\n[keep_warm]\n# why\nmode = \"2h\"  # for now\nnovel = 1\n\n[budget]\nday_usd = 5\n";
        assert_eq!(after.unwrap(), expected.replace('\n', "\r\n"));
    }

    #[test]
    fn a_price_keeps_its_comment_when_the_one_before_it_goes() {
        let before = "[[prices]]\nmodel = 'a'\ninput = 1\noutput = 1\n\n# agreed\n[[prices]]\nmodel = 'b'\ninput = 1\noutput = 1\n";
        let after = with(before, json!({"prices": [{"model": "b", "input": 2.5}]})).unwrap();
        assert_eq!(
            after.trim(),
            "# agreed\n[[prices]]\nmodel = \"b\"\ninput = 2.5\noutput = 1"
        );
    }

    #[test]
    fn a_key_that_goes_a_list_that_changes_and_a_row_that_is_renamed_leave_their_comments() {
        let before = "# mine\npool.max_processes = 3 # for now\nagents.codex.homes = [\n  '/a#b', # work\n]\n\n\
                      # agreed\n[[prices]]\nmodel = 'a' # local\ninput = 1\noutput = 1\n";
        let price = json!({"model": "b", "input": 1, "output": 1});
        let patch = json!({"pool": {"max_processes": null}, "agents": {"codex": {"homes": ["/c"]}}, "prices": [price]});
        let after = with(before, patch).unwrap();
        let comments = Vec::from_iter(after.lines().filter(|line| line.contains('#')));
        assert_eq!(
            comments,
            ["# mine", "# for now", "# work", "# agreed", "# local"],
            "{after}"
        );
        assert!(
            after.starts_with("# mine")
                && after.contains("homes = [\"/c\"]")
                && !after.contains("max_"),
            "{after}"
        );
    }

    #[test]
    fn a_wrong_value_an_unknown_key_or_a_broken_file_changes_nothing() {
        assert!(
            with("", json!({"keep_warm": {"mode": "ever"}}))
                .unwrap_err()
                .starts_with("a mode is")
        );
        assert_eq!(
            with("", json!({"pool": {"size": 1}})).unwrap_err(),
            "pool.size is no setting"
        );
        assert_eq!(
            with("", json!({"agents": {"clod": {"path": "/a"}}})).unwrap_err(),
            "agents.clod is no setting"
        );
        assert!(
            with("\n[pool", json!({}))
                .unwrap_err()
                .contains("mistake at line 2")
        );
        assert!(
            with(
                "pool.max_processes = 0",
                json!({"pool": {"max_processes": 1}})
            )
            .is_ok()
        );
    }
}
