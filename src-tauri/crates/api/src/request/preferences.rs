//! The requests that change a session's preferences.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Sets a session's title.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct RenameRequest {
    pub id: String,
    /// The new title. An empty title brings back the one that the agent chose.
    pub title: String,
}

/// Pins or unpins a session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct KeepRequest {
    pub id: String,
    /// Whether the session is to be pinned.
    pub kept: bool,
}

/// Sets a session's keep-warm mode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct WarmRequest {
    pub id: String,
    /// One of "off", "auto", "1h" to "48h", or "default" to follow the settings.
    pub mode: String,
}

/// Sends the next keep-warm ping at once, and replies when the ping has finished.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PingRequest {
    pub id: String,
}

/// Sets a session's budget.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct BudgetRequest {
    pub id: String,
    /// An amount in US dollars such as "2.50", or "off", or "default" to follow the settings.
    pub usd: String,
}

/// Lets a session that has a budget continue with the unpriced models that it has already used.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct AllowUnpricedRequest {
    pub id: String,
}
