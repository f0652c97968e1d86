//! The rules of `docs/architecture.md` that a compiler does not keep.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pretty_assertions::assert_eq;
use serde_json::Value;
use walkdir::WalkDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// A crate may depend only on those of the layers before its own.
const LAYERS: [&[&str]; 7] = [
    &["smoor-core", "smoor-system"],
    &["smoor-agents", "smoor-store", "smoor-api"],
    &["smoor-history"],
    &["smoor-engine"],
    &["smoor-cli"],
    &["smoor"],
    &["smoor-testkit"],
];

/// Each with what it needs beyond its tests.
fn crates() -> Vec<(String, BTreeSet<String>)> {
    let metadata = Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--format-version=1"])
        .current_dir(ROOT)
        .output();
    let metadata: Value = serde_json::from_slice(&metadata.unwrap().stdout).unwrap();
    let name = |it: &Value| it["name"].as_str().unwrap().to_owned();
    let needs = |it: &Value| {
        it["dependencies"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["kind"] != "dev")
            .map(name)
            .collect()
    };
    metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (name(it), needs(it)))
        .collect()
}

/// The lines of the product's code under `folder` that have any of `words`, in lower case.
fn lines_with(words: &[&str], folder: &str) -> Vec<String> {
    let files = WalkDir::new(Path::new(ROOT).join(folder))
        .into_iter()
        .map(|it| it.unwrap().into_path());
    let is_comment = |line: &str| {
        ["//", "/*", "*"]
            .iter()
            .any(|start| line.trim_start().starts_with(start))
    };
    let in_file = |path: PathBuf| {
        let text = fs::read_to_string(&path).unwrap().to_lowercase();
        let code = text
            .lines()
            .take_while(|line| !line.starts_with("mod tests {"))
            .filter(|line| !is_comment(line));
        let found = code.filter(|line| words.iter().any(|word| line.contains(word)));
        Vec::from_iter(found.map(|line| format!("{}: {line}", path.display())))
    };
    files
        .filter(|path| path.is_file())
        .flat_map(in_file)
        .collect()
}

fn crate_folders_but(exception: &str) -> Vec<String> {
    let names = [
        "core", "system", "agents", "store", "api", "history", "engine", "cli",
    ];
    names
        .iter()
        .filter(|name| **name != exception)
        .map(|name| format!("src-tauri/crates/{name}/src"))
        .collect()
}

#[test]
fn dependencies_point_one_way_and_only_the_shell_knows_tauri() {
    let layer = |name: &str| {
        LAYERS
            .iter()
            .position(|layer| layer.contains(&name))
            .expect(name)
    };
    let crates = crates();
    assert_eq!(crates.len(), LAYERS.concat().len());
    for (name, needs) in &crates {
        for need in needs.iter().filter(|need| need.starts_with("smoor")) {
            assert!(layer(need) < layer(name), "{name} depends on {need}");
        }
        assert_eq!(
            needs.iter().any(|need| need.starts_with("tauri")),
            name == "smoor",
            "{name}"
        );
    }
}

#[test]
fn the_rules_have_no_io_clock_or_runtime() {
    let words = [
        "std::fs",
        "std::io",
        "std::env",
        "std::process",
        "std::thread",
        "timestamp::now",
        "instant::now",
        "tokio",
    ];
    assert_eq!(lines_with(&words, "src-tauri/crates/core/src"), [""; 0]);
    assert!(!lines_with(&words, "src-tauri/crates/engine/src").is_empty());
}

#[test]
fn no_code_outside_agents_names_a_vendor() {
    let words = ["claude", "codex", "anthropic", "openai"];
    let folders = crate_folders_but("agents")
        .into_iter()
        .chain(["src-tauri/src", "ui/src"].map(Into::into));
    // The price table knows models by their makers' names, whichever agent used them.
    let lines = folders
        .flat_map(|folder| lines_with(&words, &folder))
        .filter(|line| !line.contains("core/src/prices/"));
    assert_eq!(Vec::from_iter(lines), [""; 0]);
    assert!(!lines_with(&words, "src-tauri/crates/agents/src").is_empty());
}

#[test]
fn no_crate_but_system_uses_the_interfaces_of_one_system() {
    let words = [
        "std::os::",
        "procfs",
        "rustix",
        "unixstream",
        "signal::unix",
    ];
    assert_eq!(
        Vec::from_iter(
            crate_folders_but("system")
                .iter()
                .flat_map(|folder| lines_with(&words, folder))
        ),
        [""; 0]
    );
    assert!(!lines_with(&words, "src-tauri/crates/system/src").is_empty());
}
