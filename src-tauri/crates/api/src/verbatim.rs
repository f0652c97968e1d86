//! A reply that can be read as a Rust value and still be printed as the engine wrote it.

use std::ops::Deref;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};

use crate::client::disconnected;
use crate::{ApiError, RawJson};

/// A parsed reply together with its original JSON.
///
/// Parsing drops the fields and enum values that a newer engine has added. `Verbatim` dereferences
/// to the parsed value but serializes as the original, so `smoorctl --json` loses none of them.
#[derive(Debug)]
pub struct Verbatim<T> {
    value: T,
    json: RawJson,
}

impl<T: DeserializeOwned> Verbatim<T> {
    pub fn parse(json: RawJson) -> Result<Self, ApiError> {
        let value = serde_json::from_str(json.get()).map_err(disconnected)?;
        Ok(Self { value, json })
    }

    /// Returns the parsed value and discards the JSON.
    pub fn into_value(self) -> T {
        self.value
    }
}

impl<T> Deref for Verbatim<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Serialize for Verbatim<T> {
    /// Transcodes the JSON instead of copying its text, so that a pretty printer can indent it.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut json = serde_json::Deserializer::from_str(self.json.get());
        serde_transcode::transcode(&mut json, serializer)
    }
}
