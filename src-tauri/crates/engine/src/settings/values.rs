//! The values that settings take, each with what to say when one is wrong.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use jiff::civil::Date;
use serde::{Deserialize, Deserializer, de};
use smoor_core::Rate;
use smoor_core::budget::Budget;
use toml::Value;

/// Smoor runs from any folder, so a relative path would mean nothing.
#[derive(Deserialize)]
#[serde(try_from = "PathBuf")]
pub(super) struct Home(pub PathBuf);

#[derive(Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct PerMillion(pub Rate);

/// A bare number is more likely meant as gigabytes than as bytes, so it needs its unit.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Size(pub ByteSize);

#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Cap(pub usize);

/// Zero stands for never.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Wait(pub Option<Duration>);

#[derive(Deserialize)]
#[serde(try_from = "Wait")]
pub(super) struct Interval(pub Duration);

#[derive(Default, PartialEq, Deserialize)]
pub(super) enum Lifetime {
    /// Whichever the agent chooses.
    #[default]
    #[serde(rename = "default")]
    Usual,
    #[serde(rename = "1h")]
    Hour,
}

#[derive(Default, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Usd(pub Budget);

impl TryFrom<Value> for Usd {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        value
            .as_str()
            .map_or_else(|| value.to_string().parse(), str::parse)
            .map(Self)
    }
}

impl TryFrom<PathBuf> for Home {
    type Error = &'static str;

    fn try_from(path: PathBuf) -> Result<Self, Self::Error> {
        (path.is_absolute() || path.starts_with("~"))
            .then_some(Self(path))
            .ok_or("a home must begin with / or ~/")
    }
}

impl TryFrom<Value> for Cap {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let cap = value
            .as_integer()
            .and_then(|number| number.try_into().ok())
            .filter(|&cap| cap > 0);
        cap.map(Self)
            .ok_or("the cap is a whole number, 1 or more, without quotes")
    }
}

impl TryFrom<f64> for PerMillion {
    type Error = &'static str;

    fn try_from(usd: f64) -> Result<Self, Self::Error> {
        let rate = (0.0..=1e6)
            .contains(&usd)
            .then(|| Self(Rate::per_million(usd)));
        rate.ok_or("a price is in US dollars for a million tokens, from 0 to 1000000")
    }
}

impl TryFrom<Value> for Size {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = value
            .as_str()
            .map(str::trim)
            .filter(|text| text.ends_with(char::is_alphabetic));
        text.and_then(|text| text.parse().ok())
            .map(Self)
            .ok_or("a size has a unit and quotes, as in \"5 GB\"")
    }
}

impl TryFrom<Value> for Wait {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), |text| text.trim().to_owned());
        let wait = humantime::parse_duration(&text)
            .map(|wait| Self(Some(wait).filter(|wait| !wait.is_zero())));
        wait.map_err(
            |_| "a time has a unit and quotes, as in \"30m\" or \"3d\", or is \"0\" for never",
        )
    }
}

impl TryFrom<Wait> for Interval {
    type Error = &'static str;

    fn try_from(Wait(wait): Wait) -> Result<Self, Self::Error> {
        wait.filter(|wait| *wait >= Duration::from_millis(100))
            .map(Self)
            .ok_or("this must be 100ms or more")
    }
}

/// With or without quotes.
pub(super) fn day<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Date>, D::Error> {
    let text = Value::deserialize(input)?.to_string();
    text.trim_matches('"')
        .parse()
        .map(Some)
        .map_err(|_| de::Error::custom("a day is written as 2026-03-01"))
}
