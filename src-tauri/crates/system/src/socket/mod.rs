//! The local socket between the engine and its clients, which only the user can open.
//!
//! The `interprocess` crate provides the transport: a Unix domain socket, or a named pipe on
//! Windows. On both, the socket is identified by a path in the user's data folder.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod address;

use std::io;
use std::path::Path;

use futures_util::FutureExt;
use interprocess::local_socket::tokio::prelude::*;
use interprocess::local_socket::{GenericFilePath, ListenerOptions};
use tokio::io::{AsyncWriteExt, ReadHalf, WriteHalf};

use self::address::Address;

/// One end of a connection.
pub type Connection = LocalSocketStream;
/// The half of an accepted connection from which the engine reads requests.
pub type Reader = ReadHalf<Connection>;
/// The half of an accepted connection to which the engine writes replies.
pub type Writer = WriteHalf<Connection>;

/// The engine's listening socket. Dropping the listener leaves its file in place.
#[derive(Debug)]
pub struct Listener(LocalSocketListener);

impl Listener {
    /// Listens at `path`, replacing any file that is there, such as the socket of a killed engine.
    pub fn bind(path: &Path) -> io::Result<Self> {
        let address = Address::for_listener(path)?;
        let listener = ListenerOptions::new()
            .name(address.as_path().to_fs_name::<GenericFilePath>()?)
            .try_overwrite(true)
            // The address is valid only while `address` lives, so it cannot be used to clean up.
            .reclaim_name(false)
            .create_tokio()?;
        address.publish(path)?;
        Ok(Self(listener))
    }

    /// Waits for the next client.
    pub async fn accept(&mut self) -> io::Result<(Reader, Writer)> {
        Ok(tokio::io::split(self.0.accept().await?))
    }

    /// Waits for the next client, and also returns the client's pid if the system reports it.
    pub async fn accept_with_pid(&mut self) -> io::Result<(Connection, Option<u32>)> {
        let connection = self.0.accept().await?;
        let pid = address::peer_pid(&connection);
        Ok((connection, pid))
    }
}

/// Connects to the listener at `path`. Fails with `NotFound` or `ConnectionRefused` if there is
/// none.
pub async fn connect(path: &Path) -> io::Result<Connection> {
    let address = Address::for_client(path)?;
    Connection::connect(address.as_path().to_fs_name::<GenericFilePath>()?).await
}

/// Whether the client has closed its connection completely.
///
/// The end of the client's input does not show that, because a client such as `nc -N` closes its
/// sending side and still waits for the reply. An empty write does show it. Named pipes have no
/// such probe, so on Windows a lost client is noticed only when its reply is written.
pub fn has_gone(client: &mut Writer) -> bool {
    cfg!(unix) && matches!(client.write(&[]).now_or_never(), Some(Err(_)))
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::fs;
    use std::io::ErrorKind;
    use std::net::Shutdown;
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::net::UnixStream;

    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn a_stale_socket_is_replaced_by_a_private_one_at_a_long_path() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("x".repeat(200));
        fs::create_dir(&folder).unwrap();
        let path = folder.join("smoor.sock");

        assert_eq!(
            connect(&path).await.unwrap_err().kind(),
            ErrorKind::NotFound
        );
        drop(Listener::bind(&path).unwrap());
        assert!(path.exists());

        let mut listener = Listener::bind(&path).unwrap();
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        connect(&path).await.unwrap().write_u8(7).await.unwrap();
        let (mut reader, _writer) = listener.accept().await.unwrap();
        assert_eq!(reader.read_u8().await.unwrap(), 7);
    }

    #[tokio::test]
    async fn a_client_that_closed_only_its_sending_side_has_not_gone() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("smoor.sock");
        let mut listener = Listener::bind(&path).unwrap();
        let client = UnixStream::connect(&path).unwrap();
        let (mut reader, mut writer) = listener.accept().await.unwrap();

        client.shutdown(Shutdown::Write).unwrap();
        assert_eq!(reader.read(&mut [0]).await.unwrap(), 0);
        writer.write_all(b"reply").await.unwrap();
        assert!(!has_gone(&mut writer));

        client.shutdown(Shutdown::Both).unwrap();
        assert!(has_gone(&mut writer));
    }
}
