//! The keep-warm pings that are in flight in a process.

use std::mem;
use std::time::Duration;

use crate::Money;
use crate::board::{Caller, Ticket};
use crate::warm::{PingRecord, ScheduledPing};

/// How long Smoor waits for a keep-warm ping to finish before giving up on the ping.
const PING_TIMEOUT: Duration = Duration::from_secs(60);

/// A keep-warm ping whose estimated cost has been recorded, and whose outcome is not known yet.
#[derive(Debug)]
pub(crate) struct PendingPing {
    /// The number that identifies the write of the ping's estimated cost to the store. The agent
    /// knows the ping by the same number.
    pub ticket: Ticket,
    pub ping: ScheduledPing,
    /// The record of the ping's cost. The ping holds the record itself, because after `/clear` its
    /// process belongs to another session.
    pub booking: PingRecord,
    pub cost_of_miss: Money,
}

/// How far a pending ping has got.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum PingStage {
    /// The ping's estimated cost is being saved. The ping has not been sent to the agent yet.
    SavingEstimate,
    Sent,
    /// The ping was sent and then cancelled. The agent still reports what the ping used.
    Cancelled,
}

/// The unfinished keep-warm pings of one agent process, oldest first. Each has a deadline.
#[derive(Debug, Default)]
pub(crate) struct PendingPings {
    entries: Vec<TrackedPing>,
}

#[derive(Debug)]
struct TrackedPing {
    ping: PendingPing,
    stage: PingStage,
    due: Duration,
    /// The callers that wait for the ping's outcome.
    waiters: Vec<Caller>,
}

impl PendingPings {
    pub(crate) fn add(&mut self, ping: PendingPing, now: Duration) {
        self.entries.push(TrackedPing {
            ping,
            stage: PingStage::SavingEstimate,
            due: now + PING_TIMEOUT,
            waiters: Vec::new(),
        });
    }

    /// Arranges for a request to be answered when the newest keep-warm ping finishes. Returns false
    /// if no ping is pending.
    pub(crate) fn wait_for_newest(&mut self, caller: Caller) -> bool {
        let Some(newest) = self.entries.last_mut() else {
            return false;
        };
        newest.waiters.push(caller);
        true
    }

    pub(crate) fn all(&self) -> Vec<(Ticket, PingStage)> {
        self.overdue(Duration::MAX)
    }

    pub(crate) fn overdue(&self, now: Duration) -> Vec<(Ticket, PingStage)> {
        self.entries
            .iter()
            .filter(|entry| entry.due <= now)
            .map(|entry| (entry.ping.ticket, entry.stage))
            .collect()
    }

    pub(crate) fn next_due(&self) -> Option<Duration> {
        self.entries.iter().map(|entry| entry.due).min()
    }

    /// Whether a keep-warm ping is waiting to be sent until its estimated cost is stored, by the
    /// save that `ticket` identifies.
    pub(crate) fn awaits_save(&self, ticket: Ticket) -> bool {
        self.all().contains(&(ticket, PingStage::SavingEstimate))
    }

    pub(crate) fn mark_sent(&mut self, ticket: Ticket) {
        if let Some(index) = self.index_of(ticket) {
            self.entries[index].stage = PingStage::Sent;
        }
    }

    /// Marks all pings as cancelled, and returns the callers that were waiting for them.
    pub(crate) fn cancel_all(&mut self) -> Vec<Caller> {
        let mut waiters = Vec::new();
        for entry in &mut self.entries {
            entry.stage = PingStage::Cancelled;
            waiters.extend(mem::take(&mut entry.waiters));
        }
        waiters
    }

    /// Removes a ping, and returns it with the callers that wait for it.
    pub(crate) fn take(&mut self, ticket: Ticket) -> Option<(PendingPing, Vec<Caller>)> {
        let entry = self.entries.remove(self.index_of(ticket)?);
        Some((entry.ping, entry.waiters))
    }

    pub(super) fn callers(&self) -> impl Iterator<Item = Caller> {
        self.entries
            .iter()
            .flat_map(|entry| entry.waiters.iter().copied())
    }

    fn index_of(&self, ticket: Ticket) -> Option<usize> {
        self.entries
            .iter()
            .position(|entry| entry.ping.ticket == ticket)
    }
}
