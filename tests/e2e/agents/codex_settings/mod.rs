//! A hosted Codex follows the user's own settings, and shows what its terminal UI would show.

mod access_requests;
mod modes;
mod notices;
mod prompts;
mod trust;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use smoor_api::Session;
use smoor_core::notices::Notice;

use crate::rig::Rig;

fn config(rig: &Rig) -> String {
    fs::read_to_string(rig.home.path(".codex/config.toml")).unwrap()
}

/// Adds top-level keys and tables to Codex's settings.
fn configure(rig: &Rig, keys: &str, tables: &str) {
    rig.home.write(
        ".codex/config.toml",
        format!("{keys}\n{}\n{tables}\n", config(rig)),
    );
}

fn project_entry(folder: &Path, level: &str) -> String {
    format!("[projects.{}]\ntrust_level = \"{level}\"\n", json!(folder))
}

/// Returns the session's permission mode, its sandbox, and whether its permission checks are off.
fn in_force(session: &Session) -> (&str, &str, bool) {
    let permissions = session.permissions.as_ref().unwrap();
    (
        &permissions.mode,
        permissions.sandbox.as_deref().unwrap(),
        permissions.skips_checks,
    )
}

/// The settings that Codex recorded for the session's latest turn.
fn turn_context(rig: &Rig, id: &str) -> Value {
    let rollout = fs::read_to_string(rig.home.rollout(id)).unwrap();
    let mut records = rollout
        .lines()
        .rev()
        .filter_map(|line| line.parse::<Value>().ok());
    records
        .find(|record| record["type"] == "turn_context")
        .unwrap()["payload"]
        .take()
}

/// The session's notices, without Codex's warning that the scratch home has no bubblewrap.
fn notices_of(session: &Session) -> Vec<&Notice> {
    session
        .notices
        .iter()
        .filter(|notice| !notice.text.contains("bubblewrap"))
        .collect()
}

async fn wait_for_notice(rig: &Rig, id: &str, text: &str) -> Session {
    rig.wait_for_session(id, |session| {
        session
            .notices
            .iter()
            .any(|notice| notice.text.contains(text))
    })
    .await
}
