//! Keeps the end of what an agent writes to stderr, to explain its exit.

use std::collections::VecDeque;

use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::transport::DRAIN_TIMEOUT;

const TAIL_BYTES: usize = 2048;

/// Reads a process's stderr in the background, and keeps the last [`TAIL_BYTES`].
pub(super) struct StderrTail {
    tail: watch::Receiver<VecDeque<u8>>,
    reader: AbortOnDropHandle<()>,
}

impl StderrTail {
    pub(super) fn spawn(stderr: ChildStderr) -> Self {
        let (sender, tail) = watch::channel(VecDeque::new());
        let reader = AbortOnDropHandle::new(tokio::spawn(read_tail(stderr, sender)));
        Self { tail, reader }
    }

    /// Returns the end of what the process, which has exited, wrote to stderr.
    pub(super) async fn into_text(self) -> String {
        timeout(DRAIN_TIMEOUT, self.reader).await.ok();
        let bytes = Vec::from(self.tail.borrow().clone());
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

async fn read_tail(mut stderr: ChildStderr, tail: watch::Sender<VecDeque<u8>>) {
    let mut buffer = [0; TAIL_BYTES];
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        tail.send_modify(|tail| {
            tail.extend(&buffer[..count]);
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        });
    }
}
