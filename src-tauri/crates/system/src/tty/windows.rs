//! The user's terminal on Windows, where Smoor cannot show a terminal session. Neither
//! [`Settings`] nor [`Events`] can be created.

use std::io::{self, ErrorKind, Write};

/// The settings of the terminal on stdin.
#[derive(Debug, Clone)]
pub enum Settings {}

impl Settings {
    pub fn current() -> io::Result<Self> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn raw(&self) -> Self {
        match *self {}
    }

    pub fn interruptible(&self) -> Self {
        match *self {}
    }

    pub fn apply(&self) -> io::Result<()> {
        match *self {}
    }
}

/// Something that has happened at the terminal.
pub enum Event {
    /// The terminal has sent these bytes.
    Input(Vec<u8>),
    Resized,
}

/// Receives the [`Event`]s of the terminal on stdin.
pub enum Events {}

impl Events {
    pub fn open() -> io::Result<Self> {
        Err(ErrorKind::Unsupported.into())
    }

    pub async fn next(&mut self) -> Option<Event> {
        match *self {}
    }

    pub async fn next_input(&mut self) -> Option<Vec<u8>> {
        match *self {}
    }
}

/// Writes all of `bytes` to stdout.
pub fn write(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout();
    stdout.write_all(bytes).and_then(|()| stdout.flush())
}

/// Returns zero rows and columns, which stand for an unknown size.
pub fn size() -> (u16, u16) {
    (0, 0)
}

/// Fails, because Windows has no job control.
pub fn suspend() -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}
