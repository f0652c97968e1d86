//! An agent's stdin, stdout and stderr. Stdin and stderr each have a task of their own, so that no
//! pipe can block the others.

use std::collections::VecDeque;
use std::future::pending;
use std::io;
use std::time::Duration;

use futures_util::StreamExt;
use smoor_agents::MAX_LINE_BYTES;
use thiserror::Error;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tokio_util::bytes::Bytes;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use tokio_util::task::AbortOnDropHandle;

/// How long to keep reading after the agent has exited. Without a limit, a descendant that
/// inherited a pipe could hold it open forever.
pub(super) const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);
/// How much of the end of stderr is kept, to explain an exit.
const STDERR_TAIL_BYTES: usize = 2048;

/// The three standard streams of an agent process.
pub(super) struct Pipes {
    stdin: mpsc::UnboundedSender<String>,
    stdout: FramedRead<ChildStdout, AnyDelimiterCodec>,
    stderr_tail: watch::Receiver<VecDeque<u8>>,
    stderr_reader: AbortOnDropHandle<()>,
    _stdin_writer: AbortOnDropHandle<()>,
    is_stdin_open: bool,
    is_stdout_open: bool,
}

/// A failure to read from or write to an agent's process. The text form is a clause that continues
/// a sentence about the agent.
#[derive(Debug, Error)]
pub(super) enum PipeError {
    #[error("it closed its input")]
    InputClosed,
    #[error("it printed a line of over {} MB", MAX_LINE_BYTES >> 20)]
    LineTooLong,
    #[error("its output could not be read ({0})")]
    Read(io::Error),
}

impl From<AnyDelimiterCodecError> for PipeError {
    fn from(error: AnyDelimiterCodecError) -> Self {
        match error {
            AnyDelimiterCodecError::MaxChunkLengthExceeded => Self::LineTooLong,
            AnyDelimiterCodecError::Io(error) => Self::Read(error),
        }
    }
}

impl Pipes {
    /// Takes the stdin, stdout and stderr pipes of a child process, which must have been spawned
    /// with all three.
    pub(super) fn take(child: &mut Child) -> Self {
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("a hosted child is spawned with three pipes")
        };
        let (line_sender, line_receiver) = mpsc::unbounded_channel();
        let (tail_sender, tail_receiver) = watch::channel(VecDeque::new());
        let line_codec =
            AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_LINE_BYTES);
        Self {
            stdin: line_sender,
            stdout: FramedRead::new(stdout, line_codec),
            stderr_tail: tail_receiver,
            stderr_reader: AbortOnDropHandle::new(tokio::spawn(read_tail(stderr, tail_sender))),
            _stdin_writer: AbortOnDropHandle::new(tokio::spawn(write_lines(stdin, line_receiver))),
            is_stdin_open: true,
            is_stdout_open: true,
        }
    }

    /// Queues a line for the agent's stdin. A failure to write it is returned by
    /// [`next_line`](Self::next_line).
    pub(super) fn write_line(&self, line: String) {
        self.stdin.send(line + "\n").ok();
    }

    /// Waits for the next line of stdout, or for a pipe to fail. Each pipe's failure is returned
    /// once. The end of stdout is not a failure, and after it no line arrives.
    pub(super) async fn next_line(&mut self) -> Result<Bytes, PipeError> {
        loop {
            tokio::select! {
                line = self.stdout.next(), if self.is_stdout_open => match line {
                    Some(Ok(line)) => return Ok(line),
                    Some(Err(error)) => {
                        self.is_stdout_open = false;
                        return Err(error.into());
                    }
                    None => self.is_stdout_open = false,
                },
                () = self.stdin.closed(), if self.is_stdin_open => {
                    self.is_stdin_open = false;
                    return Err(PipeError::InputClosed);
                }
                else => pending().await,
            }
        }
    }

    /// Passes the lines that an exited agent has left in stdout to `handle_line`.
    pub(super) async fn drain_stdout(&mut self, mut handle_line: impl FnMut(&[u8])) {
        let drain = async {
            while let Some(Ok(line)) = self.stdout.next().await {
                handle_line(&line);
            }
        };
        timeout(DRAIN_TIMEOUT, drain).await.ok();
    }

    /// Discards stdout while `work` runs. An agent whose output is not read can block on writing
    /// it, and so fail to exit.
    pub(super) async fn discard_stdout_during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let discard = async {
            let mut sink = tokio::io::sink();
            tokio::io::copy(self.stdout.get_mut(), &mut sink).await.ok();
            pending().await
        };
        tokio::select! {
            result = work => result,
            never = discard => never,
        }
    }

    /// Returns the end of what an exited agent wrote to stderr.
    pub(super) async fn into_stderr_tail(self) -> String {
        timeout(DRAIN_TIMEOUT, self.stderr_reader).await.ok();
        let bytes = Vec::from(self.stderr_tail.borrow().clone());
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// Writes queued lines to the agent's stdin until a write fails. Returning closes the queue, which
/// signals the failure.
async fn write_lines(mut stdin: ChildStdin, mut lines: mpsc::UnboundedReceiver<String>) {
    while let Some(line) = lines.recv().await {
        if stdin.write_all(line.as_bytes()).await.is_err() {
            break;
        }
    }
}

/// Reads stderr to its end, and keeps the last [`STDERR_TAIL_BYTES`] in `tail`.
async fn read_tail(mut stderr: ChildStderr, tail: watch::Sender<VecDeque<u8>>) {
    let mut buffer = [0; STDERR_TAIL_BYTES];
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        tail.send_modify(|tail| {
            tail.extend(&buffer[..count]);
            tail.drain(..tail.len().saturating_sub(STDERR_TAIL_BYTES));
        });
    }
}
