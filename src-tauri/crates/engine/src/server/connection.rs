//! Reads requests from one client and writes replies to it. Timeouts keep an idle or frozen client
//! from holding one of the server's client slots forever.

use std::io::{self, ErrorKind};
use std::marker::PhantomData;
use std::time::Duration;

use serde::Serialize;
use smoor_api::{ApiError, Failure, Outcome, Request, StreamRequest};
use smoor_system::socket::{Reader, Writer, has_gone};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::time::{sleep, timeout};

use super::parsing::{self, MAX_REQUEST_BYTES};

/// How long the server waits for a client before it closes the connection.
#[derive(Clone, Copy)]
pub(super) struct Timeouts {
    /// How long a client can stay connected with no request or stream open.
    idle: Duration,
    /// How long a client can go without reading any of the reply that is being written.
    write: Duration,
}

impl Timeouts {
    pub(super) const DEFAULT: Self = Self {
        idle: Duration::from_mins(5),
        write: Duration::from_secs(30),
    };
}

/// Wraps the two halves of a client's connection.
pub(super) fn split(
    (input, output): (Reader, Writer),
    timeouts: Timeouts,
) -> (RequestReader, ReplyWriter) {
    let requests = RequestReader {
        input: BufReader::new(input),
        has_overflowed: false,
        idle_timeout: timeouts.idle,
    };
    let replies = ReplyWriter {
        output,
        write_timeout: timeouts.write,
    };
    (requests, replies)
}

/// The half of a connection that receives requests.
pub(crate) struct RequestReader {
    input: BufReader<Reader>,
    /// Whether the client has sent a line that exceeds the size limit. The start of its next
    /// request cannot be found then.
    has_overflowed: bool,
    idle_timeout: Duration,
}

impl RequestReader {
    /// Lets the client stay connected however long it sends nothing.
    pub(crate) fn allow_idling(&mut self) {
        self.idle_timeout = Duration::MAX;
    }

    /// Waits for the next request, or for the reason why its line is invalid. Returns `None` if the
    /// client has closed the connection, has been idle for too long, or has sent an overlong line.
    pub(crate) async fn next(&mut self) -> Option<Result<Request, ApiError>> {
        if self.has_overflowed {
            return None;
        }
        let mut line = Vec::new();
        let mut input = (&mut self.input).take(MAX_REQUEST_BYTES as u64 + 1);
        let read = timeout(self.idle_timeout, input.read_until(b'\n', &mut line)).await;
        if !matches!(read, Ok(Ok(1..))) {
            return None;
        }
        self.has_overflowed = line.len() > MAX_REQUEST_BYTES;
        let invalid = |cause| Failure::Usage(format!("The request is not valid: {cause}.")).into();
        Some(parsing::parse(line).await.map_err(invalid))
    }

    /// Discards all input until the client closes its side of the connection.
    pub(super) async fn closed(mut self) {
        // A read error also means that the client has gone.
        tokio::io::copy(&mut self.input, &mut tokio::io::sink())
            .await
            .ok();
    }
}

/// The half of a connection that sends replies.
pub(crate) struct ReplyWriter {
    output: Writer,
    write_timeout: Duration,
}

impl ReplyWriter {
    /// Writes one line. The timeout applies to each write, so a slow client is served for as long
    /// as it keeps reading.
    pub(super) async fn send(
        &mut self,
        outcome: Result<impl Serialize, ApiError>,
    ) -> io::Result<()> {
        let line = serde_json::to_string(&Outcome::from(outcome))? + "\n";
        let mut unwritten = line.as_bytes();
        while !unwritten.is_empty() {
            let written = timeout(self.write_timeout, self.output.write(unwritten))
                .await
                .map_err(|_| ErrorKind::TimedOut)??;
            unwritten = &unwritten[written..];
        }
        Ok(())
    }

    pub(super) async fn fail(&mut self, error: ApiError) -> io::Result<()> {
        self.send(Err::<(), _>(error)).await
    }

    /// Returns once the client has disconnected, which is checked at intervals. A client that has
    /// closed only its sending side is still waiting for its reply, and does not count.
    pub(super) async fn disconnected(&mut self) {
        while !has_gone(&mut self.output) {
            sleep(self.write_timeout).await;
        }
    }
}

/// Sends the items of the stream that the request `R` opened. It accepts only the item type that
/// the request table declares for `R`.
pub(crate) struct StreamWriter<R> {
    replies: ReplyWriter,
    request: PhantomData<fn(R)>,
}

impl<R> From<ReplyWriter> for StreamWriter<R> {
    fn from(replies: ReplyWriter) -> Self {
        Self {
            replies,
            request: PhantomData,
        }
    }
}

impl<R: StreamRequest> StreamWriter<R> {
    pub(crate) async fn send(&mut self, item: &R::Item) -> io::Result<()> {
        self.replies.send(Ok(item)).await
    }

    /// Lets the client stay connected however long it reads nothing.
    pub(crate) fn allow_stalling(&mut self) {
        self.replies.write_timeout = Duration::MAX;
    }

    /// Ends the stream with an error.
    pub(crate) async fn fail(mut self, error: ApiError) -> io::Result<()> {
        self.replies.fail(error).await
    }
}

#[cfg(test)]
#[cfg(unix)]
#[allow(clippy::disallowed_types, reason = "these tests run only on Unix")]
mod tests {
    use futures_util::FutureExt;
    use smoor_system::socket::Listener;
    use tokio::net::UnixStream;

    use super::*;

    /// Returns a client's socket, and the server's two halves of its connection.
    async fn connect() -> (UnixStream, RequestReader, ReplyWriter) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("smoor.sock");
        let mut listener = Listener::bind(&path).unwrap();
        let client = UnixStream::connect(&path).await.unwrap();
        let timeouts = Timeouts {
            idle: Duration::from_millis(20),
            write: Duration::from_millis(20),
        };
        let (requests, replies) = split(listener.accept().await.unwrap(), timeouts);
        (client, requests, replies)
    }

    #[tokio::test]
    async fn a_client_that_sends_nothing_times_out() {
        let (_client, mut requests, _replies) = connect().await;
        assert_eq!(requests.next().await, None);
    }

    #[tokio::test]
    async fn a_client_that_reads_nothing_times_out() {
        let (_client, _requests, mut replies) = connect().await;
        let error = replies.send(Ok("x".repeat(10 << 20))).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TimedOut);
    }

    #[tokio::test]
    async fn a_client_that_closed_only_its_sending_side_is_still_connected() {
        let (mut client, _requests, mut replies) = connect().await;
        client.shutdown().await.unwrap();
        replies.send(Ok(())).await.unwrap();
        assert!(replies.disconnected().now_or_never().is_none());
        drop(client);
        replies.disconnected().await;
    }
}
