//! Measures how much memory a hosted agent uses.

use std::time::Duration;

use smoor_core::agent::AgentEvent;
use smoor_system::processes;
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use super::EventSender;

/// How often the memory of an idle agent is measured. A measurement is expensive, because the
/// operating system has to walk all of the process's pages.
const IDLE_INTERVAL: Duration = Duration::from_mins(5);

/// Measures an agent's memory after each turn, and rarely while the agent is idle.
#[derive(Default)]
pub(super) struct MemorySampler {
    /// When the agent's memory was last measured, or `None` if that measurement is out of date.
    measured_at: Option<Instant>,
}

impl MemorySampler {
    /// Marks the last memory measurement as out of date, because the agent is working.
    pub(super) fn invalidate(&mut self) {
        self.measured_at = None;
    }

    /// Measures the memory of the processes `pids` and their descendants in the background, and
    /// reports the total, unless the last measurement is still current.
    pub(super) fn sample_if_due(&mut self, pids: Vec<u32>, events: &EventSender) {
        if self
            .measured_at
            .is_some_and(|time| time.elapsed() <= IDLE_INTERVAL)
        {
            return;
        }
        self.measured_at = Some(Instant::now());
        let events = events.clone();
        spawn_blocking(move || {
            if let Some(bytes) = pids.into_iter().map(processes::memory).sum() {
                events.send(AgentEvent::Memory(bytes));
            }
        });
    }
}
