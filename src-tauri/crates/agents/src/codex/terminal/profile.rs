//! Turns a configuration profile into settings for `codex app-server`, which has no `--profile`.

use std::fs;
use std::path::Path;

use smoor_core::Refusal;
use toml::{Table, Value};

/// The settings whose values can be credentials, which must not appear on a command line.
const PRIVATE_KEYS: [&str; 5] = ["env", "headers", "http_headers", "query_params", "set"];
const PRIVATE_SUFFIXES: [&str; 4] = ["api_key", "password", "secret", "token"];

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
    if has_private_value(&profile) {
        return Err(refusal(
            "it sets variables, headers or a token. Move those to config.toml",
        ));
    }
    let as_setting = |(key, value)| format!("{key}={value}");
    Ok(profile.into_iter().map(as_setting).collect())
}

fn has_private_value(table: &Table) -> bool {
    table.iter().any(|(key, value)| {
        PRIVATE_KEYS.contains(&key.as_str())
            || PRIVATE_SUFFIXES.iter().any(|suffix| key.ends_with(suffix))
            || matches!(value, Value::Table(inner) if has_private_value(inner))
    })
}
