//! Each billed response once, however many lines and files repeat it.
//!
//! The outcome does not depend on the order in which usage is added, or on how often. So files can
//! be read in any order, and one that was moved or replaced can simply be read again.

mod caches;
mod entries;
mod pings;
mod spenders;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::entries::{Entries, Source};
use self::pings::Booked;
use self::spenders::{SpenderId, Spenders};
use crate::prices::Tariff;
use crate::usage::{
    Attribution, Completeness, ResponseKey, UnixMillis, UsageBatch, UsageGroup, UsageRecord,
};
use crate::warm::{BillingTerms, PingRecordKind};
use crate::{AgentId, SessionId, Total};

/// After a model's name.
const OF_PINGS: &str = " (keep-warm)";
/// After the name of a model that answered because another declined. Stored groups have no other place for that fact.
const OF_FALLBACK: &str = " (fallback)";

type Models = IndexMap<String, Arc<Tariff>>;

#[derive(Debug)]
pub struct Ledger {
    terms: BillingTerms,
    spenders: Spenders,
    models: Models,
    entries: Entries,
    pings: BTreeMap<ResponseKey, Booked>,
}

/// What one session spent on one model, within one slot of time.
#[derive(Debug, PartialEq)]
pub struct SpendLine<'a, S> {
    pub agent: &'a AgentId,
    pub session: &'a SessionId,
    /// The session that this one works for as a subagent, or else itself.
    pub owner: &'a SessionId,
    /// For pings, with their label.
    pub model: &'a str,
    pub is_ping_spend: bool,
    pub slot: S,
    pub total: Total,
}

impl Ledger {
    /// With room for about this many responses.
    pub fn new(terms: BillingTerms, expected: usize) -> Self {
        let entries = Entries::with_capacity(expected);
        Self {
            terms,
            spenders: Spenders::default(),
            models: IndexMap::new(),
            entries,
            pings: BTreeMap::new(),
        }
    }

    /// No money is kept, so every total is at the new prices from here on.
    pub fn set_terms(&mut self, terms: BillingTerms) {
        self.terms = terms;
        for (label, tariff) in &mut self.models {
            *tariff = self
                .terms
                .tariff(label.strip_suffix(OF_PINGS).unwrap_or(label));
        }
    }

    /// The name to give a run's model if it answered after another model declined. The ledger then charges
    /// the response to that model, whichever model other lines of the response name.
    pub fn fallback_label(model: &str) -> String {
        format!("{model}{OF_FALLBACK}")
    }

    pub fn add(&mut self, usage: &UsageBatch) {
        if let Some(origin) = &usage.origin {
            self.spenders.relate(&usage.agent, origin);
        }
        for run in &usage.groups {
            let (name, is_fallback) = parse_label(&run.model);
            let (spender, model) = (
                self.spenders.enter(&usage.agent, &run.session),
                self.enter_model(name, name),
            );
            let source = Source {
                spender,
                model,
                is_fallback,
                attribution: run.attribution,
                file_ends_at: usage.ends_at,
            };
            self.entries.add(source, &run.records, |old, new| {
                merge(old, new, &self.spenders, &self.models)
            });
        }
    }

    /// The part of `usage` that would change anything, which is all that needs storing.
    pub fn retain_new(&self, mut usage: UsageBatch) -> Option<UsageBatch> {
        usage.origin.take_if(|origin| self.spenders.knows(origin));
        usage.groups.retain_mut(
            |UsageGroup {
                 session,
                 model,
                 attribution,
                 records,
             }| {
                let (name, is_fallback) = parse_label(model);
                let Some((spender, model)) = self
                    .spenders
                    .find(session)
                    .zip(self.models.get_index_of(name))
                else {
                    return true;
                };
                let source = Source {
                    spender,
                    model,
                    is_fallback,
                    attribution: *attribution,
                    file_ends_at: usage.ends_at,
                };
                let changes = |old: (UsageRecord, &Source), new| {
                    merge(old, (new, &source), &self.spenders, &self.models) != (old.0, *old.1)
                };
                records.retain(|&new| {
                    self.entries
                        .get(source.id(new.key))
                        .is_none_or(|old| changes(old, new))
                });
                !records.is_empty()
            },
        );
        (usage.origin.is_some() || !usage.groups.is_empty()).then_some(usage)
    }

    /// The sessions whose totals may change when `usage` is added, to be asked before that.
    pub fn affected_sessions(&self, usage: &UsageBatch) -> BTreeSet<SessionId> {
        let records = usage.groups.iter().flat_map(|run| &run.records);
        let holders: BTreeSet<SpenderId> = records
            .filter_map(|it| Some(self.entries.get((it.key, None))?.1.spender))
            .collect();
        let origin = usage
            .origin
            .iter()
            .flat_map(|origin| origin.parent.iter().chain([&origin.session]));
        let named = usage.groups.iter().map(|run| &run.session).chain(origin);
        named
            .chain(
                holders
                    .into_iter()
                    .map(|spender| self.spenders.session(spender)),
            )
            .cloned()
            .collect()
    }

