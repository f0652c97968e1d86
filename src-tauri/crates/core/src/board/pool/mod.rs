//! The pool of process slots.
//!
//! A slot is taken before a process is spawned and freed after the process has been reaped, so the
//! number of slots in use is never below the number of running agents.

mod allocation;

use std::collections::BTreeMap;
use std::time::Duration;

pub(super) use self::allocation::{PoolMove, free_slots, next_move, outdated_queue_positions};

use super::Generation;
use crate::SessionId;

/// The shortest time between the starts of two agent processes. Agents that refresh the same login
/// at the same moment can sign each other out.
pub(super) const START_INTERVAL: Duration = Duration::from_millis(250);

/// How much of the pool is in use, for the status display.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PoolUsage {
    /// The number of the pool's process slots that are in use.
    pub used: usize,
    /// The most agent processes that the pool runs at once.
    pub cap: usize,
    /// The number of sessions whose work a quit would interrupt.
    pub live: usize,
    /// The number of terminal sessions with something that a quit would lose, such as unsent text.
    pub held: usize,
    /// The number of messages that have not reached a process yet.
    pub waiting: usize,
    /// The memory that all hosted processes use, in bytes.
    pub memory: u64,
}

/// The pool's process slots that are in use, each with the session that owns the slot.
#[derive(Debug, Default)]
pub(super) struct Pool {
    slots: BTreeMap<Generation, SessionId>,
    last_generation: u64,
    next_start: Option<Duration>,
}

impl Pool {
    /// Gives a session a process slot, and holds back the starts of other sessions for
    /// [`START_INTERVAL`].
    pub(super) fn acquire(&mut self, id: &SessionId, now: Duration) -> Generation {
        self.last_generation += 1;
        let generation = Generation(self.last_generation);
        self.slots.insert(generation, id.clone());
        self.next_start = Some(now + START_INTERVAL);
        generation
    }

    /// Frees a slot, and returns the session that owned it.
    pub(super) fn release(&mut self, generation: Generation) -> Option<SessionId> {
        self.slots.remove(&generation)
    }

    /// Gives a process's slot to the session that the process has moved to, as after `/clear`.
    pub(super) fn transfer(&mut self, generation: Generation, id: &SessionId) {
        if let Some(owner) = self.slots.get_mut(&generation) {
            owner.clone_from(id);
        }
    }

    pub(super) fn owner(&self, generation: Generation) -> Option<&SessionId> {
        self.slots.get(&generation)
    }

    pub(super) fn slot_of(&self, id: &SessionId) -> Option<Generation> {
        self.slots
            .iter()
            .find(|(_, owner)| *owner == id)
            .map(|(generation, _)| *generation)
    }

    pub(super) fn used(&self) -> usize {
        self.slots.len()
    }

    /// The time before which no agent process may start, which spaces the starts apart.
    ///
    /// The time stays set, even when it is in the past, until the board calls [`Self::advance_to`].
    /// The deadline of a session that waits for its start therefore cannot vanish.
    pub(super) fn next_start(&self) -> Option<Duration> {
        self.next_start
    }

    /// Lets the next process start, if the minimum interval since the last start has passed.
    pub(super) fn advance_to(&mut self, now: Duration) {
        if self.next_start.is_some_and(|at| at <= now) {
            self.next_start = None;
        }
    }
}
