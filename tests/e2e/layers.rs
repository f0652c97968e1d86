//! Checks the architecture's rules about dependencies and about vendors' names.
//!
//! The rules about which APIs a crate may call are enforced by clippy, through the `clippy.toml`
//! files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use pretty_assertions::assert_eq;
use serde_json::Value;
use walkdir::WalkDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The workspace's crates, lowest layer first. A crate may depend only on those of lower layers.
const LAYERS: [&[&str]; 7] = [
    &["smoor-core", "smoor-system"],
    &["smoor-agents", "smoor-store", "smoor-api"],
    &["smoor-history"],
    &["smoor-engine"],
    &["smoor-cli"],
    &["smoor"],
    &["smoor-testkit"],
];

/// Prefixes of library names, each with the only product crates that may depend on such a library.
const RESTRICTED_LIBRARIES: [(&str, &[&str]); 6] = [
    ("tauri", &["smoor"]),
    ("rustix", &["smoor-system"]),
    ("procfs", &["smoor-system"]),
    ("sysinfo", &["smoor-system"]),
    ("interprocess", &["smoor-system"]),
    (
        "tokio",
        &[
            "smoor",
            "smoor-api",
            "smoor-cli",
            "smoor-engine",
            "smoor-history",
            "smoor-system",
        ],
    ),
];

/// Returns the dependencies of each crate in the workspace, other than those for its tests.
fn dependencies_by_crate() -> BTreeMap<String, BTreeSet<String>> {
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--format-version=1"])
        .current_dir(ROOT)
        .output()
        .unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let name = |item: &Value| item["name"].as_str().unwrap().to_owned();
    let mut crates = BTreeMap::new();
    for package in metadata["packages"].as_array().unwrap() {
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        let needed = dependencies.filter(|dependency| dependency["kind"] != "dev");
        crates.insert(name(package), needed.map(name).collect());
    }
    crates
}

/// Returns the lines of code under `folder` that name a vendor. Comments, and a file's unit tests,
/// are not searched.
fn lines_naming_a_vendor(folder: &str) -> Vec<String> {
    const VENDORS: [&str; 4] = ["claude", "codex", "anthropic", "openai"];
    const COMMENT_STARTS: [&str; 3] = ["//", "/*", "*"];

    let mut found = Vec::new();
    for entry in WalkDir::new(Path::new(ROOT).join(folder)) {
        let path = entry.unwrap().into_path();
        if !path.is_file() {
            continue;
        }
        let text = fs::read_to_string(&path).unwrap().to_lowercase();
        for line in text
            .lines()
            .take_while(|line| !line.starts_with("mod tests {"))
        {
            let code = line.trim_start();
            let is_comment = COMMENT_STARTS.iter().any(|start| code.starts_with(start));
            if !is_comment && VENDORS.iter().any(|vendor| code.contains(vendor)) {
                found.push(format!("{}: {code}", path.display()));
            }
        }
    }
    found
}

#[test]
fn crates_depend_only_on_lower_layers() {
    let layer_of = |name: &str| {
        LAYERS
            .iter()
            .position(|layer| layer.contains(&name))
            .expect(name)
    };
    let crates = dependencies_by_crate();
    assert_eq!(crates.len(), LAYERS.concat().len());
    for (name, dependencies) in &crates {
        for dependency in dependencies.iter().filter(|name| name.starts_with("smoor")) {
            assert!(
                layer_of(dependency) < layer_of(name),
                "{name} depends on {dependency}"
            );
        }
    }
}

#[test]
fn only_the_listed_crates_depend_on_tauri_tokio_or_a_systems_own_libraries() {
    let mut crates = dependencies_by_crate();
    crates.remove("smoor-testkit");
    for (library, allowed) in RESTRICTED_LIBRARIES {
        let users: Vec<&str> = crates
            .iter()
            .filter(|(_, dependencies)| dependencies.iter().any(|name| name.starts_with(library)))
            .map(|(name, _)| name.as_str())
            .collect();
        assert_eq!(users, allowed, "the crates that depend on {library}");
    }
}

#[test]
fn no_code_outside_agents_names_a_vendor() {
    let crates = ["core", "system", "store", "api", "history", "engine", "cli"];
    let folders = crates
        .map(|name| format!("src-tauri/crates/{name}/src"))
        .into_iter()
        .chain(["src-tauri/src", "ui/src"].map(String::from));
    let lines: Vec<String> = folders
        .flat_map(|folder| lines_naming_a_vendor(&folder))
        // The price table knows models by their makers' names, whichever agent used them.
        .filter(|line| !line.contains("core/src/prices/"))
        .collect();
    assert_eq!(lines, [""; 0]);
    assert!(!lines_naming_a_vendor("src-tauri/crates/agents/src").is_empty());
}
