//! Serves the API on the engine's socket.
//!
//! A client writes one JSON request per line and gets one line in reply. It can then send another
//! request, unless its request opened a stream: a stream takes over the connection until the client
//! closes it. No greeting is required. Limits on the number of clients, the size of a request and
//! the time that a client may stall keep any one client from exhausting the engine.

mod attendance;
mod connection;
mod parsing;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use smoor_api::{Failure, Request};
use smoor_system::socket::Listener;
use smoor_system::tasks::Supervisor;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use self::attendance::Attendance;
pub(crate) use self::connection::{RequestReader, StreamWriter};

use self::connection::{ReplyWriter, Timeouts};
use crate::handlers::Handlers;

/// The most connections at a time. Each attached terminal has one.
const MAX_CLIENTS: usize = 128;
/// How long a quitting engine waits for clients to read their last replies.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(200);

/// The running socket server.
pub(crate) struct Server {
    socket: PathBuf,
    tasks: TaskTracker,
    shutdown: CancellationToken,
}

/// Creates the socket, replacing any that exists. Only the holder of the data folder's lock may
/// call this.
pub(crate) fn bind(socket: &Path) -> Result<Listener, Failure> {
    Listener::bind(socket).map_err(|error| Failure::DataFolder {
        path: socket.into(),
        cause: error.to_string(),
    })
}

impl Server {
    /// Starts accepting clients in the background. Only an on-demand engine has an `attendance`.
    pub(crate) fn spawn(
        listener: Listener,
        socket: PathBuf,
        handlers: Arc<Handlers>,
        attendance: Option<Arc<Attendance>>,
    ) -> Self {
        let tasks = TaskTracker::new();
        let shutdown = CancellationToken::new();
        let mut acceptor = Acceptor {
            listener,
            handlers,
            attendance,
            client_slots: Arc::new(Semaphore::new(MAX_CLIENTS)),
            tasks: tasks.clone(),
            shutdown: shutdown.clone(),
        };
        tasks.spawn(async move {
            let mut supervisor = Supervisor::new("socket");
            while supervisor.should_restart_after(acceptor.run()).await {}
        });
        Self {
            socket,
            tasks,
            shutdown,
        }
    }

    /// Removes the socket, and briefly waits for the replies that are still being written.
    pub(crate) async fn close(self) {
        fs::remove_file(&self.socket).ok();
        self.shutdown.cancel();
        self.tasks.close();
        timeout(SHUTDOWN_TIMEOUT, self.tasks.wait()).await.ok();
    }
}

/// Accepts clients, and starts a task for each.
struct Acceptor {
    listener: Listener,
    handlers: Arc<Handlers>,
    attendance: Option<Arc<Attendance>>,
    client_slots: Arc<Semaphore>,
    tasks: TaskTracker,
    shutdown: CancellationToken,
}

impl Acceptor {
    async fn run(&mut self) {
        while let Some(accepted) = self
            .shutdown
            .run_until_cancelled(self.listener.accept())
            .await
        {
            match accepted {
                Ok(halves) => {
                    let (requests, replies) = connection::split(halves, Timeouts::DEFAULT);
                    self.spawn_client(requests, replies);
                }
                Err(error) => {
                    tracing::warn!(%error, "could not accept a client");
                    sleep(ACCEPT_RETRY_DELAY).await;
                }
            }
        }
    }

    /// Starts the task that serves one client. The task's result is ignored, because an error there
    /// only means that the client has gone.
    fn spawn_client(&self, requests: RequestReader, mut replies: ReplyWriter) {
        let slot = self.client_slots.clone().try_acquire_owned();
        let handlers = self.handlers.clone();
        let shutdown = self.shutdown.clone();
        let visit = self.attendance.as_ref().map(Attendance::begin_visit);
        self.tasks.spawn(async move {
            let _visit = visit;
            let Ok(_slot) = slot else {
                let failure = Failure::TooManyClients { limit: MAX_CLIENTS };
                return replies.fail(failure.into()).await;
            };
            serve_connection(requests, replies, handlers, shutdown).await
        });
    }
}

/// Answers a client's requests in order, until the client leaves or the server shuts down.
async fn serve_connection(
    mut requests: RequestReader,
    mut replies: ReplyWriter,
    handlers: Arc<Handlers>,
    shutdown: CancellationToken,
) -> io::Result<()> {
    let streams = handlers.streams();
    while let Some(Some(parsed)) = shutdown.run_until_cancelled(requests.next()).await {
        let is_terminal = matches!(&parsed, Ok(Request::Attach(attach)) if !attach.in_window);
        let _terminal = is_terminal.then(|| streams.count_attached_terminal());
        match parsed {
            Ok(Request::Watch(request)) => {
                return run_stream(requests, streams.watch(request, replies.into())).await;
            }
            Ok(Request::Follow(request)) => {
                return run_stream(requests, streams.follow(request, replies.into())).await;
            }
            Ok(Request::Read(request)) => {
                return run_stream(requests, streams.read(request, replies.into())).await;
            }
            Ok(Request::View(request)) => {
                return run_stream(requests, streams.view(request, replies.into())).await;
            }
            Ok(Request::Attach(request)) => {
                let terminals = handlers.terminals();
                return terminals.attach(request, requests, replies.into()).await;
            }
            Ok(request) => {
                // The request runs in its own task, so that it completes even if the client leaves.
                let handlers = handlers.clone();
                let call = tokio::spawn(async move { handlers.call(request).await });
                let outcome = tokio::select! {
                    outcome = call => outcome?,
                    () = replies.disconnected() => return Ok(()),
                };
                replies.send(outcome).await?;
            }
            Err(error) => replies.fail(error).await?,
        }
    }
    Ok(())
}

/// Runs a stream's handler until it ends, or until the client closes its side of the connection.
async fn run_stream(
    requests: RequestReader,
    handler: impl Future<Output = io::Result<()>>,
) -> io::Result<()> {
    tokio::select! {
        ended = handler => ended,
        () = requests.closed() => Ok(()),
    }
}
