use std::collections::BTreeMap;

use super::Generation;
use crate::{Refusal, SessionId};

/// The cap on processes. A slot is taken before the spawn and freed after the reap, so no burst
/// of requests can overshoot it.
#[derive(Debug)]
pub(super) struct Pool {
    cap: usize,
    slots: BTreeMap<Generation, SessionId>,
    last: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PoolUse {
    pub used: usize,
    pub cap: usize,
}

impl Pool {
    pub(super) fn new(cap: usize) -> Self {
        Self { cap, slots: BTreeMap::new(), last: 0 }
    }

    pub(super) fn take(&mut self, id: &SessionId) -> Result<Generation, Refusal> {
        if self.slots.len() >= self.cap {
            return Err(Refusal::PoolFull { cap: self.cap });
        }
        self.last += 1;
        let generation = Generation(self.last);
        self.slots.insert(generation, id.clone());
        Ok(generation)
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

    pub(super) fn usage(&self) -> PoolUse {
        PoolUse { used: self.slots.len(), cap: self.cap }
    }
}
