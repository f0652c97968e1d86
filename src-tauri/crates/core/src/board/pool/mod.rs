use std::collections::BTreeMap;
use std::time::Duration;

use super::Generation;
use crate::SessionId;

/// The slots in use. One is taken before the spawn and freed after the reap.
#[derive(Debug, Default)]
pub(super) struct Pool {
    slots: BTreeMap<Generation, SessionId>,
    last: u64,
    /// No process is started before this time. The first step at or after it clears it.
    pub next_start: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PoolUsage {
    pub used: usize,
    pub cap: usize,
    /// Sessions whose work a quit would cut short.
    pub live: usize,
    /// Messages that no process has yet.
    pub waiting: usize,
    pub memory: u64,
}

impl Pool {
    pub(super) fn take(&mut self, id: &SessionId) -> Generation {
        self.last += 1;
        self.slots.insert(Generation(self.last), id.clone());
        Generation(self.last)
    }

    pub(super) fn release(&mut self, generation: Generation) -> Option<SessionId> {
        self.slots.remove(&generation)
    }

    pub(super) fn transfer(&mut self, generation: Generation, id: SessionId) {
        self.slots.entry(generation).and_modify(|owner| *owner = id);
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
}
