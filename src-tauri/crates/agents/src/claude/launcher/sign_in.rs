//! Asks Claude Code how it is signed in. Smoor reads no credential itself.
//!
//! This matters because headless Claude Code bills an API key in preference to a subscription and,
//! unlike its terminal UI, does not ask first.

use std::io;
use std::process::Command;

use serde::Deserialize;
use serde_json::json;

use crate::claude::API_KEY_VARIABLE;
use crate::common::program;

/// The output of `claude auth status`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AuthStatus {
    pub logged_in: bool,
    pub auth_method: Option<String>,
}

/// Whether Claude Code would be signed in to a subscription if its environment had no API key.
pub(super) fn has_subscription(mut claude: Command) -> io::Result<bool> {
    // A gateway's bearer token is hidden too, because it is reported like a subscription's token.
    let settings = json!({"env": {API_KEY_VARIABLE: "", "ANTHROPIC_AUTH_TOKEN": ""}});
    let empty_folder = tempfile::tempdir()?;
    claude
        .current_dir(&empty_folder)
        .arg(format!("--settings={settings}"))
        .args(["auth", "status"]);
    let (_, output) = program::ask(&mut claude)?;
    let status: AuthStatus = serde_json::from_str(&output)?;
    let method = status.auth_method.as_deref();
    Ok(status.logged_in && matches!(method, Some("claude.ai" | "oauth_token")))
}
