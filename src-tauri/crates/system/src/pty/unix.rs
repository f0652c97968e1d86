//! Pseudo-terminals, in which a program runs as it would in the user's own terminal.

use std::io;
use std::process::Command;

use pty_process::{OwnedReadPty, OwnedWritePty, Pts, Size};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;

/// The half of a pseudo-terminal from which its program's output is read.
#[derive(Debug)]
pub struct Reader(OwnedReadPty);

/// The half of a pseudo-terminal to which its program's input is written. The terminal hangs up
/// when both halves have been dropped.
#[derive(Debug)]
pub struct Writer(OwnedWritePty);

/// The device of a pseudo-terminal, on which one program can be started.
pub struct Device(Pts);

/// Creates a pseudo-terminal of the given size.
pub fn open(rows: u16, columns: u16) -> io::Result<(Reader, Writer, Device)> {
    let (pty, device) = pty_process::open().map_err(into_io_error)?;
    let (reader, writer) = pty.into_split();
    let writer = Writer(writer);
    writer.resize(rows, columns)?;
    Ok((Reader(reader), writer, Device(device)))
}

impl Reader {
    /// Waits for output, and returns its length. Returns `None` once no process has the terminal
    /// open, which Linux reports as an error and macOS as the end of the file.
    pub async fn read(&mut self, buffer: &mut [u8]) -> Option<usize> {
        self.0.read(buffer).await.ok().filter(|length| *length > 0)
    }
}

impl Writer {
    /// Waits until the terminal takes some of `input`, and returns how much it took.
    pub async fn write(&mut self, input: &[u8]) -> io::Result<usize> {
        self.0.write(input).await
    }

    /// Changes the terminal's size. The system tells the program with a signal.
    pub fn resize(&self, rows: u16, columns: u16) -> io::Result<()> {
        let size = Size::new(rows, columns);
        self.0.resize(size).map_err(into_io_error)
    }
}

impl Device {
    /// Starts `command` as the leader of a new session, with this device as its controlling
    /// terminal. The process is killed if its handle is dropped.
    pub fn spawn(self, command: Command) -> io::Result<Child> {
        pty_process::Command::from(tokio::process::Command::from(command))
            .kill_on_drop(true)
            .spawn(self.0)
            .map_err(into_io_error)
    }
}

fn into_io_error(error: pty_process::Error) -> io::Error {
    match error {
        pty_process::Error::Io(error) => error,
        other => io::Error::other(other.to_string()),
    }
}
