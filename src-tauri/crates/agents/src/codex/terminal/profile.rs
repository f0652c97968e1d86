//! Turns a configuration profile into settings for `codex app-server`, which has no `--profile`.

use std::fs;
use std::path::Path;

use serde_json::json;
use smoor_core::Refusal;
use toml::Table;

use crate::common::secrets::may_hold_secret;

/// Returns the top-level entries of the profile `name` as `key=value` settings. Fails if the profile
/// cannot be read or may hold a credential. The refusal never quotes the file.
pub(super) fn settings(home: &Path, name: &str) -> Result<Vec<String>, Refusal> {
    let path = home.join(format!("{name}.config.toml"));
    let refusal = |cause: &str| {
        Refusal::Unsupported(format!(
            "Smoor cannot apply Codex's profile {}, because {cause}.",
            path.display()
        ))
    };
    let text = fs::read_to_string(&path)
        .map_err(|error| refusal(&format!("it could not be read ({error})")))?;
    let profile: Table = toml::from_str(&text).map_err(|_| refusal("it is not valid TOML"))?;
    if may_hold_secret(&json!(profile)) {
        return Err(refusal(
            "it sets variables, headers, a token, or a server's arguments or URL. Move those to \
             config.toml",
        ));
    }
    let as_setting = |(key, value)| format!("{key}={value}");
    Ok(profile.into_iter().map(as_setting).collect())
}
