//! The environment variables that a client passes on to an agent.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::{env, fmt};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use smoor_system::current_process::os_string_from_bytes;
use ts_rs::TS;

/// Environment variables, as pairs of a name and a value. A name or value that is not UTF-8 is sent
/// as `{"base64": …}`. The values can be credentials, so Smoor never stores or logs them.
#[derive(Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct Environment(
    #[ts(type = "Array<[string | { base64: string }, string | { base64: string }]>")]
    Vec<(OsText, OsText)>,
);

impl Environment {
    /// Returns the variables of this process.
    pub fn current() -> Self {
        env::vars_os().collect()
    }

    pub fn into_variables(self) -> BTreeMap<OsString, OsString> {
        let pairs = self.0.into_iter();
        pairs.map(|(name, value)| (name.0, value.0)).collect()
    }
}

impl FromIterator<(OsString, OsString)> for Environment {
    fn from_iter<I: IntoIterator<Item = (OsString, OsString)>>(variables: I) -> Self {
        let pair = |(name, value)| (OsText(name), OsText(value));
        Self(variables.into_iter().map(pair).collect())
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Environment({} variables)", self.0.len())
    }
}

/// The name or the value of an environment variable.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "EncodedText", try_from = "EncodedText")]
struct OsText(OsString);

/// The JSON form of an [`OsText`].
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum EncodedText {
    Utf8(String),
    Bytes { base64: String },
}

impl From<OsText> for EncodedText {
    fn from(OsText(text): OsText) -> Self {
        match text.into_string() {
            Ok(text) => Self::Utf8(text),
            Err(bytes) => Self::Bytes {
                base64: BASE64_STANDARD.encode(bytes.as_encoded_bytes()),
            },
        }
    }
}

impl TryFrom<EncodedText> for OsText {
    type Error = base64::DecodeError;

    fn try_from(encoded: EncodedText) -> Result<Self, Self::Error> {
        Ok(Self(match encoded {
            EncodedText::Utf8(text) => text.into(),
            EncodedText::Bytes { base64 } => os_string_from_bytes(BASE64_STANDARD.decode(base64)?),
        }))
    }
}
