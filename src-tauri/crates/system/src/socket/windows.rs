//! The address of a named pipe.

use std::path::Path;
use std::{fs, io};

use interprocess::local_socket::tokio::prelude::*;
use uuid::Uuid;

use super::Connection;

/// The pid of the process at the other end of a connection.
pub(super) fn peer_pid(connection: &Connection) -> Option<u32> {
    connection.peer_creds().ok()?.pid()
}

/// The name of a pipe, to which by default no other user can write.
///
/// All users share one namespace of pipes. So that no other user can listen there first, the name
/// is random, and clients read it from a file in the user's own data folder.
pub(super) struct Address(String);

impl Address {
    pub(super) fn for_listener(_socket: &Path) -> io::Result<Self> {
        Ok(Self(format!(r"\\.\pipe\smoor-{}", Uuid::new_v4())))
    }

    pub(super) fn for_client(socket: &Path) -> io::Result<Self> {
        fs::read_to_string(socket).map(Self)
    }

    pub(super) fn as_path(&self) -> &Path {
        Path::new(&self.0)
    }

    /// Writes the pipe's name to the file in which clients look for it.
    pub(super) fn publish(&self, socket: &Path) -> io::Result<()> {
        fs::write(socket, &self.0)
    }
}
