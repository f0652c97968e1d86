//! Windows has no watchdog yet. An agent that outlives a killed Smoor is stopped at the next start.

use std::io;

#[derive(Debug)]
pub struct Watchdog;

impl Watchdog {
    pub fn start() -> io::Result<Self> {
        Ok(Self)
    }

    pub async fn watch(&mut self, _pid: u32) -> io::Result<()> {
        Ok(())
    }

    pub async fn dismiss(self) {}
}
