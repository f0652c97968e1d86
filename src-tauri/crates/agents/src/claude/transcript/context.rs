//! How full the context window is, according to one line of a transcript.

use serde::Deserialize;
use serde_json::Value;
use smoor_core::conversation::ContextUse;

use super::SYNTHETIC_MODEL;
use crate::common::json;

/// The token counters of a model response whose sum is the size of the context in the next request.
const CONTEXT_COUNTERS: [&str; 4] = [
    "input_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "output_tokens",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ContextFields {
    is_sidechain: Option<bool>,
    message: Option<ResponseFields>,
    compact_metadata: Option<Value>,
}

#[derive(Deserialize)]
struct ResponseFields {
    model: String,
    usage: Value,
}

/// The tokens in the context after a model response or a compaction. Any other line gives `None`.
pub(super) fn context_use(line: &[u8]) -> Option<ContextUse> {
    let record = json::parse_object::<ContextFields>(line, &mut String::new())?;
    if record.is_sidechain == Some(true) {
        return None;
    }
    let used = match record.message {
        Some(response) if response.model != SYNTHETIC_MODEL => CONTEXT_COUNTERS
            .iter()
            .filter_map(|name| response.usage[name].as_u64())
            .fold(0, u64::saturating_add),
        _ => record.compact_metadata?["postTokens"].as_u64()?,
    };
    Some(ContextUse { used, size: None })
}
