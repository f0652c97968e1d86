//! One client's lines, with the limits that keep a careless client from holding its place for ever.

use std::io::{self, ErrorKind};
use std::time::Duration;

use futures_util::StreamExt;
use serde::Serialize;
use smoor_api::{ApiError, MAX_MESSAGE_BYTES, Outcome, Request};
use smoor_system::socket::{Reader, Writer, has_gone};
use tokio::io::AsyncWriteExt;
use tokio::time::{sleep, timeout};
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};

/// JSON can take six bytes for one of the message's.
const MAX_REQUEST_BYTES: usize = 7 * MAX_MESSAGE_BYTES;

#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// With no request or stream open.
    pub idle: Duration,
    /// With a reply of which the client takes nothing.
    pub frozen: Duration,
}

pub(super) struct Requests {
    lines: FramedRead<Reader, LinesCodec>,
    patience: Duration,
}

pub(super) struct Replies {
    output: Writer,
    patience: Duration,
}

impl Patience {
    pub(super) const USUAL: Self = Self { idle: Duration::from_mins(5), frozen: Duration::from_secs(30) };
}

pub(super) fn split((input, output): (Reader, Writer), patience: Patience) -> (Requests, Replies) {
    let lines = FramedRead::new(input, LinesCodec::new_with_max_length(MAX_REQUEST_BYTES));
    (Requests { lines, patience: patience.idle }, Replies { output, patience: patience.frozen })
}

impl Requests {
    /// `None` if the client has hung up, or has been idle for too long.
    pub(super) async fn next(&mut self) -> Option<Result<Request, String>> {
        let line = timeout(self.patience, self.lines.next()).await.ok()??.map_err(|error| match error {
            LinesCodecError::MaxLineLengthExceeded => {
                format!("it is too long. A message with its images can have {} MB", MAX_MESSAGE_BYTES >> 20)
            }
            LinesCodecError::Io(error) => error.to_string(),
        });
        Some(line.and_then(|line| serde_json::from_str(&line).map_err(|error| error.to_string())))
    }

    pub(super) async fn hung_up(&mut self) {
        while self.lines.next().await.is_some() {}
    }
}

impl Replies {
    pub(super) async fn send(&mut self, outcome: Result<impl Serialize, ApiError>) -> io::Result<()> {
        let line = serde_json::to_string(&Outcome::from(outcome))? + "\n";
        let mut rest = line.as_bytes();
        while !rest.is_empty() {
            rest =
                &rest[timeout(self.patience, self.output.write(rest)).await.map_err(|_| ErrorKind::TimedOut)??..];
        }
        Ok(())
    }

    pub(super) async fn fail(&mut self, error: ApiError) -> io::Result<()> {
        self.send(Err::<(), _>(error)).await
    }

    pub(super) async fn gone(&self) {
        while !has_gone(&self.output) {
            sleep(self.patience).await;
        }
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use tokio::net::UnixStream;

    use super::*;

    fn connection() -> (UnixStream, Requests, Replies) {
        let (client, own) = UnixStream::pair().unwrap();
        let (requests, replies) =
            split(own.into_split(), Patience { idle: Duration::from_millis(20), frozen: Duration::from_millis(20) });
        (client, requests, replies)
    }

    #[tokio::test]
    async fn a_client_that_asks_nothing_is_dropped() {
        let (_client, mut requests, _replies) = connection();
        assert_eq!(requests.next().await, None);
    }

    #[tokio::test]
    async fn a_client_that_reads_nothing_is_cut() {
        let (_client, _requests, mut replies) = connection();
        assert_eq!(replies.send(Ok("x".repeat(10 << 20))).await.unwrap_err().kind(), ErrorKind::TimedOut);
    }

    #[tokio::test]
    async fn a_client_that_has_closed_only_its_own_side_is_not_gone() {
        let (mut client, _requests, mut replies) = connection();
        client.shutdown().await.unwrap();
        replies.send(Ok(())).await.unwrap();
        assert!(futures_util::FutureExt::now_or_never(replies.gone()).is_none());
        drop(client);
        replies.gone().await;
    }
}
