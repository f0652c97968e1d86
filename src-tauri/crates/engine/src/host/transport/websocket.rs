//! The transport to an agent that is a WebSocket server.

use std::path::Path;

use super::Transport;

/// Connects to `socket` in the background, once the server listens on it.
pub(in crate::host) fn connect(_socket: &Path) -> Transport {
    Transport::spawn(async |_channels| {})
}
