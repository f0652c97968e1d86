//! What Codex notes beside an item. It skips the whole line if one of these has the wrong shape.

use serde_json::Value;
use serde_json::value::RawValue;

type Shape = &'static [(&'static str, fn(&Value) -> bool)];

pub(super) fn passthrough_is_sound(json: &RawValue) -> bool {
    fits(
        &parsed(json),
        &[
            ("turn_id", Value::is_string),
            ("create_time", Value::is_number),
        ],
    )
}

pub(super) fn metadata_is_sound(json: &RawValue) -> bool {
    const ID: Shape = &[
        ("message_id", Value::is_string),
        ("turn_id", Value::is_string),
        ("role", Value::is_string),
    ];
    const SOURCE: Shape = &[
        ("id", |id| has_all(id, ID)),
        ("revision", Value::is_string),
        ("complete", Value::is_boolean),
    ];
    const METADATA: Shape = &[
        ("history_sequence", Value::is_u64),
        ("sampled_through_sequence", Value::is_u64),
        ("user_input_order", Value::is_u64),
        ("client_authored", Value::is_boolean),
        ("retained_source", |source| has_all(source, SOURCE)),
    ];
    fits(&parsed(json), METADATA)
}

fn parsed(json: &RawValue) -> Value {
    serde_json::from_str(json.get()).unwrap_or_default()
}

/// Those of the fields that it has are of their kind.
fn fits(value: &Value, shape: Shape) -> bool {
    value.is_object()
        && shape
            .iter()
            .all(|(name, is_sound)| value[name].is_null() || is_sound(&value[name]))
}

/// A later version may drop a field or add one. One that is gone with another in its place was garbled.
fn has_all(value: &Value, shape: Shape) -> bool {
    let is_known = |name: &String| shape.iter().any(|(known, _)| known == name);
    let Some(fields) = value.as_object().filter(|_| fits(value, shape)) else {
        return false;
    };
    fields.keys().all(is_known) || shape.iter().all(|(name, _)| fields.contains_key(*name))
}
