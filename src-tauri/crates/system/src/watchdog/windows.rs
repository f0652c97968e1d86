//! Windows has no watchdog. An agent that outlives a killed Smoor is stopped at Smoor's next start.

use std::io;

/// A placeholder that does nothing. On Unix, this type is a helper that stops the agents' processes
/// if Smoor dies.
#[derive(Debug)]
pub struct Watchdog;

impl Watchdog {
    pub fn start() -> io::Result<Self> {
        Ok(Self)
    }

    pub async fn watch(&mut self, _pid: u32) -> io::Result<()> {
        Ok(())
    }

    pub async fn repeat_signal(&mut self) -> io::Result<()> {
        Ok(())
    }

    pub async fn dismiss(self) {}
}
