//! The transport to an agent that is a WebSocket server on a Unix socket. Each text message is one
//! line.

use std::future::pending;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use smoor_agents::MAX_LINE_BYTES;
use smoor_system::socket::{self, Connection};
use tokio::time::sleep;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

use super::{Channels, Transport, TransportError};

/// How long to wait before trying again to reach a server that is still starting. Nothing reports
/// that a socket has begun to listen.
const RETRY_DELAY: Duration = Duration::from_millis(10);
/// The size of the buffer that each connection keeps for reading.
const READ_BUFFER_BYTES: usize = 16 << 10;

/// Connects to the socket at `path` in the background, once the server listens on it.
pub(in crate::host) fn connect(path: &Path) -> Transport {
    let path = path.to_owned();
    Transport::spawn(async move |channels| match open(&path).await {
        Ok(connection) => carry(connection, channels).await,
        Err(error) => {
            channels.incoming.send(Err(error.into())).await.ok();
        }
    })
}

async fn open(path: &Path) -> Result<WebSocketStream<Connection>, Error> {
    let is_starting = |error: &io::Error| {
        matches!(
            error.kind(),
            ErrorKind::NotFound | ErrorKind::ConnectionRefused
        )
    };
    let stream = loop {
        match socket::connect(path).await {
            Err(error) if is_starting(&error) => sleep(RETRY_DELAY).await,
            result => break result?,
        }
    };
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_frame_size(Some(MAX_LINE_BYTES))
        .max_message_size(Some(MAX_LINE_BYTES));
    let (connection, _) = client_async_with_config("ws://localhost/", stream, Some(config)).await?;
    Ok(connection)
}

/// Carries lines both ways until the server closes the connection. Reading and writing do not wait
/// for each other.
async fn carry(connection: WebSocketStream<Connection>, channels: Channels) {
    let Channels {
        mut outgoing,
        incoming,
    } = channels;
    let (mut writer, mut reader) = connection.split();
    let write = async {
        while let Some(line) = outgoing.recv().await {
            if writer.send(Message::text(line)).await.is_err() {
                break;
            }
        }
        // The reader reports the end of the connection, after the lines that are still to be read.
        pending().await
    };
    let read = async {
        while let Some(message) = reader.next().await {
            if let Message::Text(line) = message? {
                // A host that no longer receives is stopping the server, which must not block.
                incoming.send(Ok(line.into())).await.ok();
            }
        }
        Err::<(), _>(Error::ConnectionClosed)
    };
    let ended = tokio::select! {
        ended = read => ended,
        never = write => never,
    };
    if let Err(error) = ended {
        incoming.send(Err(error.into())).await.ok();
    }
}

impl From<Error> for TransportError {
    fn from(error: Error) -> Self {
        match error {
            Error::Capacity(_) => Self::LineTooLong,
            Error::Io(error) if error.kind() != ErrorKind::ConnectionReset => Self::Read(error),
            // This is how the connection to a server that has exited ends.
            _ => Self::InputClosed,
        }
    }
}
