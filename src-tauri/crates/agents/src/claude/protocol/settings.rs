//! Mistakes in Claude Code's settings files, found from its answer to `get_settings`.
//!
//! Headless Claude Code says nothing when it skips a whole file for one invalid value, or a single rule that it
//! cannot parse. It also reloads a file that changes, so a running process can lose its deny rules.

use std::path::{Path, PathBuf};

use serde_json::Value;
use smoor_core::conversation::clip;

use crate::common::ansi::strip_ansi;
use crate::common::elicitation::names_a_secret;
use crate::common::files::read_small_file;
use crate::common::json::{array_or_empty, str_or_empty};

const VALUE_CHARACTERS: usize = 80;
/// A setting with one of these words in its path can hold a credential, or a command or address that has one.
const SENSITIVE_WORDS: [&str; 9] = [
    "auth", "aws", "command", "env", "header", "helper", "hook", "mcp", "url",
];

#[derive(Default)]
pub(super) struct Mistakes {
    /// Each names a file that Claude Code skips whole, and the reason.
    pub skipped_files: Vec<String>,
    /// The rest of the file is in force despite these.
    pub warnings: Vec<String>,
}

pub(super) fn mistakes(answer: &Value, home: &Path, folder: &Path) -> Mistakes {
    let loaded = |name: &str| {
        array_or_empty(&answer["sources"])
            .iter()
            .find(|source| source["source"] == name)
    };
    let mut mistakes = Mistakes::default();
    for error in array_or_empty(&answer["errors"]) {
        let is_skipped = source_of(Path::new(str_or_empty(&error["file"])), home)
            .is_some_and(|name| loaded(name).is_none());
        if is_skipped {
            mistakes.skipped_files.push(describe(error));
        } else {
            mistakes.warnings.push(format!(
                "Claude Code found a mistake in its settings. {}",
                describe(error)
            ));
        }
    }
    let files: [(&str, PathBuf); 3] = [
        ("userSettings", home.join("settings.json")),
        ("projectSettings", folder.join(".claude/settings.json")),
        ("localSettings", folder.join(".claude/settings.local.json")),
    ];
    for (name, file) in files {
        if let Some(source) = loaded(name) {
            mistakes
                .warnings
                .extend(skipped_entries(&file, &source["settings"]));
        }
    }
    mistakes
}

/// Claude Code's name for the layer of settings that a file belongs to.
fn source_of(file: &Path, home: &Path) -> Option<&'static str> {
    if file.ends_with("settings.local.json") {
        Some("localSettings")
    } else if file.ends_with("settings.json") {
        let is_in_home = file
            .parent()
            .is_some_and(|parent| parent.canonicalize().ok() == home.canonicalize().ok());
        Some(if is_in_home {
            "userSettings"
        } else {
            "projectSettings"
        })
    } else {
        file.to_string_lossy()
            .contains("managed-settings")
            .then_some("policySettings")
    }
}

fn describe(error: &Value) -> String {
    let (file, path, message) = (
        str_or_empty(&error["file"]),
        str_or_empty(&error["path"]),
        strip_ansi(str_or_empty(&error["message"])),
    );
    let place = match printable_value(Path::new(file), path) {
        Some(value) => format!("{path} is {value}"),
        None => path.to_owned(),
    };
    Vec::from_iter(
        [file, &place, &message]
            .into_iter()
            .filter(|part| !part.is_empty()),
    )
    .join(": ")
}

/// The value at a dotted path of a file, unless it could be or contain a secret.
fn printable_value(file: &Path, path: &str) -> Option<String> {
    let lower_path = path.to_lowercase();
    if path.is_empty()
        || names_a_secret(path)
        || SENSITIVE_WORDS.iter().any(|word| lower_path.contains(word))
    {
        return None;
    }
    let settings = read(file)?;
    let value = settings.pointer(&format!("/{}", path.replace('.', "/")))?;
    (!value.is_object() && !value.is_array()).then(|| clip(&value.to_string(), VALUE_CHARACTERS))
}

/// The permission rules and hook events that are written in a file, and that Claude Code did not load from it.
fn skipped_entries(file: &Path, loaded: &Value) -> Vec<String> {
    let Some(written) = read(file) else {
        return Vec::new();
    };
    let mut skipped = Vec::new();
    for kind in ["allow", "ask", "deny"] {
        let (written, loaded) = (
            array_or_empty(&written["permissions"][kind]),
            array_or_empty(&loaded["permissions"][kind]),
        );
        if written.len() > loaded.len() && loaded.iter().all(|rule| written.contains(rule)) {
            let missing = written.iter().filter(|rule| !loaded.contains(rule));
            skipped.extend(missing.map(|rule| {
                format!(
                    "the {kind} rule {}",
                    clip(&rule.to_string(), VALUE_CHARACTERS)
                )
            }));
        }
    }
    for (event, hooks) in written["hooks"].as_object().into_iter().flatten() {
        if !array_or_empty(hooks).is_empty() && loaded["hooks"][event].is_null() {
            skipped.push(format!("the hooks for \"{event}\""));
        }
    }
    let warning = |entry| {
        format!(
            "Claude Code skips {entry} in {} as invalid. Correct that file.",
            file.display()
        )
    };
    skipped.into_iter().map(warning).collect()
}

/// The file only adds detail to what Claude Code has reported, so one that cannot be read adds none.
fn read(file: &Path) -> Option<Value> {
    serde_json::from_str(crate::common::json::strip_byte_order_mark(
        &read_small_file(file).ok()?,
    ))
    .ok()
}
