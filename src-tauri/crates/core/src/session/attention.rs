//! Why a session needs the user, and how its latest turn ended.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use ts_rs::TS;

/// Why a session needs the user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Attention {
    /// The agent is asking for permission.
    Permission,
    /// The agent is asking a question.
    Question,
    /// A turn has finished, and the user has not seen the result.
    Finished,
    /// A turn or the process has failed, or Smoor could not store the session.
    Error,
    /// The account has reached its usage limit.
    Limit,
    /// The session has neared or passed its budget, or a budget has stopped its turn.
    Budget,
    /// A stored message waits for the user to confirm or withdraw it.
    Confirmation,
}

/// How urgently a session needs the user. The most urgent kind sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum AttentionKind {
    /// The session cannot go on without the user's decision.
    Blocked,
    /// A failure, a limit, a budget or an interruption has stopped the work, or is about to.
    Stopped,
    /// The session has a result to read.
    Finished,
}

impl Attention {
    pub fn kind(self) -> AttentionKind {
        match self {
            Self::Permission | Self::Question | Self::Confirmation => AttentionKind::Blocked,
            Self::Error | Self::Limit | Self::Budget => AttentionKind::Stopped,
            Self::Finished => AttentionKind::Finished,
        }
    }
}

/// How a hosted session's latest turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum TurnOutcome {
    Finished,
    /// The user interrupted the turn.
    Interrupted,
    Failed,
    /// A hook kept the message from the model, or ended the turn.
    Blocked,
    /// The account has reached its usage limit.
    Limit,
    /// A budget stopped the turn.
    Budget,
}

impl TurnOutcome {
    /// Whether the turn ended early against the user's wish.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Finished | Self::Interrupted)
    }
}

/// The result of a turn, or an error, that the user has not seen yet.
#[derive(Debug, Clone, PartialEq)]
pub struct UnseenResult {
    pub kind: Attention,
    /// What went wrong. A turn that has simply finished has no message.
    pub message: Option<String>,
    pub at: Timestamp,
}

impl UnseenResult {
    pub fn new(kind: Attention, message: Option<String>, at: Timestamp) -> Self {
        Self { kind, message, at }
    }

    /// Creates the unseen result of a turn that has finished normally.
    pub fn finished(at: Timestamp) -> Self {
        Self::new(Attention::Finished, None, at)
    }

    pub fn error(message: impl Into<String>, at: Timestamp) -> Self {
        Self::new(Attention::Error, Some(message.into()), at)
    }
}
