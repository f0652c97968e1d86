//! Collects a program's output without waiting for the end of its pipes.
//!
//! A pipe ends only when every process has closed it, and a daemon that the program started never
//! does. So Smoor keeps a write end of each pipe, and writes a random marker into it once the
//! program has exited. Everything that the program printed comes before that marker.

use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::process::{Command, ExitStatus, Output};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Duration;

use uuid::Uuid;

use super::SubprocessError;

/// The size limit for each of the two output streams. The limit leaves room for the file list of a
/// very large repository.
pub(super) const MAX_OUTPUT_BYTES: u64 = 128 << 20;
const QUEUED_LINES: usize = 256;

#[derive(Clone, Copy)]
enum Stream {
    Stdout,
    Stderr,
}

/// What the thread that reads a program's standard output or standard error reports.
enum Event {
    Line(Stream, Vec<u8>),
    Ended(Result<(), SubprocessError>),
}

/// The output that a program has printed so far, and the threads that read more of it.
pub(super) struct Capture {
    marker: String,
    writers: Vec<PipeWriter>,
    sender: SyncSender<Event>,
    events: Receiver<Event>,
    open_streams: usize,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Capture {
    pub(super) fn new() -> Self {
        let (sender, events) = mpsc::sync_channel(QUEUED_LINES);
        let marker = format!("{}\n", Uuid::new_v4());
        Self {
            marker,
            writers: Vec::new(),
            sender,
            events,
            open_streams: 0,
            stdout: Vec::new(),
            stderr: Vec::new(),
        }
    }

    /// Connects the command's standard output and standard error to this capture.
    pub(super) fn attach(&mut self, command: &mut Command) -> io::Result<()> {
        command
            .stdout(self.open(Stream::Stdout)?)
            .stderr(self.open(Stream::Stderr)?);
        Ok(())
    }

    /// Marks the end of a program's captured output. Call this once the program has exited.
    pub(super) fn mark_end(&mut self) -> io::Result<()> {
        for mut writer in self.writers.drain(..) {
            // The write blocks while the pipe is full, and the pipe drains only while the caller
            // receives, so the write needs its own thread.
            let marker = self.marker.clone();
            thread::Builder::new().spawn(move || writer.write_all(marker.as_bytes()))?;
        }
        Ok(())
    }

    /// Waits up to `timeout` for one more line. Returns the line if it came from standard output.
    pub(super) fn receive(&mut self, timeout: Duration) -> Result<Option<&[u8]>, SubprocessError> {
        match self.events.recv_timeout(timeout) {
            Ok(Event::Line(Stream::Stdout, line)) => {
                let start = self.stdout.len();
                self.stdout.extend(line);
                return Ok(Some(&self.stdout[start..]));
            }
            Ok(Event::Line(Stream::Stderr, line)) => self.stderr.extend(line),
            Ok(Event::Ended(outcome)) => {
                outcome?;
                self.open_streams -= 1;
            }
            Err(_) => {}
        }
        Ok(None)
    }

    pub(super) fn is_complete(&self) -> bool {
        self.open_streams == 0
    }

    pub(super) fn into_output(self, status: ExitStatus) -> Output {
        Output {
            status,
            stdout: self.stdout,
            stderr: self.stderr,
        }
    }

    /// Creates the pipe for one stream, and starts the thread that reads it.
    fn open(&mut self, stream: Stream) -> io::Result<PipeWriter> {
        let (reader, writer) = io::pipe()?;
        self.writers.push(writer.try_clone()?);
        let (marker, events) = (self.marker.clone(), self.sender.clone());
        thread::Builder::new().spawn(move || {
            let mut reader = BufReader::new(reader);
            let outcome = read_to_marker(&mut reader, marker.as_bytes(), stream, &events);
            events.send(Event::Ended(outcome)).ok();
            // Closing the pipe would kill a background process at its next write.
            io::copy(&mut reader, &mut io::sink())
        })?;
        self.open_streams += 1;
        Ok(writer)
    }
}

fn read_to_marker(
    reader: &mut BufReader<PipeReader>,
    marker: &[u8],
    stream: Stream,
    events: &SyncSender<Event>,
) -> Result<(), SubprocessError> {
    let mut reader = reader.take(MAX_OUTPUT_BYTES);
    loop {
        let mut line = Vec::new();
        let is_closed = reader.read_until(b'\n', &mut line)? == 0;
        if reader.limit() == 0 {
            return Err(SubprocessError::TooMuchOutput);
        }
        let has_marker = line.ends_with(marker);
        if has_marker {
            line.truncate(line.len() - marker.len());
        }
        let is_abandoned = !line.is_empty() && events.send(Event::Line(stream, line)).is_err();
        if is_closed || has_marker || is_abandoned {
            return Ok(());
        }
    }
}
