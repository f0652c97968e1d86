//! Pseudo-terminals, which Smoor does not support on Windows. [`open`] always fails, so no value of
//! the other types exists.

use std::io::{self, ErrorKind};
use std::process::Command;

use tokio::process::Child;

#[derive(Debug)]
pub enum Reader {}

#[derive(Debug)]
pub enum Writer {}

pub enum Device {}

pub fn open(_rows: u16, _columns: u16) -> io::Result<(Reader, Writer, Device)> {
    Err(io::Error::new(
        ErrorKind::Unsupported,
        "terminal sessions are not available on Windows",
    ))
}

impl Reader {
    pub async fn read(&mut self, _buffer: &mut [u8]) -> Option<usize> {
        match *self {}
    }
}

impl Writer {
    pub async fn write(&mut self, _input: &[u8]) -> io::Result<usize> {
        match *self {}
    }

    pub fn resize(&self, _rows: u16, _columns: u16) -> io::Result<()> {
        match *self {}
    }
}

impl Device {
    pub fn spawn(self, _command: Command) -> io::Result<Child> {
        match self {}
    }
}
