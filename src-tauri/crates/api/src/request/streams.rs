//! The requests that are answered with a stream.

use serde::{Deserialize, Serialize};
use smoor_core::board::Paging;
use ts_rs::TS;

use crate::{Environment, TerminalSize, TerminalTraits};

/// Streams the board: a snapshot, then the changes.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct WatchRequest {
    /// Limits the closed sessions that are sent. Without this, every session is sent.
    pub paging: Option<Paging>,
}

/// Streams a conversation: its latest entries, then each new one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FollowRequest {
    pub id: String,
}

/// Streams a conversation in pages: the last page, then whatever is added.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ReadRequest {
    pub id: String,
}

/// Marks a session as being on screen, which suspends its idle timer. Streams the session's
/// background tasks: first all of them, then those that change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ViewRequest {
    pub id: String,
}

/// Streams a session's terminal: the current screen, then the agent's output.
///
/// The client may send `terminal_input` and `resize_terminal` requests on this stream's own
/// connection, which is the fastest way to send them. There they get no reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct AttachRequest {
    pub id: String,
    pub size: TerminalSize,
    #[serde(default)]
    #[ts(optional = nullable)]
    pub traits: TerminalTraits,
    /// The names and values of the environment variables for the agent, if it has to be started.
    /// They are never written to disk.
    pub environment: Option<Environment>,
    /// Whether to start the session's terminal UI if it is not running. A closed session is then
    /// restored, and a chat session is switched to the terminal. Otherwise the first key does that.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub wake: bool,
    /// Whether the client is the app's window, and not one of the user's own terminals. Quitting
    /// the app leaves the engine running while such a terminal is attached.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub in_window: bool,
}
