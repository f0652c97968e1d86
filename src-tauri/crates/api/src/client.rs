//! The client side of the engine's socket.

use std::fmt::Display;
use std::io::ErrorKind;
use std::marker::PhantomData;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use smoor_core::Refusal;
use smoor_system::socket::{self, Connection};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::{
    ApiError, CallRequest, EngineVersion, ErrorCode, Failure, FailureCode, HelloRequest, Outcome,
    RawJson, Request, StreamRequest, Verbatim,
};

/// Sends requests to a running engine.
///
/// Each request has its own connection, so a `Client` outlives a restart of the engine. Each
/// connection begins with the version handshake, and no request but `quit` is sent to an
/// incompatible engine.
#[derive(Debug, Clone)]
pub struct Client {
    socket: PathBuf,
}

/// An open stream of `T`s from the engine. Dropping the subscription ends the stream.
#[derive(Debug)]
pub struct Subscription<T> {
    connection: LineConnection,
    item: PhantomData<fn() -> T>,
}

/// A connection that carries one JSON value per line.
#[derive(Debug)]
struct LineConnection(BufReader<Connection>);

impl Client {
    pub fn new(socket: PathBuf) -> Self {
        Self { socket }
    }

    /// Returns whether an engine of any version is listening on the socket.
    pub async fn is_running(&self) -> bool {
        self.connect().await.is_ok()
    }

    /// Returns the version of the running engine, even if the engine is not compatible.
    pub async fn version(&self) -> Result<EngineVersion, ApiError> {
        self.connect().await?.handshake().await
    }

    /// Sends a request and waits for its reply.
    pub async fn call<R: CallRequest>(&self, request: R) -> Result<R::Reply, ApiError> {
        self.send(request.into()).await?.receive().await
    }

    /// Sends a request and waits for its reply. The reply's original JSON is kept too, for printing
    /// it unchanged.
    pub async fn call_verbatim<R: CallRequest>(
        &self,
        request: R,
    ) -> Result<Verbatim<R::Reply>, ApiError> {
        Verbatim::parse(self.call_raw(request.into()).await?)
    }

    /// Like [`call`](Self::call), but leaves the reply unparsed, for forwarding it.
    pub async fn call_raw(&self, request: Request) -> Result<RawJson, ApiError> {
        self.send(request).await?.receive().await
    }

    /// Sends a request that the engine answers with a stream of items, and returns that stream.
    pub async fn subscribe<R: StreamRequest>(
        &self,
        request: R,
    ) -> Result<Subscription<R::Item>, ApiError> {
        Ok(Subscription::new(self.send(request.into()).await?))
    }

    /// Like [`subscribe`](Self::subscribe), but leaves the items unparsed, for forwarding them.
    pub async fn subscribe_raw(&self, request: Request) -> Result<Subscription<RawJson>, ApiError> {
        Ok(Subscription::new(self.send(request).await?))
    }

    /// Connects, checks the engine's version, and sends `request`.
    async fn send(&self, request: Request) -> Result<LineConnection, ApiError> {
        let mut connection = self.connect().await?;
        let version = connection.handshake().await?;
        if !(matches!(request, Request::Quit(_)) && version.accepts_quit()) {
            version.check_compatible()?;
        }
        connection.send(&request).await?;
        Ok(connection)
    }

    async fn connect(&self) -> Result<LineConnection, ApiError> {
        let error = match socket::connect(&self.socket).await {
            Ok(connection) => return Ok(LineConnection(BufReader::new(connection))),
            Err(error) => error,
        };
        Err(match error.kind() {
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => Refusal::NotRunning.into(),
            _ => ApiError::from(Failure::DataFolder {
                path: self.socket.clone(),
                cause: error.to_string(),
            }),
        })
    }
}

impl<T: DeserializeOwned> Subscription<T> {
    fn new(connection: LineConnection) -> Self {
        Self {
            connection,
            item: PhantomData,
        }
    }

    /// Waits for the next item. A stream has no normal end: when the engine quits, this returns a
    /// `disconnected` error.
    pub async fn next(&mut self) -> Result<T, ApiError> {
        self.connection.receive().await
    }
}

impl LineConnection {
    async fn handshake(&mut self) -> Result<EngineVersion, ApiError> {
        self.send(&HelloRequest {}.into()).await?;
        match self.receive().await {
            // An engine reports a request type that it does not know as a usage error.
            Err(error) if error.code == ErrorCode::Failed(FailureCode::Usage) => {
                Ok(EngineVersion::before_handshake())
            }
            outcome => outcome,
        }
    }

    async fn send(&mut self, request: &Request) -> Result<(), ApiError> {
        let json = serde_json::to_string(request)
            .map_err(|error| Failure::Usage(format!("The request cannot be sent: {error}.")))?;
        let line = json + "\n";
        match self.0.write_all(line.as_bytes()).await {
            // An engine that rejects a client writes the reason before it closes the connection.
            // The next `receive` returns that reason.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written.map_err(disconnected),
        }
    }

    async fn receive<T: DeserializeOwned>(&mut self) -> Result<T, ApiError> {
        let mut line = String::new();
        let bytes_read = self.0.read_line(&mut line).await.map_err(disconnected)?;
        if bytes_read == 0 {
            return Err(disconnected("Smoor closed it"));
        }
        let outcome: Outcome<T> = serde_json::from_str(&line).map_err(disconnected)?;
        outcome.into()
    }
}

pub(crate) fn disconnected(cause: impl Display) -> ApiError {
    let cause = cause.to_string();
    Failure::Disconnected { cause }.into()
}
