//! Describes the access beyond its sandbox that Codex asks for.

use serde_json::Value;

use crate::common::json::{array_or_empty, str_or_empty};

/// Returns one phrase for each part of a permission profile, such as "write to /srv".
pub(super) fn phrases(permissions: &Value) -> Vec<String> {
    let mut phrases = Vec::new();
    let parts = permissions.as_object().into_iter().flatten();
    for (kind, value) in parts.filter(|(_, value)| !value.is_null()) {
        match kind.as_str() {
            "network" if value["enabled"] == true => phrases.push("use the network".to_owned()),
            "network" => {}
            "fileSystem" => phrases.extend(file_phrases(value)),
            // An approval also grants kinds of access that only a newer Codex knows, so show them.
            _ => phrases.push(format!("have {kind} access: {value}")),
        }
    }
    phrases
}

/// Describes access to files. Duplicates are dropped, because Codex lists a plain path twice: among
/// the `entries`, and under `read` or `write`.
fn file_phrases(files: &Value) -> Vec<String> {
    let entries = array_or_empty(&files["entries"]).iter().map(|entry| {
        (
            str_or_empty(&entry["access"]),
            describe_path(&entry["path"]),
        )
    });
    let listed = |access: &'static str| {
        array_or_empty(&files[access])
            .iter()
            .map(move |path| (access, str_or_empty(path).to_owned()))
    };
    let mut phrases = Vec::new();
    for (access, path) in entries.chain(listed("read")).chain(listed("write")) {
        let phrase = match access {
            "read" => format!("read {path}"),
            "write" => format!("write to {path}"),
            "deny" => format!("have no access to {path}"),
            other => format!("have {other} access to {path}"),
        };
        if !phrases.contains(&phrase) {
            phrases.push(phrase);
        }
    }
    phrases
}

fn describe_path(path: &Value) -> String {
    let special = &path["value"];
    let base = match (str_or_empty(&path["type"]), str_or_empty(&special["kind"])) {
        ("path", _) => return str_or_empty(&path["path"]).to_owned(),
        ("glob_pattern", _) => {
            return format!("the files that match {}", str_or_empty(&path["pattern"]));
        }
        (_, "root") => "every file on this computer",
        (_, "minimal") => "the system files that programs need",
        (_, "project_roots") => "the project's folders",
        (_, "tmpdir") => "the temporary folder",
        (_, "slash_tmp") => "/tmp",
        (_, "unknown") => str_or_empty(&special["path"]),
        _ => return path.to_string(),
    };
    special["subpath"]
        .as_str()
        .map_or_else(|| base.to_owned(), |subpath| format!("{subpath} in {base}"))
}
