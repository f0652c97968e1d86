use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use smoor_core::{Refusal, RefusalCode, Remedy, SessionId};
use strum::EnumDiscriminants;
use ts_rs::TS;

/// One line of a reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Outcome<T> {
    Ok(T),
    Error(ApiError),
}

/// A refusal or a failure, as a client sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS, thiserror::Error)]
#[error("{message}")]
#[ts(export)]
pub struct ApiError {
    pub code: ErrorCode,
    /// The cause and the next step, for a person.
    pub message: String,
    pub remedies: Vec<Remedy>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(untagged)]
pub enum ErrorCode {
    Refused(RefusalCode),
    Failed(FailureCode),
}

/// Something went wrong, as against a rule saying no.
#[derive(Debug, Clone, PartialEq, thiserror::Error, EnumDiscriminants)]
#[strum_discriminants(
    name(FailureCode),
    derive(Serialize, Deserialize, TS),
    serde(rename_all = "snake_case"),
    doc = "Why a request failed."
)]
pub enum Failure {
    #[error("No session has an id that begins with \"{prefix}\". `smoorctl ls` lists them.")]
    NotFound { prefix: String },
    #[error(
        "Several sessions begin with \"{prefix}\", among them {first} and {second}. Give more of the id."
    )]
    Ambiguous {
        prefix: String,
        first: SessionId,
        second: SessionId,
    },
    /// The request itself is wrong.
    #[error("{0}")]
    Usage(String),
    #[error("Smoor cannot use {}: {cause}. Fix that, or set SMOOR_HOME to another folder.", path.display())]
    DataFolder { path: PathBuf, cause: String },
    #[error("{0}")]
    Store(String),
    #[error("{} could not be saved: {cause}. Choose another place.", path.display())]
    NotSaved { path: PathBuf, cause: String },
    #[error("{} could not be changed: {cause}. Fix that, or edit it by hand.", path.display())]
    SettingsNotSaved { path: PathBuf, cause: String },
    #[error(
        "No terminal could be opened: {cause}. Copy the command instead, or name your terminal in $TERMINAL."
    )]
    NoTerminal { cause: String },
    #[error("Smoor has its limit of {limit} clients. End one that is not needed, then try again.")]
    TooManyClients { limit: usize },
    #[error(
        "The connection to Smoor was lost ({cause}). Check that it is running, and whether this was done."
    )]
    Disconnected { cause: String },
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
            code: ErrorCode::Failed((&failure).into()),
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
