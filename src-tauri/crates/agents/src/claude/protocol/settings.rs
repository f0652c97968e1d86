//! Finds errors in Claude Code's settings files, from its reply to a settings request.
//!
//! Headless Claude Code gives no warning when it ignores a whole file because of one invalid value,
//! or skips a rule that it cannot parse. It also reloads a file that changes, so a running process
//! can lose its deny rules.

use std::path::Path;

use serde_json::Value;
use smoor_core::conversation::clip;

use crate::common::ansi::strip_ansi;
use crate::common::elicitation::names_a_secret;
use crate::common::files::read_small_file;
use crate::common::json::{array_or_empty, str_or_empty, strip_byte_order_mark};

/// The length of the longest setting value or permission rule that a warning about a settings file
/// quotes in full.
const MAX_QUOTED_CHARACTERS: usize = 80;
/// The words that mark a setting as sensitive. Such a setting may hold a credential, or a command
/// or address that contains one, so messages never quote its value.
const SENSITIVE_WORDS: [&str; 9] = [
    "auth", "aws", "command", "env", "header", "helper", "hook", "mcp", "url",
];

/// The errors in the settings files, described for the user.
#[derive(Default)]
pub(super) struct SettingsProblems {
    /// The errors that make Claude Code ignore a whole file.
    pub ignored_files: Vec<String>,
    /// The errors that leave the rest of their file in effect.
    pub warnings: Vec<String>,
}

/// Finds the errors in the user's settings, by comparing what Claude Code has loaded with the files
/// in its `home` and in the session's `folder`.
pub(super) fn find_problems(reply: &Value, home: &Path, folder: &Path) -> SettingsProblems {
    let loaded_source = |name: &str| {
        let sources = array_or_empty(&reply["sources"]);
        sources.iter().find(|source| source["source"] == name)
    };
    let mut problems = SettingsProblems::default();
    for error in array_or_empty(&reply["errors"]) {
        let file = Path::new(str_or_empty(&error["file"]));
        let description = describe_error(error);
        if source_name(file, home).is_some_and(|name| loaded_source(name).is_none()) {
            problems.ignored_files.push(description);
        } else {
            let warning = format!("Claude Code found an error in its settings: {description}");
            problems.warnings.push(warning);
        }
    }
    let files = [
        ("userSettings", home.join("settings.json")),
        ("projectSettings", folder.join(".claude/settings.json")),
        ("localSettings", folder.join(".claude/settings.local.json")),
    ];
    for (name, file) in files {
        let Some(source) = loaded_source(name) else {
            continue;
        };
        for entry in skipped_entries(&file, &source["settings"]) {
            problems.warnings.push(format!(
                "Claude Code could not parse {entry} in {}, and is ignoring that part of the \
                 file. Correct the file.",
                file.display()
            ));
        }
    }
    problems
}

/// Claude Code's name for the layer of settings that a file belongs to.
fn source_name(file: &Path, home: &Path) -> Option<&'static str> {
    let is_home = |folder: &Path| folder.canonicalize().ok() == home.canonicalize().ok();
    if file.ends_with("settings.local.json") {
        Some("localSettings")
    } else if file.ends_with("settings.json") && file.parent().is_some_and(is_home) {
        Some("userSettings")
    } else if file.ends_with("settings.json") {
        Some("projectSettings")
    } else if file.to_string_lossy().contains("managed-settings") {
        Some("policySettings")
    } else {
        None
    }
}

/// Describes an error as "file: setting is value: message", leaving out any part that is unknown.
fn describe_error(error: &Value) -> String {
    let file = str_or_empty(&error["file"]);
    let setting = str_or_empty(&error["path"]);
    let message = strip_ansi(str_or_empty(&error["message"]));
    let setting_and_value = match quotable_value(Path::new(file), setting) {
        Some(value) => format!("{setting} is {value}"),
        None => setting.to_owned(),
    };
    let mut parts = vec![file, &setting_and_value, &message];
    parts.retain(|part| !part.is_empty());
    parts.join(": ")
}

/// The value of the setting with this dotted path in a file, unless it could contain a secret.
fn quotable_value(file: &Path, setting: &str) -> Option<String> {
    let lowercase = setting.to_lowercase();
    let is_sensitive = SENSITIVE_WORDS.iter().any(|word| lowercase.contains(word));
    if setting.is_empty() || is_sensitive || names_a_secret(setting) {
        return None;
    }
    let settings = read_settings(file)?;
    match settings.pointer(&format!("/{}", setting.replace('.', "/")))? {
        Value::Object(_) | Value::Array(_) => None,
        scalar => Some(quote(scalar)),
    }
}

/// Names the permission rules and hook events that a file has but Claude Code did not load from it.
fn skipped_entries(file: &Path, loaded: &Value) -> Vec<String> {
    let Some(written) = read_settings(file) else {
        return Vec::new();
    };
    let mut skipped = Vec::new();
    for kind in ["allow", "ask", "deny"] {
        let written_rules = array_or_empty(&written["permissions"][kind]);
        let loaded_rules = array_or_empty(&loaded["permissions"][kind]);
        // A loaded rule that the file lacks means that the two lists cannot be compared.
        let is_subset = loaded_rules.iter().all(|rule| written_rules.contains(rule));
        if is_subset && written_rules.len() > loaded_rules.len() {
            for rule in written_rules {
                if !loaded_rules.contains(rule) {
                    skipped.push(format!("the {kind} rule {}", quote(rule)));
                }
            }
        }
    }
    for (event, hooks) in written["hooks"].as_object().into_iter().flatten() {
        if !array_or_empty(hooks).is_empty() && loaded["hooks"][event].is_null() {
            skipped.push(format!("the hooks for \"{event}\""));
        }
    }
    skipped
}

fn quote(value: &Value) -> String {
    clip(&value.to_string(), MAX_QUOTED_CHARACTERS)
}

/// Parses a settings file. The file only adds detail to what Claude Code has reported, so an
/// unreadable file is not an error here.
fn read_settings(file: &Path) -> Option<Value> {
    let text = read_small_file(file).ok()?;
    serde_json::from_str(strip_byte_order_mark(&text)).ok()
}
