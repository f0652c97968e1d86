//! A local socket that only the user can open.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub use tokio::net::unix::{OwnedReadHalf as Reader, OwnedWriteHalf as Writer};
use tokio::net::{UnixListener, UnixStream};

/// The client's end.
pub type Connection = UnixStream;

#[derive(Debug)]
pub struct Listener(UnixListener);

impl Listener {
    /// It replaces whatever is at `path`.
    pub fn bind(path: &Path) -> io::Result<Self> {
        fs::remove_file(path).or_else(|error| {
            if error.kind() == ErrorKind::NotFound {
                Ok(())
            } else {
                Err(error)
            }
        })?;
        let (address, _folder) = address(path)?;
        let listener = UnixListener::bind(address)?;
        fs::set_permissions(path, Permissions::from_mode(0o600))?;
        Ok(Self(listener))
    }

    pub async fn accept(&mut self) -> io::Result<(Reader, Writer)> {
        Ok(self.0.accept().await?.0.into_split())
    }
}

/// Fails with `NotFound` or `ConnectionRefused` if nothing listens.
pub async fn connect(path: &Path) -> io::Result<Connection> {
    let (address, _folder) = address(path)?;
    UnixStream::connect(address).await
}

/// A client may close its own side and still wait for a reply, so only a write tells that it has gone.
pub fn has_gone(client: &Writer) -> bool {
    client
        .try_write(&[])
        .is_err_and(|error| error.kind() != ErrorKind::WouldBlock)
}

/// An address holds only about 100 bytes. Linux can name a longer one through its open folder.
fn address(path: &Path) -> io::Result<(PathBuf, File)> {
    let (folder, name) = path
        .parent()
        .zip(path.file_name())
        .ok_or(ErrorKind::InvalidInput)?;
    let folder = File::open(folder)?;
    let short = Path::new("/proc/self/fd")
        .join(folder.as_raw_fd().to_string())
        .join(name);
    Ok((
        if cfg!(target_os = "linux") {
            short
        } else {
            path.to_owned()
        },
        folder,
    ))
}
