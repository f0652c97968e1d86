//! Checks the metadata that Codex stores beside an item. Codex skips the whole line if a metadata
//! field has the wrong type, so bad metadata loses the item.

use serde_json::Value;
use serde_json::value::RawValue;

/// The known fields of a metadata object in a rollout, each with the function that checks its type.
type Shape = &'static [(&'static str, fn(&Value) -> bool)];

/// Checks an item's `internal_chat_message_metadata_passthrough` field.
pub(super) fn is_valid_passthrough(json: &RawValue) -> bool {
    has_valid_types(
        &parse(json),
        &[
            ("turn_id", Value::is_string),
            ("create_time", Value::is_number),
        ],
    )
}

/// Checks the `metadata` field of the record around an item.
pub(super) fn is_valid_record_metadata(json: &RawValue) -> bool {
    const ID: Shape = &[
        ("message_id", Value::is_string),
        ("turn_id", Value::is_string),
        ("role", Value::is_string),
    ];
    const SOURCE: Shape = &[
        ("id", |id| is_intact(id, ID)),
        ("revision", Value::is_string),
        ("complete", Value::is_boolean),
    ];
    const METADATA: Shape = &[
        ("history_sequence", Value::is_u64),
        ("sampled_through_sequence", Value::is_u64),
        ("user_input_order", Value::is_u64),
        ("client_authored", Value::is_boolean),
        ("retained_source", |source| is_intact(source, SOURCE)),
    ];
    has_valid_types(&parse(json), METADATA)
}

fn parse(json: &RawValue) -> Value {
    serde_json::from_str(json.get()).unwrap_or_default()
}

/// Whether the value is an object in which each known field that is present has the right type.
fn has_valid_types(value: &Value, shape: Shape) -> bool {
    value.is_object()
        && shape
            .iter()
            .all(|(name, has_type)| value[name].is_null() || has_type(&value[name]))
}

/// Whether an object has valid types and no corrupted field name. A later Codex may drop a field or
/// add one, but a missing field together with an unknown field means that a name was corrupted.
fn is_intact(value: &Value, shape: Shape) -> bool {
    let is_known = |name: &String| shape.iter().any(|(known, _)| known == name);
    let Some(fields) = value.as_object().filter(|_| has_valid_types(value, shape)) else {
        return false;
    };
    fields.keys().all(is_known) || shape.iter().all(|(name, _)| fields.contains_key(*name))
}
