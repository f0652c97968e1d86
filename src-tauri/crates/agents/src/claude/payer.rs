//! Who pays. Headless Claude Code prefers an API key to a login, and unlike its terminal UI it does not ask.
//!
//! Smoor reads no credential. It only asks Claude Code where the credentials come from.

use std::io;
use std::process::Command;

use serde::Deserialize;
use serde_json::json;

use crate::common::program;

pub(super) const KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";

/// What `claude auth status` prints.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SignIn {
    pub logged_in: bool,
    pub auth_method: Option<String>,
}

/// Whether Claude Code would be signed in to a subscription if there were no key in its environment.
pub(super) fn has_subscription(mut claude: Command) -> io::Result<bool> {
    // A bearer token would be reported in the same words as a subscription's token.
    let settings = json!({"env": {KEY_VARIABLE: "", "ANTHROPIC_AUTH_TOKEN": ""}});
    let empty_folder = tempfile::tempdir()?;
    claude
        .current_dir(&empty_folder)
        .arg(format!("--settings={settings}"))
        .args(["auth", "status"]);
    let (_, answer) = program::ask(&mut claude)?;
    let SignIn {
        logged_in,
        auth_method,
    } = serde_json::from_str(&answer)?;
    Ok(logged_in && matches!(auth_method.as_deref(), Some("claude.ai" | "oauth_token")))
}
