//! Errors as clients see them. A *refusal* comes from one of Smoor's rules, such as "do not park a
//! session that cannot be restored". A *failure* is anything else that went wrong.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use smoor_core::fallback::known_items;
use smoor_core::{Refusal, RefusalCode, Remedy, SessionId};
use strum::EnumDiscriminants;
use ts_rs::TS;

use crate::EngineVersion;

/// One line of the engine's answer to a request: `{"ok": …}` or `{"error": …}`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Outcome<T> {
    Ok(T),
    Error(ApiError),
}

/// A refusal or a failure, in the form that is sent to clients.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS, thiserror::Error)]
#[error("{message}")]
#[ts(export)]
pub struct ApiError {
    /// The kind of error. Programs match on this, never on the message.
    pub code: ErrorCode,
    /// The cause and the next step, written for the user.
    pub message: String,
    /// The ways to get past the error. The window shows a button for each, and `smoorctl` a flag.
    #[serde(deserialize_with = "known_items")]
    pub remedies: Vec<Remedy>,
}

/// The stable name of an error, such as `"not_found"`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(untagged)]
pub enum ErrorCode {
    Refused(RefusalCode),
    Failed(FailureCode),
    /// An error code that only a newer engine knows.
    #[ts(skip)]
    Unknown(String),
}

/// An error that is not a refusal by one of Smoor's rules.
#[derive(Debug, Clone, PartialEq, thiserror::Error, EnumDiscriminants)]
#[strum_discriminants(
    name(FailureCode),
    derive(Serialize, Deserialize, TS),
    serde(rename_all = "snake_case"),
    doc = "Why a request failed."
)]
pub enum Failure {
    #[error(
        "No session has an id that begins with \"{prefix}\". Check the id in the session list."
    )]
    NotFound { prefix: String },
    #[error(
        "Several session ids begin with \"{prefix}\", including {first} and {second}. \
         Enter more of the id."
    )]
    Ambiguous {
        prefix: String,
        first: SessionId,
        second: SessionId,
    },
    /// The request itself is invalid.
    #[error("{0}")]
    Usage(String),
    #[error(
        "Smoor cannot use {}: {cause}. Fix the problem, or set the SMOOR_HOME environment \
         variable to another folder.",
        path.display()
    )]
    DataFolder { path: PathBuf, cause: String },
    /// The database or the search index could not be read or written.
    #[error("{0}")]
    Store(String),
    #[error("{} could not be saved: {cause}. Choose another location.", path.display())]
    NotSaved { path: PathBuf, cause: String },
    #[error(
        "The settings file {} could not be changed: {cause}. Fix the problem, or change the file \
         in a text editor.",
        path.display()
    )]
    SettingsNotSaved { path: PathBuf, cause: String },
    #[error(
        "No terminal could be opened: {cause}. Copy the command and run it yourself, or set the \
         TERMINAL environment variable to your terminal program."
    )]
    NoTerminal { cause: String },
    #[error("No editor could be opened: {cause}. Enter your editor's command in the settings.")]
    NoEditor { cause: String },
    #[error(
        "Smoor already has its maximum of {limit} client connections. Close a program that is \
         connected to Smoor, then try again."
    )]
    TooManyClients { limit: usize },
    #[error(
        "The connection to Smoor was lost ({cause}). Check that Smoor is running, and whether \
         your last action took effect."
    )]
    Disconnected { cause: String },
    #[error(
        "Smoor could not start its engine: {cause}. Look for the reason in Smoor's log, or install \
         Smoor again."
    )]
    EngineNotStarted { cause: String },
    /// The engine speaks another protocol than the client.
    #[error(
        "The Smoor that is running (version {}, protocol {}) is not compatible with this program \
         (version {}, protocol {}). {advice}",
        engine.version,
        engine.protocol,
        client.version,
        client.protocol
    )]
    IncompatibleVersion {
        engine: EngineVersion,
        client: EngineVersion,
        advice: &'static str,
    },
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        Self {
            code: ErrorCode::Refused(refusal.code()),
            message: refusal.to_string(),
            remedies: refusal.remedies(),
        }
    }
}

impl From<Failure> for ApiError {
    fn from(failure: Failure) -> Self {
        Self {
            code: ErrorCode::Failed(FailureCode::from(&failure)),
            message: failure.to_string(),
            remedies: Vec::new(),
        }
    }
}

impl<T> From<Result<T, ApiError>> for Outcome<T> {
    fn from(result: Result<T, ApiError>) -> Self {
        result.map_or_else(Self::Error, Self::Ok)
    }
}

impl<T> From<Outcome<T>> for Result<T, ApiError> {
    fn from(outcome: Outcome<T>) -> Self {
        match outcome {
            Outcome::Ok(value) => Ok(value),
            Outcome::Error(error) => Err(error),
        }
    }
}
