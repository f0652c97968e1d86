//! The types of the values in `config.toml`.
//!
//! Each type validates itself as it is deserialized. Its error message says what was expected, and
//! is shown both for a mistake in the file and for a rejected edit in the window.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use jiff::civil::Date;
use serde::{Deserialize, Deserializer, de};
use smoor_core::Rate;
use smoor_core::amount::parse_dollars;
use smoor_core::budget::Budget;
use toml::Value;

const MIN_INTERVAL: Duration = Duration::from_millis(100);
const MAX_USD_PER_MILLION: f64 = 1e6;

/// The path of an agent's home. It must be absolute or begin with `~`, because Smoor can be
/// started from any folder.
#[derive(Deserialize)]
#[serde(try_from = "PathBuf")]
pub(super) struct HomePath(pub PathBuf);

impl TryFrom<PathBuf> for HomePath {
    type Error = &'static str;

    fn try_from(path: PathBuf) -> Result<Self, Self::Error> {
        if path.is_absolute() || path.starts_with("~") {
            Ok(Self(path))
        } else {
            Err("expected a full path that begins with / or ~/")
        }
    }
}

/// A price in US dollars per million tokens, written as a number or as a string such as `"$3"`.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct PricePerMillion(pub Rate);

impl TryFrom<Value> for PricePerMillion {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        const EXPECTED: &str =
            "expected a price in US dollars per million tokens, from 0 to 1000000";
        let usd = parse_dollars(&unquoted(&value)).map_err(|error| error.message(EXPECTED))?;
        if (0.0..=MAX_USD_PER_MILLION).contains(&usd) {
            Ok(Self(Rate::per_million(usd)))
        } else {
            Err(EXPECTED)
        }
    }
}

/// A size on disk. The unit is required, because a bare number is more likely meant as gigabytes
/// than as bytes.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct SizeLimit(pub ByteSize);

impl TryFrom<Value> for SizeLimit {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = value.as_str().unwrap_or_default().trim();
        let has_unit = text.ends_with(char::is_alphabetic);
        match text.parse() {
            Ok(size) if has_unit => Ok(Self(size)),
            _ => Err("expected a size with a unit, such as \"5 GB\""),
        }
    }
}

/// The maximum number of agent processes, which is at least 1.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct ProcessLimit(pub usize);

impl TryFrom<Value> for ProcessLimit {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match unquoted(&value).trim().parse() {
            Ok(limit @ 1..) => Ok(Self(limit)),
            _ => Err("expected a whole number of 1 or more"),
        }
    }
}

/// How long to wait before an automatic action. Zero in the file means never, and becomes `None`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Delay(pub Option<Duration>);

impl TryFrom<Value> for Delay {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match parse_duration(&value) {
            Some(Duration::ZERO) => Ok(Self(None)),
            Some(delay) => Ok(Self(Some(delay))),
            None => Err(
                "expected a duration with a unit, such as \"30m\" or \"3d\", or \"0\" for never",
            ),
        }
    }
}

/// The time between two runs of a repeated action, which is at least [`MIN_INTERVAL`].
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Interval(pub Duration);

impl TryFrom<Value> for Interval {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match parse_duration(&value) {
            Some(interval) if interval >= MIN_INTERVAL => Ok(Self(interval)),
            _ => Err("expected a duration of at least 100ms, such as \"30s\""),
        }
    }
}

/// The lifetime that Smoor asks an agent to give its prompt cache.
#[derive(Default, PartialEq, Deserialize)]
pub(super) enum CacheLifetime {
    #[default]
    #[serde(rename = "default")]
    AgentDefault,
    #[serde(rename = "1h")]
    OneHour,
}

/// A budget in US dollars, written as a number or as a string such as `"$20"` or `"off"`.
#[derive(Default, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct BudgetLimit(pub Budget);

impl TryFrom<Value> for BudgetLimit {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        unquoted(&value).parse().map(Self)
    }
}

/// Deserializes a date that is written with or without quotes.
pub(super) fn deserialize_date<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Date>, D::Error> {
    let text = Value::deserialize(deserializer)?.to_string();
    match text.trim_matches('"').parse() {
        Ok(date) => Ok(Some(date)),
        Err(_) => Err(de::Error::custom("expected a date such as 2026-03-01")),
    }
}

fn parse_duration(value: &Value) -> Option<Duration> {
    humantime::parse_duration(unquoted(value).trim()).ok()
}

/// Returns the contents of a string, or the TOML text of any other value.
fn unquoted(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
