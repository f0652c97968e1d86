//! One client's lines, with the limits that keep a careless client from holding its place for ever.

use std::io::{self, ErrorKind};
use std::time::Duration;

use serde::Serialize;
use smoor_api::{ApiError, Outcome, Request};
use smoor_system::socket::{Reader, Writer, has_gone};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::time::{sleep, timeout};

use super::parsing::{self, MAX_REQUEST_BYTES};

#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// With no request or stream open.
    pub idle: Duration,
    /// With a reply of which the client takes nothing.
    pub frozen: Duration,
}

pub(super) struct Requests {
    input: BufReader<Reader>,
    /// A line was too long, so the start of the next request cannot be found.
    has_overflowed: bool,
    patience: Duration,
}

pub(super) struct Replies {
    output: Writer,
    patience: Duration,
}

impl Patience {
    pub(super) const USUAL: Self = Self {
        idle: Duration::from_mins(5),
        frozen: Duration::from_secs(30),
    };
}

pub(super) fn split((input, output): (Reader, Writer), patience: Patience) -> (Requests, Replies) {
    let requests = Requests {
        input: BufReader::new(input),
        has_overflowed: false,
        patience: patience.idle,
    };
    (
        requests,
        Replies {
            output,
            patience: patience.frozen,
        },
    )
}

impl Requests {
    /// `None` if the client has hung up, or has been idle for too long.
    pub(super) async fn next(&mut self) -> Option<Result<Request, String>> {
        if self.has_overflowed {
            return None;
        }
        let mut line = Vec::new();
        let mut input = (&mut self.input).take(MAX_REQUEST_BYTES as u64 + 1);
        if timeout(self.patience, input.read_until(b'\n', &mut line))
            .await
            .ok()?
            .ok()?
            == 0
        {
            return None;
        }
        self.has_overflowed = line.len() > MAX_REQUEST_BYTES;
        Some(parsing::parse(line).await)
    }

    pub(super) async fn hung_up(&mut self) {
        // A read fails only if the client has gone.
        tokio::io::copy(&mut self.input, &mut tokio::io::sink())
            .await
            .ok();
    }
}

impl Replies {
    pub(super) async fn send(
        &mut self,
        outcome: Result<impl Serialize, ApiError>,
    ) -> io::Result<()> {
        let line = serde_json::to_string(&Outcome::from(outcome))? + "\n";
        let mut rest = line.as_bytes();
        while !rest.is_empty() {
            rest = &rest[timeout(self.patience, self.output.write(rest))
                .await
                .map_err(|_| ErrorKind::TimedOut)??..];
        }
        Ok(())
    }

    pub(super) async fn fail(&mut self, error: ApiError) -> io::Result<()> {
        self.send(Err::<(), _>(error)).await
    }

    pub(super) async fn gone(&mut self) {
        while !has_gone(&mut self.output) {
            sleep(self.patience).await;
        }
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use smoor_system::socket::{self, Connection, Listener};

    use super::*;

    async fn connection() -> (Connection, Requests, Replies) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("smoor.sock");
        let mut listener = Listener::bind(&path).unwrap();
        let client = socket::connect(&path).await.unwrap();
        let (requests, replies) = split(
            listener.accept().await.unwrap(),
            Patience {
                idle: Duration::from_millis(20),
                frozen: Duration::from_millis(20),
            },
        );
        (client, requests, replies)
    }

    #[tokio::test]
    async fn a_client_that_asks_nothing_is_dropped() {
        let (_client, mut requests, _replies) = connection().await;
        assert_eq!(requests.next().await, None);
    }

    #[tokio::test]
    async fn a_client_that_reads_nothing_is_cut() {
        let (_client, _requests, mut replies) = connection().await;
        assert_eq!(
            replies
                .send(Ok("x".repeat(10 << 20)))
                .await
                .unwrap_err()
                .kind(),
            ErrorKind::TimedOut
        );
    }

    #[tokio::test]
    async fn a_client_is_gone_once_it_has_closed_its_connection() {
        let (client, _requests, mut replies) = connection().await;
        replies.send(Ok(())).await.unwrap();
        assert!(futures_util::FutureExt::now_or_never(replies.gone()).is_none());
        drop(client);
        replies.gone().await;
    }
}
