//! The address of a Unix domain socket.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Connection;

/// The pid of the process at the other end of a connection. `interprocess` cannot read it on macOS.
pub(super) fn peer_pid(connection: &Connection) -> Option<u32> {
    let Connection::UdSocket(stream) = connection;
    stream.inner().peer_cred().ok()?.pid()?.try_into().ok()
}

/// The name under which the system finds a socket.
///
/// An address holds only about 100 bytes, which a data folder's path can exceed. On Linux the
/// address therefore goes through an open descriptor of the folder, in `/proc/self/fd`.
pub(super) struct Address {
    path: PathBuf,
    _folder: File,
}

impl Address {
    pub(super) fn for_listener(socket: &Path) -> io::Result<Self> {
        Self::for_client(socket)
    }

    pub(super) fn for_client(socket: &Path) -> io::Result<Self> {
        let (Some(folder), Some(name)) = (socket.parent(), socket.file_name()) else {
            return Err(ErrorKind::InvalidInput.into());
        };
        let folder = File::open(folder)?;
        let path = if cfg!(target_os = "linux") {
            Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name)
        } else {
            socket.to_owned()
        };
        Ok(Self {
            path,
            _folder: folder,
        })
    }

    pub(super) fn as_path(&self) -> &Path {
        &self.path
    }

    /// Restricts the bound socket to the user. `interprocess` cannot set the mode on macOS.
    pub(super) fn publish(&self, socket: &Path) -> io::Result<()> {
        fs::set_permissions(socket, Permissions::from_mode(0o600))
    }
}
