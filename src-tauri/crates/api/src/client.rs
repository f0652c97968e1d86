use std::fmt::Display;
use std::io::ErrorKind;
use std::marker::PhantomData;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use smoor_core::Refusal;
use smoor_system::socket::{self, Connection};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::{ApiError, BoardUpdate, ConversationUpdate, Failure, Outcome, Request};

/// Talks to a running engine. Each request has a connection of its own.
#[derive(Debug, Clone)]
pub struct Client {
    socket: PathBuf,
}

/// The replies to one request. Dropping it ends the stream.
#[derive(Debug)]
pub struct Subscription<T> {
    connection: BufReader<Connection>,
    item: PhantomData<fn() -> T>,
}

impl Client {
    pub fn new(socket: PathBuf) -> Self {
        Self { socket }
    }

    pub async fn is_running(&self) -> bool {
        self.connect().await.is_ok()
    }

    /// `T` is the reply that [`Request`] names for this request.
    pub async fn call<T: DeserializeOwned>(&self, request: &Request) -> Result<T, ApiError> {
        self.subscribe(request).await?.next().await
    }

    pub async fn watch(&self) -> Result<Subscription<BoardUpdate>, ApiError> {
        self.subscribe(&Request::Watch).await
    }

    pub async fn follow(&self, id: String) -> Result<Subscription<ConversationUpdate>, ApiError> {
        self.subscribe(&Request::Follow { id }).await
    }

    /// `T` is the item of the stream that [`Request`] names for this request.
    pub async fn subscribe<T>(&self, request: &Request) -> Result<Subscription<T>, ApiError> {
        let unsendable = |error| Failure::Usage(format!("The request cannot be sent: {error}."));
        let line = serde_json::to_string(request).map_err(unsendable)? + "\n";
        let mut connection = self.connect().await?;
        // An engine that turns a client away has said why before it hung up.
        let sent = connection.write_all(line.as_bytes()).await;
        sent.or_else(|error| {
            if error.kind() == ErrorKind::BrokenPipe {
                Ok(())
            } else {
                Err(disconnected(error))
            }
        })?;
        Ok(Subscription {
            connection: BufReader::new(connection),
            item: PhantomData,
        })
    }

    async fn connect(&self) -> Result<Connection, ApiError> {
        socket::connect(&self.socket)
            .await
            .map_err(|error| match error.kind() {
                ErrorKind::NotFound | ErrorKind::ConnectionRefused => Refusal::NotRunning.into(),
                _ => Failure::DataFolder {
                    path: self.socket.clone(),
                    cause: error.to_string(),
                }
                .into(),
            })
    }
}

impl<T: DeserializeOwned> Subscription<T> {
    pub async fn next(&mut self) -> Result<T, ApiError> {
        let mut line = String::new();
        if self
            .connection
            .read_line(&mut line)
            .await
            .map_err(disconnected)?
            == 0
        {
            return Err(disconnected("it stopped"));
        }
        serde_json::from_str::<Outcome<T>>(&line)
            .map_err(disconnected)?
            .into()
    }
}

fn disconnected(cause: impl Display) -> ApiError {
    Failure::Disconnected {
        cause: cause.to_string(),
    }
    .into()
}
