//! The requests for working in a session's terminal.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{TerminalBytes, TerminalSize};

/// Sends what the user has typed to an attached terminal. A client waits for each reply before it
/// sends more, so that the keys stay in order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct TerminalInputRequest {
    /// The id that the `attach` stream began with.
    pub attachment: String,
    pub data: TerminalBytes,
}

/// Reports the new size of an attached client's terminal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ResizeTerminalRequest {
    /// The id that the `attach` stream began with.
    pub attachment: String,
    pub size: TerminalSize,
}
