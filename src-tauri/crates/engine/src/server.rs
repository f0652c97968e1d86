//! The socket: one JSON request a line, and one line, or a stream of them, in reply.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::StreamExt;
use serde::Serialize;
use smoor_api::{ApiError, Failure, MAX_MESSAGE_BYTES, Outcome, Request, ShortPath};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::OwnedWriteHalf;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::broadcast::error::RecvError;
use tokio::time::{sleep, timeout};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::conversations::{self, Signal};
use crate::service::{Service, usage};

/// JSON can take six bytes for one of the message's.
const MAX_REQUEST_BYTES: usize = 7 * MAX_MESSAGE_BYTES;
/// How long a quit waits for clients to take their last replies.
const GOODBYE: Duration = Duration::from_secs(1);
const LATEST_ENTRIES: usize = 500;
const ACCEPT_RETRY: Duration = Duration::from_millis(200);

pub(crate) struct Server {
    socket: PathBuf,
    tasks: TaskTracker,
    closing: CancellationToken,
}

/// Only the holder of the lock may call this: it replaces whatever socket is there.
pub(crate) fn bind(socket: &Path) -> Result<UnixListener, Failure> {
    let bind = || {
        fs::remove_file(socket)
            .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
        let listener = UnixListener::bind(&ShortPath::to(socket)?)?;
        fs::set_permissions(socket, Permissions::from_mode(0o600))?;
        Ok(listener)
    };
    bind().map_err(|error: io::Error| Failure::DataFolder { path: socket.into(), cause: error.to_string() })
}

impl Server {
    pub(crate) fn spawn(listener: UnixListener, socket: PathBuf, service: Service) -> Self {
        let server = Self { socket, tasks: TaskTracker::new(), closing: CancellationToken::new() };
        let (tasks, closing) = (server.tasks.clone(), server.closing.clone());
        server.tasks.spawn(async move {
            while let Some(accepted) = closing.run_until_cancelled(listener.accept()).await {
                match accepted {
                    Ok((stream, _)) => drop(tasks.spawn(converse(stream, service.clone(), closing.clone()))),
                    Err(error) => {
                        tracing::warn!(%error, "a client could not be accepted");
                        sleep(ACCEPT_RETRY).await;
                    }
                }
            }
        });
        server
    }

    pub(crate) async fn close(self) {
        fs::remove_file(&self.socket).ok();
        self.closing.cancel();
        self.tasks.close();
        timeout(GOODBYE, self.tasks.wait()).await.ok();
    }
}

/// Ends with an error when the client has gone, which needs no handling.
async fn converse(stream: UnixStream, service: Service, closing: CancellationToken) -> io::Result<()> {
    let (input, output) = stream.into_split();
    let mut lines = FramedRead::new(input, LinesCodec::new_with_max_length(MAX_REQUEST_BYTES));
    let mut connection = Connection { output, service };
    while let Some(Some(line)) = closing.run_until_cancelled(lines.next()).await {
        let request = line.map_err(|error| error.to_string());
        let request = request.and_then(|line| serde_json::from_str(&line).map_err(|error| error.to_string()));
        let hung_up = async { while lines.next().await.is_some() {} };
        match request {
            Ok(Request::Watch) => return until(hung_up, connection.watch()).await,
            Ok(Request::Follow { id }) => return until(hung_up, connection.follow(&id)).await,
            Ok(request) => connection.reply(connection.service.call(request).await).await?,
            Err(cause) => connection.fail(usage(format!("This is not a request that Smoor knows: {cause}."))).await?,
        }
    }
    Ok(())
}

async fn until(hung_up: impl Future<Output = ()>, stream: impl Future<Output = io::Result<()>>) -> io::Result<()> {
    tokio::select! {
        ended = stream => ended,
        () = hung_up => Ok(()),
    }
}

struct Connection {
    output: OwnedWriteHalf,
    service: Service,
}

impl Connection {
    async fn watch(&mut self) -> io::Result<()> {
        while let Ok((snapshot, mut updates)) = self.service.inbox.visit(|it| it.feed.subscribe(&it.board)).await {
            self.reply(Ok(snapshot)).await?;
            loop {
                match updates.recv().await {
                    Ok(update) => self.reply(Ok(update)).await?,
                    Err(RecvError::Lagged(_)) => break,
                    Err(RecvError::Closed) => return Ok(()),
                }
            }
        }
        Ok(())
    }

    async fn follow(&mut self, id: &str) -> io::Result<()> {
        let service = self.service.clone();
        let subject = async { service.look(service.resolve(id).await?, |session| session.subject(None)).await };
        let subject = match subject.await {
            Ok(subject) => subject,
            Err(error) => return self.fail(error).await,
        };
        loop {
            // Subscribing comes before the read, so that nothing falls between the two.
            let id = subject.id.clone();
            let subscription = service.inbox.visit(move |actor| actor.conversations.subscribe(&id)).await;
            let Ok((tail, mut signals)) = subscription else { return Ok(()) };
            let excerpt = service.history.excerpt(&subject.agent, &subject.id, LATEST_ENTRIES).await;
            self.reply(Ok(conversations::snapshot(excerpt, tail))).await?;
            loop {
                match signals.recv().await {
                    Ok(Signal::Update(update)) => self.reply(Ok(update)).await?,
                    Ok(Signal::Reread) | Err(RecvError::Lagged(_)) => break,
                    Err(RecvError::Closed) => return Ok(()),
                }
            }
        }
    }

    async fn reply(&mut self, outcome: Result<impl Serialize, ApiError>) -> io::Result<()> {
        let line = serde_json::to_string(&Outcome::from(outcome))? + "\n";
        self.output.write_all(line.as_bytes()).await
    }

    async fn fail(&mut self, error: ApiError) -> io::Result<()> {
        self.reply(Err::<(), _>(error)).await
    }
}
