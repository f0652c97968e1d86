//! The transport to a plugin inside an agent's terminal UI.

use std::io;
use std::path::Path;

use super::Transport;

/// Listens on `socket`, which the plugin polls.
pub(in crate::host) fn listen(_socket: &Path) -> io::Result<Transport> {
    Err(io::ErrorKind::Unsupported.into())
}
