//! The transport over an agent's stdin and stdout.

use futures_util::StreamExt;
use smoor_agents::MAX_LINE_BYTES;
use tokio::io::{self, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio_util::bytes::Bytes;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};

use super::{Channels, Transport, TransportError};

/// Takes the stdin and stdout of a child process, which must have been spawned with both as pipes.
pub(in crate::host) fn connect(child: &mut Child) -> Transport {
    let (Some(stdin), Some(stdout)) = (child.stdin.take(), child.stdout.take()) else {
        unreachable!("an agent in a chat session is spawned with pipes")
    };
    Transport::spawn(async |Channels { outgoing, incoming }| {
        let writing = async {
            if write_lines(stdin, outgoing).await.is_err() {
                incoming.send(Err(TransportError::InputClosed)).await.ok();
            }
        };
        tokio::join!(writing, read_lines(stdout, &incoming));
    })
}

async fn write_lines(
    mut stdin: ChildStdin,
    mut lines: mpsc::UnboundedReceiver<String>,
) -> io::Result<()> {
    while let Some(line) = lines.recv().await {
        stdin.write_all((line + "\n").as_bytes()).await?;
    }
    Ok(())
}

/// Passes on the lines of stdout. After an error, or once the host wants no more lines, the rest of
/// the output is discarded.
async fn read_lines(stdout: ChildStdout, lines: &mpsc::Sender<Result<Bytes, TransportError>>) {
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_LINE_BYTES);
    let mut reader = FramedRead::new(stdout, codec);
    while let Some(line) = reader.next().await {
        let has_failed = line.is_err();
        if lines.send(line.map_err(Into::into)).await.is_err() || has_failed {
            break;
        }
    }
    io::copy(reader.get_mut(), &mut io::sink()).await.ok();
}

impl From<AnyDelimiterCodecError> for TransportError {
    fn from(error: AnyDelimiterCodecError) -> Self {
        match error {
            AnyDelimiterCodecError::MaxChunkLengthExceeded => Self::LineTooLong,
            AnyDelimiterCodecError::Io(error) => Self::Read(error),
        }
    }
}
