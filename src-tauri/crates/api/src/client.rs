//! The client side of the engine's socket.

use std::fmt::Display;
use std::io::ErrorKind;
use std::marker::PhantomData;
use std::mem;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use smoor_core::Refusal;
use smoor_system::socket::{self, Connection};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, ReadHalf, WriteHalf};

use crate::{
    ApiError, AttachRequest, CallRequest, EngineVersion, ErrorCode, Failure, FailureCode,
    HelloRequest, Outcome, RawJson, Request, StreamRequest, TerminalUpdate, Verbatim,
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
    reader: LineReader,
    item: PhantomData<fn() -> T>,
}

/// Sends requests on the connection of an open `attach` stream, where they get no reply. The stream
/// stays open until both this sender and its [`Subscription`] are dropped.
#[derive(Debug)]
pub struct StreamSender(LineWriter);

/// A connection that carries one JSON value per line.
#[derive(Debug)]
struct LineConnection {
    reader: LineReader,
    writer: LineWriter,
}

#[derive(Debug)]
struct LineReader {
    input: BufReader<ReadHalf<Connection>>,
    /// The part of the next line that has been read so far.
    line: Vec<u8>,
}

#[derive(Debug)]
struct LineWriter(WriteHalf<Connection>);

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
        self.send(request.into()).await?.reader.receive().await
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
        self.send(request).await?.reader.receive().await
    }

    /// Sends a request that the engine answers with a stream of items, and returns that stream.
    pub async fn subscribe<R: StreamRequest>(
        &self,
        request: R,
    ) -> Result<Subscription<R::Item>, ApiError> {
        Ok(Subscription::new(self.send(request.into()).await?.reader))
    }

    /// Opens a session's terminal. Returns its stream, and a sender for the keys and the size.
    pub async fn attach(
        &self,
        request: AttachRequest,
    ) -> Result<(Subscription<TerminalUpdate>, StreamSender), ApiError> {
        let LineConnection { reader, writer } = self.send(request.into()).await?;
        Ok((Subscription::new(reader), StreamSender(writer)))
    }

    /// Like [`subscribe`](Self::subscribe), but leaves the items unparsed, for forwarding them.
    pub async fn subscribe_raw(&self, request: Request) -> Result<Subscription<RawJson>, ApiError> {
        Ok(Subscription::new(self.send(request).await?.reader))
    }

    /// Connects, checks the engine's version, and sends `request`.
    async fn send(&self, request: Request) -> Result<LineConnection, ApiError> {
        let mut connection = self.connect().await?;
        let version = connection.handshake().await?;
        if !(matches!(request, Request::Quit(_)) && version.accepts_quit()) {
            version.check_compatible()?;
        }
        connection.writer.send(&request).await?;
        Ok(connection)
    }

    async fn connect(&self) -> Result<LineConnection, ApiError> {
        let error = match socket::connect(&self.socket).await {
            Ok(connection) => return Ok(LineConnection::new(connection)),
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
    fn new(reader: LineReader) -> Self {
        Self {
            reader,
            item: PhantomData,
        }
    }

    /// Waits for the next item. A stream has no normal end: when the engine quits, this returns a
    /// `disconnected` error. Cancelling the call loses nothing.
    pub async fn next(&mut self) -> Result<T, ApiError> {
        self.reader.receive().await
    }
}

impl StreamSender {
    /// Sends a request. This waits while the agent is behind with reading its input.
    pub async fn send(&mut self, request: impl Into<Request>) -> Result<(), ApiError> {
        self.0.send(&request.into()).await
    }
}

impl LineConnection {
    fn new(connection: Connection) -> Self {
        let (input, output) = tokio::io::split(connection);
        Self {
            reader: LineReader {
                input: BufReader::new(input),
                line: Vec::new(),
            },
            writer: LineWriter(output),
        }
    }

    async fn handshake(&mut self) -> Result<EngineVersion, ApiError> {
        self.writer.send(&HelloRequest {}.into()).await?;
        match self.reader.receive().await {
            // An engine reports a request type that it does not know as a usage error.
            Err(error) if error.code == ErrorCode::Failed(FailureCode::Usage) => {
                Ok(EngineVersion::before_handshake())
            }
            outcome => outcome,
        }
    }
}

impl LineWriter {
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
}

impl LineReader {
    async fn receive<T: DeserializeOwned>(&mut self) -> Result<T, ApiError> {
        let read = self.input.read_until(b'\n', &mut self.line).await;
        if read.map_err(disconnected)? == 0 {
            return Err(disconnected("Smoor closed it"));
        }
        let line = mem::take(&mut self.line);
        let outcome: Outcome<T> = serde_json::from_slice(&line).map_err(disconnected)?;
        outcome.into()
    }
}

pub(crate) fn disconnected(cause: impl Display) -> ApiError {
    let cause = cause.to_string();
    Failure::Disconnected { cause }.into()
}
