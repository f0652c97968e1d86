//! Each billed response once, however many lines and files repeat it.
//!
//! The outcome does not depend on the order in which usage is added, or on how often. So files can
//! be read in any order, and one that was moved or replaced can simply be read again.

mod payers;

use std::collections::BTreeSet;
use std::hash::Hash;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::payers::{PayerId, Payers};
use crate::prices::Tariff;
use crate::usage::{Extent, Key, Moment, Run, Sighting, Standing, Usage};
use crate::{AgentId, Prices, SessionId, Total};

#[derive(Debug)]
pub struct Ledger {
    prices: Prices,
    payers: Payers,
    models: IndexMap<String, Tariff>,
    /// An anonymous response is known only together with its payer.
    entries: IndexMap<(Key, Option<PayerId>), Entry, FxBuildHasher>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Entry {
    sighting: Sighting,
    payer: PayerId,
    model: u32,
    standing: Standing,
    file_ends_at: Moment,
}

/// What one session spent on one model, within one slot of time.
#[derive(Debug, PartialEq)]
pub struct Line<'a, S> {
    pub agent: &'a AgentId,
    pub session: &'a SessionId,
    /// The session that this one works for as a subagent, or else itself.
    pub owner: &'a SessionId,
    pub model: &'a str,
    pub slot: S,
    pub total: Total,
}

impl Ledger {
    pub fn new(prices: Prices) -> Self {
        Self { prices, payers: Payers::default(), models: IndexMap::new(), entries: IndexMap::default() }
    }

    pub fn add(&mut self, usage: &Usage) {
        if let Some(origin) = &usage.origin {
            self.payers.relate(&usage.agent, origin);
        }
        for run in &usage.runs {
            let (payer, model) = (self.payers.enter(&usage.agent, &run.session), self.enter_model(&run.model));
            for &sighting in &run.sightings {
                let new = Entry { sighting, payer, model, standing: run.standing, file_ends_at: usage.ends_at };
                self.entries.entry(new.id()).and_modify(|old| *old = old.merged(&new, &self.payers)).or_insert(new);
            }
        }
    }

    /// The part of `usage` that would change anything, which is all that needs storing.
    pub fn news(&self, mut usage: Usage) -> Option<Usage> {
        usage.origin.take_if(|origin| self.payers.knows(origin));
        usage.runs.retain_mut(|Run { session, standing, sightings, .. }| {
            let Some(payer) = self.payers.find(session) else { return true };
            sightings.retain(|&sighting| {
                let new = Entry { sighting, payer, model: 0, standing: *standing, file_ends_at: usage.ends_at };
                self.entries.get(&new.id()).is_none_or(|old| old.merged(&new, &self.payers) != *old)
            });
            !sightings.is_empty()
        });
        (usage.origin.is_some() || !usage.runs.is_empty()).then_some(usage)
    }

    /// The sessions whose totals may change when `usage` is added, to be asked before that.
    pub fn concerned(&self, usage: &Usage) -> BTreeSet<SessionId> {
        let sightings = usage.runs.iter().flat_map(|run| &run.sightings);
        let holders: BTreeSet<PayerId> =
            sightings.filter_map(|it| Some(self.entries.get(&(it.key, None))?.payer)).collect();
        let origin = usage.origin.iter().flat_map(|origin| origin.parent.iter().chain([&origin.session]));
        let named = usage.runs.iter().map(|run| &run.session).chain(origin);
        named.chain(holders.into_iter().map(|payer| self.payers.session(payer))).cloned().collect()
    }

    /// These sessions with their forks, subagents and ancestors, whose totals depend on one another.
    pub fn with_relatives(&self, mut sessions: BTreeSet<SessionId>) -> BTreeSet<SessionId> {
        sessions.extend(self.payers.relatives(&sessions));
        sessions
    }

    /// Adds up the responses of the `wanted` sessions that `slot` finds a place for.
    pub fn lines<S: Hash + Eq + Copy>(
        &self,
        wanted: impl Fn(&SessionId) -> bool,
        mut slot: impl FnMut(Moment) -> Option<S>,
    ) -> Vec<Line<'_, S>> {
        let is_wanted: Vec<bool> = self.payers.ids().map(|payer| wanted(self.payers.session(payer))).collect();
        let mut elders: FxHashMap<PayerId, Vec<PayerId>> = FxHashMap::default();
        let mut totals: IndexMap<(PayerId, u32, S), Total, FxBuildHasher> = IndexMap::default();
        for entry in
            self.entries.values().filter(|it| is_wanted[it.payer.index()] && it.sighting.extent != Extent::Echo)
        {
            let Some(slot) = slot(entry.sighting.at) else { continue };
            let is_replay = entry.standing == Standing::Anonymous && {
                let elders = elders.entry(entry.payer).or_insert_with(|| self.payers.elders(entry.payer));
                elders.iter().any(|&elder| self.entries.contains_key(&(entry.sighting.key, Some(elder))))
            };
            if !is_replay {
                let total = self.models[entry.model as usize].charge(&entry.sighting);
                totals.entry((entry.payer, entry.model, slot)).or_default().add(&total);
            }
        }
        let models: Vec<&str> = self.models.keys().map(String::as_str).collect();
        let line = |((payer, model, slot), total): ((PayerId, u32, S), Total)| Line {
            agent: self.payers.agent(payer),
            session: self.payers.session(payer),
            owner: self.payers.session(self.payers.owner(payer)),
            model: models[model as usize],
            slot,
            total,
        };
        totals.into_iter().map(line).collect()
    }

    fn enter_model(&mut self, name: &str) -> u32 {
        let known = self.models.get_index_of(name);
        known.unwrap_or_else(|| self.models.insert_full(name.to_owned(), self.prices.tariff(name)).0) as u32
    }
}

impl Entry {
    fn id(&self) -> (Key, Option<PayerId>) {
        (self.sighting.key, (self.standing == Standing::Anonymous).then_some(self.payer))
    }

    fn merged(&self, other: &Self, payers: &Payers) -> Self {
        if self.standing == Standing::Anonymous {
            // Only the first time that a session shows these counters is a request.
            return if other.sighting.at < self.sighting.at { *other } else { *self };
        }
        let claim = |entry: &Self| (entry.standing, entry.file_ends_at, payers.session(entry.payer));
        let owner = if claim(other) < claim(self) { other } else { self };
        Self { sighting: self.sighting.merged(&other.sighting), ..*owner }
    }
}
