//! Carries protocol lines between an agent and its codec.
//!
//! Each way of reaching an agent is a background task with a [`Transport`] as its handle, so that
//! an agent that neither reads nor writes cannot block its host.

pub(super) mod pipes;
pub(super) mod plugin;
pub(super) mod websocket;

use std::future::pending;
use std::io;
use std::time::Duration;

use smoor_agents::MAX_LINE_BYTES;
use thiserror::Error;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::bytes::Bytes;
use tokio_util::task::AbortOnDropHandle;

/// How long to keep reading after the agent has exited. Without a limit, a descendant that
/// inherited a pipe could hold it open forever.
pub(super) const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);

/// The host's end of a connection to an agent. Dropping it ends the connection.
pub(super) struct Transport {
    /// This is `None` once no more lines will be written.
    outgoing: Option<mpsc::UnboundedSender<String>>,
    incoming: mpsc::Receiver<Result<Bytes, TransportError>>,
    _task: AbortOnDropHandle<()>,
}

/// The background task's end of a [`Transport`]. Lines have no line endings. The task should return
/// when `outgoing` is closed and nothing more can arrive from the agent.
struct Channels {
    outgoing: mpsc::UnboundedReceiver<String>,
    incoming: mpsc::Sender<Result<Bytes, TransportError>>,
}

/// A failure to read from or write to an agent's process. The text form is a clause that continues
/// a sentence about the agent.
#[derive(Debug, Error)]
pub(super) enum TransportError {
    #[error("it closed its input")]
    InputClosed,
    #[error("it printed a line of over {} MB", MAX_LINE_BYTES >> 20)]
    LineTooLong,
    #[error("its output could not be read ({0})")]
    Read(io::Error),
}

impl Transport {
    /// Runs `carry` as the transport's background task.
    fn spawn<F>(carry: impl FnOnce(Channels) -> F) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (line_sender, outgoing) = mpsc::unbounded_channel();
        // A line can be many megabytes long, so only one may wait for the host.
        let (incoming, line_receiver) = mpsc::channel(1);
        let task = tokio::spawn(carry(Channels { outgoing, incoming }));
        Self {
            outgoing: Some(line_sender),
            incoming: line_receiver,
            _task: AbortOnDropHandle::new(task),
        }
    }

    /// Queues a line for the agent. A failure to write it is returned by
    /// [`next_line`](Self::next_line).
    pub(super) fn write_line(&self, line: String) {
        if let Some(outgoing) = &self.outgoing {
            outgoing.send(line).ok();
        }
    }

    /// Waits for the agent's next line, or for the connection to fail. The end of the agent's
    /// output is not a failure, and after it no line arrives.
    pub(super) async fn next_line(&mut self) -> Result<Bytes, TransportError> {
        match self.incoming.recv().await {
            Some(line) => line,
            None => pending().await,
        }
    }

    /// Passes the lines that an exited agent has left behind to `handle_line`.
    pub(super) async fn drain(&mut self, mut handle_line: impl FnMut(&[u8])) {
        self.outgoing = None;
        let drain = async {
            while let Some(line) = self.incoming.recv().await {
                if let Ok(line) = line {
                    handle_line(&line);
                }
            }
        };
        timeout(DRAIN_TIMEOUT, drain).await.ok();
    }

    /// Discards the agent's lines from now on. An agent whose output is not read can block on
    /// writing it, and so fail to exit.
    pub(super) fn discard_output(&mut self) {
        self.incoming.close();
    }
}
