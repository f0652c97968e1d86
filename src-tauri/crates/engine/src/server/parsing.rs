//! Parses a request, using memory in proportion to the request's size.
//!
//! Serde buffers every value of a tagged enum in a tree before it reads the tag, at 32 bytes or
//! more for a value that may be one byte of JSON. Error messages and handlers also copy the fields
//! that they expect to be short. So the size and shape of a request are checked first, by passes
//! that allocate nothing.

use serde::Deserialize;
use serde_json::value::RawValue;
use smoor_api::{MAX_MESSAGE_BYTES, Request};
use smoor_core::conversation::clip;
use tokio::task::spawn_blocking;

/// The size limit of a request's line. A JSON escape can take six bytes for one byte of a message.
pub(super) const MAX_REQUEST_BYTES: usize = 7 * MAX_MESSAGE_BYTES;
/// The size limit of a request, not counting the text and the images of its message.
const MAX_OTHER_BYTES: usize = 1 << 20;
/// The most JSON values that a request may contain.
const MAX_VALUES: usize = 10_000;
/// The length at which a parse error is cut off, because serde quotes the offending value in it.
const MAX_ERROR_CHARACTERS: usize = 1_000;
/// The `type` of each request that carries a message, as raw JSON.
const MESSAGE_TYPES: [&str; 3] = [r#""new""#, r#""send""#, r#""save_draft""#];

/// The fields of a request that may be large, such as a message's text and images, borrowed from
/// the request's line of JSON.
#[derive(Deserialize)]
struct MessageFields<'a> {
    #[serde(borrow, rename = "type")]
    request_type: &'a RawValue,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    #[serde(borrow)]
    images: Option<&'a RawValue>,
}

/// Parses a client's request from one line of JSON, on a blocking thread if the line is large. An
/// error is a clause that says what is wrong with the request.
pub(super) async fn parse(line: Vec<u8>) -> Result<Request, String> {
    if line.len() <= MAX_OTHER_BYTES {
        return check_and_parse(&line);
    }
    spawn_blocking(move || check_and_parse(&line))
        .await
        .map_err(|error| error.to_string())?
}

fn check_and_parse(line: &[u8]) -> Result<Request, String> {
    if is_too_long(line) {
        return Err(format!(
            "it is too long. The limit is {} MB for a message with its images, and {} MB for the \
             rest of a request",
            MAX_MESSAGE_BYTES >> 20,
            MAX_OTHER_BYTES >> 20
        ));
    }
    if count_values(line) > MAX_VALUES {
        return Err(format!("it has more than {MAX_VALUES} values"));
    }
    serde_json::from_slice(line.trim_ascii_end())
        .map_err(|error| clip(&error.to_string(), MAX_ERROR_CHARACTERS))
}

fn is_too_long(line: &[u8]) -> bool {
    line.len() > MAX_REQUEST_BYTES
        || (line.len() > MAX_OTHER_BYTES && line.len() - message_bytes(line) > MAX_OTHER_BYTES)
}

/// Returns how many bytes of the line are the text and the images of a message. A value of the
/// wrong JSON type does not count, because serde would quote all of it in its error.
fn message_bytes(line: &[u8]) -> usize {
    if !line.trim_ascii_start().starts_with(b"{") {
        return 0;
    }
    let length = |value: Option<&RawValue>, opening: char| {
        value
            .map(RawValue::get)
            .filter(|json| json.starts_with(opening))
            .map_or(0, str::len)
    };
    match serde_json::from_slice::<MessageFields>(line) {
        Ok(fields) if MESSAGE_TYPES.contains(&fields.request_type.get()) => {
            length(fields.text, '"') + length(fields.images, '[')
        }
        _ => 0,
    }
}

/// Counts the items of all arrays and objects in a JSON text, without parsing the text. Each item
/// follows a comma or an opening bracket.
fn count_values(json: &[u8]) -> usize {
    let mut count = 0;
    let mut is_in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => {
                // The escaped byte may be a quote.
                bytes.next();
            }
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use smoor_api::{SendRequest, StatusRequest};

    use super::*;

    #[test]
    fn a_request_without_fields_ignores_unknown_fields() {
        let line = br#"{"type": "status", "later_field": 1}"#;
        assert_eq!(check_and_parse(line), Ok(StatusRequest {}.into()));
    }

    #[test]
    fn punctuation_inside_a_message_does_not_count_as_values() {
        let text = r#"[{"a": "\", "#.repeat(200_000);
        let line =
            json!({"type": "send", "id": "a", "text": text, "later_field": [1, 2]}).to_string();
        let expected = SendRequest {
            id: "a".into(),
            text,
            as_text: false,
            images: Vec::new(),
            wait: false,
        };
        // `assert_eq!` would print megabytes of text on a failure.
        assert!(check_and_parse(line.as_bytes()) == Ok(expected.into()));
    }

    #[test]
    fn a_short_request_with_too_many_values_is_rejected() {
        let line = json!({"type": "configure", "patch": {"a": vec![0; MAX_VALUES]}}).to_string();
        assert_eq!(
            check_and_parse(line.as_bytes()),
            Err("it has more than 10000 values".to_owned())
        );
    }
}
