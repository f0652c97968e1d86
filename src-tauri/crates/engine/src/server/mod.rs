//! The socket: one JSON request a line, and one line, or a stream of them, in reply.

mod connection;
mod parsing;
mod streams;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use smoor_api::{Failure, Request};
use smoor_system::socket::{Listener, Reader, Writer};
use smoor_system::tasks::Supervisor;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::connection::Patience;
use crate::service::{Service, usage};

const MAX_CLIENTS: usize = 64;
/// How long a quit waits for clients to take their last replies.
const GOODBYE: Duration = Duration::from_secs(1);
const ACCEPT_RETRY: Duration = Duration::from_millis(200);

pub(crate) struct Server {
    socket: PathBuf,
    tasks: TaskTracker,
    closing: CancellationToken,
}

/// Only the holder of the lock may call this: it replaces whatever socket is there.
pub(crate) fn bind(socket: &Path) -> Result<Listener, Failure> {
    Listener::bind(socket).map_err(|error| Failure::DataFolder {
        path: socket.into(),
        cause: error.to_string(),
    })
}

impl Server {
    pub(crate) fn spawn(mut listener: Listener, socket: PathBuf, service: Service) -> Self {
        let server = Self {
            socket,
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        };
        let (tasks, closing) = (server.tasks.clone(), server.closing.clone());
        let places = Arc::new(Semaphore::new(MAX_CLIENTS));
        server.tasks.spawn(async move {
            let mut supervisor = Supervisor::new("socket");
            while supervisor
                .should_restart_after(accept(&mut listener, &places, &service, &tasks, &closing))
                .await
            {}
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

async fn accept(
    listener: &mut Listener,
    places: &Arc<Semaphore>,
    service: &Service,
    tasks: &TaskTracker,
    closing: &CancellationToken,
) {
    while let Some(accepted) = closing.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok(stream) => {
                let place = places.clone().try_acquire_owned().ok();
                tasks.spawn(converse(stream, place, service.clone(), closing.clone()));
            }
            Err(error) => {
                tracing::warn!(%error, "a client could not be accepted");
                sleep(ACCEPT_RETRY).await;
            }
        }
    }
}

/// Ends with an error when the client has gone, which needs no handling.
async fn converse(
    stream: (Reader, Writer),
    place: Option<OwnedSemaphorePermit>,
    service: Service,
    closing: CancellationToken,
) -> io::Result<()> {
    let (mut requests, mut replies) = connection::split(stream, Patience::USUAL);
    if place.is_none() {
        return replies
            .fail(Failure::TooManyClients { limit: MAX_CLIENTS }.into())
            .await;
    }
    while let Some(Some(request)) = closing.run_until_cancelled(requests.next()).await {
        match request {
            Ok(Request::Watch) => {
                return until(requests.hung_up(), streams::watch(&service, &mut replies)).await;
            }
            Ok(Request::Follow { id }) => {
                return until(
                    requests.hung_up(),
                    streams::follow(&service, &id, &mut replies),
                )
                .await;
            }
            Ok(Request::Read { id }) => {
                return until(
                    requests.hung_up(),
                    streams::read(&service, &id, &mut replies),
                )
                .await;
            }
            Ok(Request::View { id }) => {
                return until(
                    requests.hung_up(),
                    streams::view(&service, &id, &mut replies),
                )
                .await;
            }
            Ok(request) => {
                // In a task of its own, it is carried out even if its client does not wait for that.
                let service = service.clone();
                let call = tokio::spawn(async move { service.call(request).await });
                let outcome = tokio::select! {
                    outcome = call => outcome?,
                    () = replies.gone() => return Ok(()),
                };
                replies.send(outcome).await?;
            }
            Err(cause) => {
                replies
                    .fail(usage(format!(
                        "This is not a request that Smoor knows: {cause}."
                    )))
                    .await?
            }
        }
    }
    Ok(())
}

async fn until(
    hung_up: impl Future<Output = ()>,
    stream: impl Future<Output = io::Result<()>>,
) -> io::Result<()> {
    tokio::select! {
        ended = stream => ended,
        () = hung_up => Ok(()),
    }
}
