//! The types with which a client shows a terminal session, and types into it.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use smoor_core::SessionId;
use ts_rs::TS;

/// The size of a terminal in character cells. The engine replaces a zero with the default, and
/// limits a size that is very small or very large.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct TerminalSize {
    pub rows: u16,
    pub columns: u16,
}

impl Default for TerminalSize {
    fn default() -> Self {
        Self {
            rows: 24,
            columns: 80,
        }
    }
}

/// What a client knows about its own terminal. The engine answers the agent's queries from these
/// facts, and the agent chooses its colours and its keyboard protocol by the answers.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize, TS)]
#[serde(default)]
#[ts(optional_fields = nullable)]
pub struct TerminalTraits {
    /// The default colour of text, as red, green and blue.
    pub foreground: Option<[u8; 3]>,
    /// The default background colour, as red, green and blue.
    pub background: Option<[u8; 3]>,
    /// The name and version of the terminal, such as "tmux 3.5a".
    pub name: Option<String>,
    /// Whether the terminal supports the kitty keyboard protocol.
    #[ts(optional = nullable)]
    pub kitty_keyboard: bool,
}

/// Bytes that travel to or from a terminal. They are base64 in JSON, and never appear in a log.
#[derive(Clone, PartialEq, Eq, TS)]
#[ts(type = "string")]
pub struct TerminalBytes(pub Vec<u8>);

/// An item of the `attach` stream.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TerminalUpdate {
    /// The first item of every stream.
    Attached {
        /// The id of this stream, for the `terminal_input` and `resize_terminal` requests.
        attachment: String,
    },
    /// Bytes to write to the client's terminal as they are. They contain no queries, and no escape
    /// sequence is split between two items.
    Output { data: TerminalBytes },
    /// The terminal now shows the session `id`, for example after the user cleared the
    /// conversation.
    Moved { id: SessionId },
    /// The last item of the stream.
    Ended {
        reason: EndReason,
        /// The agent's exit code as a shell would report it, if the agent exited by itself. It is 1
        /// if the agent could not be started.
        exit_code: Option<i32>,
        /// Whether the session is left to come back to. One that ends before its first turn is not.
        can_resume: bool,
        /// What happened, written for the user.
        message: String,
    },
    /// An update from a newer engine. Clients skip it.
    #[serde(other, skip_serializing)]
    #[ts(skip)]
    Unknown,
}

/// Why a session's terminal has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum EndReason {
    /// The agent exited by itself, and has left its own last words on the screen.
    Exited,
    /// The session was closed or removed.
    Closed,
    /// The session was switched to the chat interface.
    Chat,
    /// The session continues in another terminal.
    Replaced,
    /// Smoor has quit.
    Quit,
    /// A reason that only a newer engine knows.
    #[serde(other, skip_serializing)]
    #[ts(skip)]
    Unknown,
}

impl fmt::Debug for TerminalBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}

impl Serialize for TerminalBytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for TerminalBytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let encoded = String::deserialize(deserializer)?;
        let bytes = BASE64_STANDARD.decode(encoded).map_err(de::Error::custom)?;
        Ok(Self(bytes))
    }
}
