//! The settings that the board obeys.

use std::time::Duration;

use crate::budget::Budgets;
use crate::warm::WarmPolicy;

/// The `[pool]`, `[keep_warm]` and `[budget]` settings.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limits {
    /// The most agent processes that the pool runs at once.
    pub max_processes: usize,
    /// How long a session can be idle before it is parked. `None` means forever.
    pub park_after: Option<Duration>,
    /// How long a session can be parked before it is closed. `None` means forever.
    pub close_after: Option<Duration>,
    /// How often each process gets a health check.
    pub probe_every: Duration,
    pub warm: WarmPolicy,
    pub budgets: Budgets,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_processes: 16,
            park_after: Some(Duration::from_mins(30)),
            close_after: Some(Duration::from_hours(3 * 24)),
            probe_every: Duration::from_secs(30),
            warm: WarmPolicy::default(),
            budgets: Budgets::default(),
        }
    }
}
