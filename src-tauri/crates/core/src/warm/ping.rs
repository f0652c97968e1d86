//! A single ping: its expected size, and how it turned out.

use std::time::Duration;

use crate::usage::{ResponseKey, UsageCounts};

/// The tokens that a ping is expected to use, apart from the cached conversation.
///
/// Neither agent can limit a ping's output, so the expectation grows to the largest ping seen.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PingSize {
    pub input: u32,
    pub output: u32,
}

/// A keep-warm ping whose estimated cost has been counted against the most that pings may cost.
/// Once the ping's outcome is known, the ping must be passed to
/// [`PingScheduler::finish_ping`](super::PingScheduler::finish_ping).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ScheduledPing {
    pub estimate: UsageCounts,
    /// The model request whose cache entry the ping refreshes.
    pub(super) schedule: ResponseKey,
    /// The number of cached tokens that the ping should read.
    pub(super) prefix: u32,
    /// The time from the model request that wrote the cache entry until the sending of this ping.
    pub(super) sent: Duration,
}

/// How a ping ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PingOutcome {
    /// The agent reported the ping's token usage, whether or not the agent considered the ping a
    /// success.
    Used(UsageCounts),
    /// The ping was not sent, or the vendor rejected it without billing it.
    Refused,
    /// The ping was interrupted or failed, and may have been billed.
    Unknown,
    /// The ping timed out, or seemed to succeed but reported no usage.
    Unaccounted,
    /// This version of the agent does not support pings.
    Unsupported,
}

impl Default for PingSize {
    fn default() -> Self {
        Self {
            input: 400,
            output: 100,
        }
    }
}

impl PingSize {
    /// Raises the expected size of future pings to cover a ping that used these tokens.
    pub(super) fn grow_to(&mut self, used: UsageCounts) {
        self.input = self.input.max(used.input);
        self.output = self.output.max(used.output);
    }
}

impl ScheduledPing {
    /// Whether a ping with this usage found the conversation in the cache.
    pub(crate) fn is_hit(&self, used: UsageCounts) -> bool {
        used.has_read_most_of(self.prefix)
    }
}

impl PingOutcome {
    /// Returns the usage to record for the ping, or `None` if the ping was free. A ping whose usage
    /// is unknown is charged at its estimate.
    pub fn charge(&self, ping: &ScheduledPing) -> Option<UsageCounts> {
        match *self {
            Self::Used(used) => Some(used),
            Self::Unknown | Self::Unaccounted => Some(ping.estimate),
            Self::Refused | Self::Unsupported => None,
        }
    }
}
