//! What the answer "Allow for this session" grants.
//!
//! Claude Code suggests the permissions to grant, and its suggestions can be far wider than the
//! call that it asks about. So Smoor grants only the suggestions that it can describe to the user,
//! and only for the session, even if a suggestion names a settings file.

use std::env;
use std::path::Path;

use serde_json::{Value, json};

use crate::claude::{modes, tools};
use crate::common::json::{array_or_empty, str_or_empty};

/// One additional permission that "Allow for this session" grants.
pub(super) struct Grant {
    /// The permission update in the form that Claude Code accepts.
    pub update: Value,
    /// A plain-text description of the permission, for the user.
    pub description: String,
}

/// Turns the permission changes that Claude Code suggests into what "Allow for this session" would
/// grant. A suggestion is left out if it would change nothing in the current permission `mode` and
/// working `folder`.
pub(super) fn from_suggestions(
    suggestions: &[Value],
    mode: Option<&str>,
    folder: &Path,
) -> Vec<Grant> {
    // Claude Code can suggest both a rule for a command and accepting every edit. The rule is
    // enough.
    let has_rules = suggestions
        .iter()
        .any(|suggestion| suggestion["type"] == "addRules");
    let needs_mode_change = !has_rules && mode != Some(modes::ACCEPT_EDITS);
    let mut grants = Vec::new();
    for suggestion in suggestions {
        match str_or_empty(&suggestion["type"]) {
            "addRules" if suggestion["behavior"] == "allow" => {
                grants.extend(array_or_empty(&suggestion["rules"]).iter().map(allow_rule));
            }
            "addDirectories" => {
                let added_folders = array_or_empty(&suggestion["directories"])
                    .iter()
                    .filter_map(Value::as_str)
                    .filter(|added| Path::new(added) != folder);
                grants.extend(added_folders.map(add_working_folder));
            }
            "setMode" if needs_mode_change && suggestion["mode"] == modes::ACCEPT_EDITS => {
                grants.push(accept_edits());
            }
            _ => {}
        }
    }
    grants
}

pub(super) fn accept_edits() -> Grant {
    Grant {
        update: json!({"type": "setMode", "mode": modes::ACCEPT_EDITS, "destination": "session"}),
        description: "Switch to Accept edits: create, change and delete files in the working \
                      folders without asking"
            .to_owned(),
    }
}

fn add_working_folder(folder: &str) -> Grant {
    Grant {
        update: json!({
            "type": "addDirectories",
            "directories": [folder],
            "destination": "session",
        }),
        description: format!(
            "Make {} a working folder: read any file in it, and change its files whenever edits \
             are accepted",
            describe_folder(folder)
        ),
    }
}

fn allow_rule(rule: &Value) -> Grant {
    Grant {
        update: json!({
            "type": "addRules",
            "rules": [rule],
            "behavior": "allow",
            "destination": "session",
        }),
        description: describe_rule(
            str_or_empty(&rule["toolName"]),
            rule["ruleContent"].as_str(),
        ),
    }
}

fn describe_rule(tool: &str, scope: Option<&str>) -> String {
    match (tool, scope) {
        ("Bash" | "PowerShell", None) => "Run any command".to_owned(),
        ("Bash" | "PowerShell", Some(pattern)) => format!("Run {}", describe_commands(pattern)),
        ("Read", Some(pattern)) => format!("Read {}", describe_files(pattern)),
        ("Edit" | "Write", Some(pattern)) => format!("Change {}", describe_files(pattern)),
        ("WebFetch", Some(scope)) if scope.starts_with("domain:") => {
            let domain = scope.trim_start_matches("domain:");
            format!("Fetch any page from {domain}")
        }
        (_, Some(scope)) => format!("Use {} for \"{scope}\"", tools::display_name(tool)),
        (_, None) => format!("Use {} with any input", tools::display_name(tool)),
    }
}

fn describe_commands(pattern: &str) -> String {
    match pattern.strip_suffix(" *").or(pattern.strip_suffix(":*")) {
        Some(prefix) => format!("any command that starts with \"{prefix}\""),
        None if pattern.contains('*') => format!("any command that matches \"{pattern}\""),
        None => format!("the command \"{pattern}\""),
    }
}

fn describe_files(pattern: &str) -> String {
    // In a rule, an absolute path begins with two slashes.
    let pattern = if pattern.starts_with("//") {
        &pattern[1..]
    } else {
        pattern
    };
    match pattern.strip_suffix("/**") {
        Some(folder) => format!("every file in {}, at any depth", describe_folder(folder)),
        None => format!("the files that match \"{pattern}\""),
    }
}

/// Describes a folder for a permission prompt. The home folder and the root folder are spelled out,
/// because access to them is far wider than their short paths suggest.
fn describe_folder(folder: &str) -> String {
    if matches!(folder, "" | "/") {
        "the whole file system".to_owned()
    } else if folder == "~" || env::home_dir().is_some_and(|home| home == Path::new(folder)) {
        format!("your whole home folder ({folder})")
    } else {
        folder.to_owned()
    }
}
