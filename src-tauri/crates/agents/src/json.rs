//! JSON as JavaScript reads and writes it, which is looser than `serde_json`.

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

/// A string that is borrowed from its line unless it has escapes, also inside an `Option`.
#[derive(Deserialize)]
pub(crate) struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Reads a line that holds one object. If it has to be [mended](text) first, that goes in `spare`.
/// A `RawValue` in `T` is not looked into, and so is not mended.
pub(crate) fn object<'a, T: Deserialize<'a>>(line: &'a [u8], spare: &'a mut String) -> Option<T> {
    // Serde would also fill a struct from an array.
    line.trim_ascii_start().starts_with(b"{").then_some(())?;
    str::from_utf8(line)
        .ok()
        .and_then(|line| serde_json::from_str(line).ok())
        .or_else(|| {
            *spare = text(line).into_owned();
            serde_json::from_str(spare).ok()
        })
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Unlike indexing, it does not panic on what is no object.
pub(crate) fn take(object: &mut Value, field: &str) -> Value {
    object.get_mut(field).map(Value::take).unwrap_or_default()
}

/// A count of tokens. One that is missing or makes no sense is 0.
pub(crate) fn tokens(value: &Value) -> u32 {
    value
        .as_u64()
        .and_then(|count| count.try_into().ok())
        .unwrap_or(0)
}

/// Empty unless it is a string.
pub(crate) fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn string(value: &Value) -> String {
    words(value).to_owned()
}

/// A time that cannot be read counts as absent.
pub(crate) fn time<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Timestamp>, D::Error> {
    Ok(Option::<Text>::deserialize(input)?.and_then(|text| text.parse().ok()))
}

/// A whole number, also as `7.0` or `"7"`, which is how some tools rewrite one.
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

/// Of tokens. It may be absent or null.
pub(crate) fn count(number: Option<Integer>) -> u32 {
    number.unwrap_or_default().0.try_into().unwrap_or(u32::MAX)
}

/// A line as text that `serde_json` takes. Invalid UTF-8 becomes U+FFFD, and so does half of a
/// surrogate pair, which JavaScript writes whenever it cuts a string inside an emoji.
pub(crate) fn text(line: &[u8]) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|(\\u[dD][89a-fA-F][[:xdigit:]]{2})";
        Regex::new(pattern).expect("the pattern is tested")
    });
    // Checking is several times faster than mending.
    let text = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
    if !memmem::find_iter(line, br"\u").any(|at| matches!(line.get(at + 2), Some(b'd' | b'D'))) {
        return text;
    }
    let mend = |escape: &Captures| {
        if escape.get(1).is_some() {
            "\u{fffd}".to_owned()
        } else {
            escape[0].to_owned()
        }
    };
    Cow::Owned(ESCAPE.replace_all(&text, mend).into_owned())
}

/// For a field that other kinds of record use for another type: a mismatch counts as absent.
pub(crate) fn lenient<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    Ok(serde_json::from_str(<&RawValue>::deserialize(input)?.get()).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &[u8]) -> String {
        serde_json::from_str(&text(line)).unwrap()
    }

    #[test]
    fn only_lone_surrogates_are_replaced() {
        assert_eq!(
            parsed(br#""a\ud83d b\uDE00 \ud83d\ude00 \\ud83d""#),
            "a\u{fffd} b\u{fffd} 😀 \\ud83d"
        );
    }

    #[test]
    fn invalid_utf8_is_replaced() {
        assert_eq!(parsed(b"\"a\xffb\""), "a\u{fffd}b");
    }
}
