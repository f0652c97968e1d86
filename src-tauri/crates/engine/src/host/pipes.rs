//! A child's three pipes, kept so that none of them can block the others.

use std::collections::VecDeque;
use std::future::pending;
use std::time::Duration;

use futures_util::StreamExt;
use smoor_agents::MAX_LINE_BYTES;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tokio_util::bytes::Bytes;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use tokio_util::task::AbortOnDropHandle;

/// How long to read on after the exit. A stray descendant can hold a pipe open for ever.
pub(super) const LAST_WORDS: Duration = Duration::from_millis(500);
const STDERR_BYTES: usize = 2048;

pub(super) struct Pipes {
    stdin: mpsc::UnboundedSender<String>,
    stdout: FramedRead<ChildStdout, AnyDelimiterCodec>,
    stderr: watch::Receiver<VecDeque<u8>>,
    stderr_reader: AbortOnDropHandle<()>,
    _stdin_writer: AbortOnDropHandle<()>,
    is_reading: bool,
    is_writing: bool,
}

pub(super) enum Trouble {
    Input,
    Output(String),
}

impl Pipes {
    pub(super) fn take(child: &mut Child) -> Self {
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("a hosted child is spawned with three pipes")
        };
        let (lines, to_write) = mpsc::unbounded_channel();
        let (tail, tail_so_far) = watch::channel(VecDeque::new());
        let by_line =
            AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_LINE_BYTES);
        Self {
            stdin: lines,
            stdout: FramedRead::new(stdout, by_line),
            stderr: tail_so_far,
            stderr_reader: AbortOnDropHandle::new(tokio::spawn(keep_tail(stderr, tail))),
            _stdin_writer: AbortOnDropHandle::new(tokio::spawn(write_lines(stdin, to_write))),
            is_reading: true,
            is_writing: true,
        }
    }

    /// A failure comes as a [`Trouble`].
    pub(super) fn write(&self, line: String) {
        self.stdin.send(line + "\n").ok();
    }

    /// The next line of stdout. Past its end only a trouble can come, and each comes once.
    pub(super) async fn line(&mut self) -> Result<Bytes, Trouble> {
        loop {
            tokio::select! {
                line = self.stdout.next(), if self.is_reading => match line {
                    Some(Ok(line)) => return Ok(line),
                    Some(Err(error)) => {
                        self.is_reading = false;
                        return Err(Trouble::Output(match error {
                            AnyDelimiterCodecError::MaxChunkLengthExceeded => format!("it printed a line of over {} MB", MAX_LINE_BYTES >> 20),
                            AnyDelimiterCodecError::Io(error) => format!("its output cannot be read ({error})"),
                        }));
                    }
                    None => self.is_reading = false,
                },
                () = self.stdin.closed(), if self.is_writing => {
                    self.is_writing = false;
                    return Err(Trouble::Input);
                }
                else => pending().await,
            }
        }
    }

    pub(super) async fn line_or_end(&mut self) -> Option<Bytes> {
        self.stdout.next().await?.ok()
    }

    /// A child whose output is not read can block on it, and so fail to exit.
    pub(super) async fn discarding_output<T>(&mut self, work: impl Future<Output = T>) -> T {
        let discard = async {
            tokio::io::copy(self.stdout.get_mut(), &mut tokio::io::sink())
                .await
                .ok();
            pending().await
        };
        tokio::select! {
            done = work => done,
            never = discard => never,
        }
    }

    /// The last of what an ended child wrote to stderr.
    pub(super) async fn stderr(self) -> String {
        timeout(LAST_WORDS, self.stderr_reader).await.ok();
        String::from_utf8_lossy(&Vec::from(self.stderr.borrow().clone())).into_owned()
    }
}

async fn write_lines(mut stdin: ChildStdin, mut lines: mpsc::UnboundedReceiver<String>) {
    while let Some(line) = lines.recv().await
        && stdin.write_all(line.as_bytes()).await.is_ok()
    {}
}

async fn keep_tail(mut stderr: ChildStderr, tail: watch::Sender<VecDeque<u8>>) {
    let mut buffer = [0; STDERR_BYTES];
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        tail.send_modify(|tail| {
            tail.extend(&buffer[..count]);
            tail.drain(..tail.len().saturating_sub(STDERR_BYTES));
        });
    }
}
