//! Lenient JSON parsing. Transcripts are written by JavaScript and edited by other tools, so they
//! contain things that `serde_json` alone would reject.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem;
use regex_lite::{Captures, Regex};
use serde::de::Visitor;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use serde_json::value::RawValue;

/// A JSON string that is borrowed from its line unless it has escapes. A plain `Cow<str>` would
/// always be copied when it is inside an `Option`.
#[derive(Deserialize)]
pub(crate) struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A non-negative whole number, which may also be written as `7.0` or `"7"`, as some tools do.
#[derive(Clone, Copy, Default)]
pub(crate) struct Integer(pub u64);

impl<'de> Deserialize<'de> for Integer {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::default())
    }
}

impl Visitor<'_> for Integer {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a whole number")
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self, E> {
        Ok(Self(number))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self, E> {
        Ok(Self(number as u64))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        self.visit_f64(text.parse().map_err(E::custom)?)
    }
}

/// Parses a line that holds one JSON object.
///
/// If the line parses only after it is [sanitized](sanitize), the result borrows from `buffer`. A
/// `RawValue` inside `T` is not inspected, and so may still need sanitizing.
pub(crate) fn parse_object<'a, T: Deserialize<'a>>(
    line: &'a [u8],
    buffer: &'a mut String,
) -> Option<T> {
    // Serde would also fill a struct from an array.
    if !line.trim_ascii_start().starts_with(b"{") {
        return None;
    }
    if let Ok(text) = str::from_utf8(line)
        && let Ok(object) = serde_json::from_str(text)
    {
        return Some(object);
    }
    *buffer = sanitize(line).into_owned();
    serde_json::from_str(buffer).ok()
}

/// Converts a line into text that `serde_json` accepts. Invalid UTF-8 becomes U+FFFD. So does an
/// escaped half of a surrogate pair, which JavaScript writes when it cuts a string inside an emoji.
pub(crate) fn sanitize(line: &[u8]) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let backslash = r"\\\\";
        let surrogate_pair = r"\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}";
        let lone_surrogate = r"\\u[dD][89a-fA-F][[:xdigit:]]{2}";
        Regex::new(&format!("{backslash}|{surrogate_pair}|({lone_surrogate})"))
            .expect("the pattern is tested")
    });
    // Validating is several times faster than the lossy conversion, and the search than the regex.
    let text = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
    let may_have_surrogate =
        memmem::find_iter(line, br"\u").any(|at| matches!(line.get(at + 2), Some(b'd' | b'D')));
    if !may_have_surrogate {
        return text;
    }
    let replace_lone_surrogate = |escape: &Captures| match escape.get(1) {
        Some(_) => "\u{fffd}".to_owned(),
        None => escape[0].to_owned(),
    };
    Cow::Owned(
        ESCAPE
            .replace_all(&text, replace_lone_surrogate)
            .into_owned(),
    )
}

/// Removes the byte order mark that some editors put at the start of a file.
pub(crate) fn strip_byte_order_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

pub(crate) fn array_or_empty(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn str_or_empty(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn string_or_empty(value: &Value) -> String {
    str_or_empty(value).to_owned()
}

/// Moves a field's value out of an object. Unlike mutable indexing, this does not panic if `object`
/// is some other kind of value.
pub(crate) fn take(object: &mut Value, field: &str) -> Value {
    object.get_mut(field).map(Value::take).unwrap_or_default()
}

/// Reads a number of tokens. A value that is missing or out of range counts as 0.
pub(crate) fn token_count(value: &Value) -> u32 {
    let count = value.as_u64().unwrap_or(0);
    count.try_into().unwrap_or(0)
}

/// Converts an optional count. A missing count is 0, and one that is too large is `u32::MAX`.
pub(crate) fn saturating_count(number: Option<Integer>) -> u32 {
    number.unwrap_or_default().0.try_into().unwrap_or(u32::MAX)
}

/// Deserializes a timestamp, and treats a string that is not a valid time as absent.
pub(crate) fn time<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Timestamp>, D::Error> {
    Ok(Option::<Text>::deserialize(input)?.and_then(|text| text.parse().ok()))
}

/// Deserializes a field, and treats a value of the wrong type as absent. This is needed where other
/// kinds of record use the same field name for another type.
pub(crate) fn lenient<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    Ok(serde_json::from_str(<&RawValue>::deserialize(input)?.get()).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_string(line: &[u8]) -> String {
        serde_json::from_str(&sanitize(line)).unwrap()
    }

    #[test]
    fn only_lone_surrogates_are_replaced() {
        assert_eq!(
            parse_string(br#""a\ud83d b\uDE00 \ud83d\ude00 \\ud83d""#),
            "a\u{fffd} b\u{fffd} 😀 \\ud83d"
        );
    }

    #[test]
    fn invalid_utf8_is_replaced() {
        assert_eq!(parse_string(b"\"a\xffb\""), "a\u{fffd}b");
    }
}
