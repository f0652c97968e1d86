//! Recognises settings that can hold a credential. Smoor neither stores such settings nor puts them
//! on a command line.

use serde_json::Value;

/// The settings whose values can be credentials. An MCP server can take one in its arguments, or in
/// any part of its URL.
const PRIVATE_KEYS: [&str; 8] = [
    "apikeyhelper",
    "args",
    "env",
    "headers",
    "http_headers",
    "query_params",
    "set",
    "url",
];
const PRIVATE_SUFFIXES: [&str; 5] = ["api_key", "apikey", "password", "secret", "token"];

/// Whether a setting's value, or anything nested in it, can be a credential.
pub(crate) fn may_hold_secret(value: &Value) -> bool {
    match value {
        Value::Object(settings) => {
            (settings.iter()).any(|(key, value)| is_private_key(key) || may_hold_secret(value))
        }
        Value::Array(items) => items.iter().any(may_hold_secret),
        Value::String(text) => has_url_with_credentials(text),
        _ => false,
    }
}

/// Whether the setting with this name can hold a credential.
pub(crate) fn is_private_key(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    PRIVATE_KEYS.contains(&key.as_str())
        || PRIVATE_SUFFIXES.iter().any(|suffix| key.ends_with(suffix))
}

/// Whether the text has a URL with a user name or a query.
pub(crate) fn has_url_with_credentials(text: &str) -> bool {
    let words = text.split_whitespace();
    let mut urls = words.filter_map(|word| word.split_once("://"));
    urls.any(|(_, address)| address.contains(['@', '?']))
}