    /// These sessions with their forks, subagents and ancestors, whose totals depend on one another.
    pub fn with_relatives(&self, mut sessions: BTreeSet<SessionId>) -> BTreeSet<SessionId> {
        sessions.extend(self.spenders.relatives(&sessions));
        sessions
    }

    /// Adds up the responses of the `wanted` sessions that `slot` finds a place for.
    pub fn lines<S: Hash + Eq + Copy>(
        &self,
        wanted: impl Fn(&SessionId) -> bool,
        mut slot: impl FnMut(UnixMillis) -> Option<S>,
    ) -> Vec<SpendLine<'_, S>> {
        let is_wanted: Vec<bool> = self
            .spenders
            .ids()
            .map(|spender| wanted(self.spenders.session(spender)))
            .collect();
        let mut elders: FxHashMap<SpenderId, Vec<SpenderId>> = FxHashMap::default();
        let mut totals: IndexMap<(SpenderId, usize, S), Total, FxBuildHasher> = IndexMap::default();
        let counted = self.entries.iter().filter(|(it, source)| {
            is_wanted[source.spender.index()] && it.completeness != Completeness::CountedElsewhere
        });
        for (
            sighting,
            &Source {
                spender,
                model,
                attribution,
                ..
            },
        ) in counted
        {
            let Some(slot) = slot(sighting.at) else {
                continue;
            };
            let is_replay = attribution == Attribution::Anonymous && {
                let elders = elders
                    .entry(spender)
                    .or_insert_with(|| self.spenders.elders(spender));
                elders
                    .iter()
                    .any(|&elder| self.entries.get((sighting.key, Some(elder))).is_some())
            };
            if !is_replay {
                totals
                    .entry((spender, model, slot))
                    .or_default()
                    .add(&self.models[model].charge(&sighting));
            }
        }
        let mut labels = BTreeSet::new();
        for ping in self
            .pings
            .values()
            .filter(|it| is_wanted[it.spender.index()] && it.kind != PingRecordKind::Saving)
        {
            let Some(slot) = slot(ping.request.at) else {
                continue;
            };
            labels.insert(ping.model);
            totals
                .entry((ping.spender, ping.model, slot))
                .or_default()
                .add(&self.models[ping.model].charge(&ping.request));
        }
        let models: Vec<&str> = self.models.keys().map(String::as_str).collect();
        let line = |((spender, model, slot), total): ((SpenderId, usize, S), Total)| SpendLine {
            agent: self.spenders.agent(spender),
            session: self.spenders.session(spender),
            owner: self.spenders.session(self.spenders.owner(spender)),
            model: models[model],
            is_ping_spend: labels.contains(&model),
            slot,
            total,
        };
        totals.into_iter().map(line).collect()
    }

    fn enter_model(&mut self, label: &str, name: &str) -> usize {
        let known = self.models.get_index_of(label);
        known.unwrap_or_else(|| {
            self.models
                .insert_full(label.to_owned(), self.terms.tariff(name))
                .0
        })
    }
}

/// The model that a run's label names, and whether it is a fallback.
fn parse_label(label: &str) -> (&str, bool) {
    label
        .strip_suffix(OF_FALLBACK)
        .map_or((label, false), |name| (name, true))
}

/// What two sightings of a response come to, and the source that the response then has.
fn merge(
    (old, held): (UsageRecord, &Source),
    (new, offered): (UsageRecord, &Source),
    spenders: &Spenders,
    models: &Models,
) -> (UsageRecord, Source) {
    // If the lines of one response disagree on its model, one is garbled. Their order must not decide.
    let rank = |source: &Source| {
        models
            .get_index(source.model)
            .map(|(name, tariff)| (tariff.is_priced(), name))
    };
    if held.attribution == Attribution::Anonymous {
        // Only the first time that a session shows these counters is a request.
        return if (new.at, rank(held)) < (old.at, rank(offered)) {
            (new, *offered)
        } else {
            (old, *held)
        };
    }
    let claim = |source: &Source| {
        (
            source.attribution,
            source.file_ends_at,
            spenders.session(source.spender),
        )
    };
    let (merged, payer) = (
        old.merged(&new),
        if claim(offered) < claim(held) {
            offered
        } else {
            held
        },
    );
    if held.is_fallback != offered.is_fallback {
        // The other line describes the attempt that was declined, which has a row of its own.
        let (counts, model) = if held.is_fallback {
            (old.counts, held.model)
        } else {
            (new.counts, offered.model)
        };
        return (
            UsageRecord { counts, ..merged },
            Source {
                model,
                is_fallback: true,
                ..*payer
            },
        );
    }
    if (held.spender, held.attribution) == (offered.spender, offered.attribution)
        && held.model != offered.model
    {
        return (
            merged,
            if rank(offered) > rank(held) {
                *offered
            } else {
                *held
            },
        );
    }
    (merged, *payer)
}
