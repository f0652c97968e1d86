//! What the answer `always` grants. Claude Code's suggestions can be far wider than the call that it asks about.

use std::env;
use std::path::Path;

use serde_json::{Value, json};

use crate::claude::{modes, tools};
use crate::common::json::{array_or_empty, str_or_empty};

/// A change of permissions, with the sentence that tells the user of it. Nothing is granted without a sentence.
pub(super) struct Grant {
    pub update: Value,
    pub sentence: String,
}

/// The grants for Claude Code's suggestions, without those that would change nothing in `mode` and `folder`.
/// Each grant lasts for the session, although a suggestion can name a settings file.
pub(super) fn suggested(suggestions: &[Value], mode: Option<&str>, folder: &Path) -> Vec<Grant> {
    // For one command Claude Code suggests a rule and also accepting every edit. The rule is enough.
    let has_rules = suggestions
        .iter()
        .any(|suggestion| suggestion["type"] == "addRules");
    let mut grants = Vec::new();
    for suggestion in suggestions {
        match str_or_empty(&suggestion["type"]) {
            "addRules" if suggestion["behavior"] == "allow" => {
                grants.extend(array_or_empty(&suggestion["rules"]).iter().map(rule))
            }
            "addDirectories" => {
                let folders = array_or_empty(&suggestion["directories"])
                    .iter()
                    .filter_map(Value::as_str);
                grants.extend(
                    folders
                        .filter(|added| Path::new(added) != folder)
                        .map(working_folder),
                );
            }
            "setMode"
                if !has_rules
                    && suggestion["mode"] == modes::ACCEPT_EDITS
                    && mode != Some(modes::ACCEPT_EDITS) =>
            {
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
        sentence: "Switch to Accept edits: create, change and delete files in the working folders without asking"
            .to_owned(),
    }
}

fn working_folder(folder: &str) -> Grant {
    Grant {
        update: json!({"type": "addDirectories", "directories": [folder], "destination": "session"}),
        sentence: format!(
            "Make {} a working folder: read all of it, and change it whenever edits are accepted",
            folder_in_words(folder)
        ),
    }
}

fn rule(rule: &Value) -> Grant {
    let tool = str_or_empty(&rule["toolName"]);
    let sentence = match (tool, rule["ruleContent"].as_str()) {
        ("Bash" | "PowerShell", None) => "Run any command".to_owned(),
        ("Bash" | "PowerShell", Some(command)) => match command
            .strip_suffix(" *")
            .or(command.strip_suffix(":*"))
        {
            Some(prefix) => format!("Run any command that starts with `{prefix}`"),
            None if command.contains('*') => format!("Run any command that matches `{command}`"),
            None => format!("Run the command `{command}`"),
        },
        ("Read", Some(pattern)) => format!("Read {}", files_in_words(pattern)),
        ("Edit" | "Write", Some(pattern)) => format!("Change {}", files_in_words(pattern)),
        ("WebFetch", Some(scope)) if scope.starts_with("domain:") => {
            format!(
                "Fetch any page from {}",
                scope.trim_start_matches("domain:")
            )
        }
        (_, Some(scope)) => format!("Use {} for `{scope}`", tools::label(tool)),
        (_, None) => format!("Use {} with any input", tools::label(tool)),
    };
    Grant {
        update: json!({"type": "addRules", "rules": [rule], "behavior": "allow", "destination": "session"}),
        sentence,
    }
}

/// In a rule, an absolute path begins with two slashes.
fn files_in_words(pattern: &str) -> String {
    let pattern = if pattern.starts_with("//") {
        &pattern[1..]
    } else {
        pattern
    };
    match pattern.strip_suffix("/**") {
        Some(folder) => format!("every file in {}, at any depth", folder_in_words(folder)),
        None => format!("the files that match `{pattern}`"),
    }
}

fn folder_in_words(folder: &str) -> String {
    if matches!(folder, "" | "/") {
        "the whole file system".to_owned()
    } else if folder == "~" || env::home_dir().is_some_and(|home| home == Path::new(folder)) {
        format!("your whole home folder ({folder})")
    } else {
        folder.to_owned()
    }
}
