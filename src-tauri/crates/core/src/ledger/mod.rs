//! The ledger, which counts each billed response once, however many lines and files repeat it.
//!
//! Totals depend neither on the order in which usage is added nor on how often the same usage is
//! added. Files can therefore be read in any order, and a file that was moved or replaced can
//! simply be read again. The ledger holds tokens and no money, so a change of prices applies to all
//! of it.

mod merge;
mod models;
mod pings;
mod responses;
mod spenders;
mod timeline;

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use indexmap::IndexMap;
use jiff::Timestamp;
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::merge::merge;
use self::models::{ModelId, Models, parse_label};
use self::pings::{PingEntry, Pings};
use self::responses::{ResponseOrigin, Responses};
use self::spenders::{SpenderId, Spenders};
use self::timeline::Timeline;
use crate::usage::{Attribution, Completeness, UnixMillis, UsageBatch, UsageGroup, UsageRecord};
use crate::warm::{BillingTerms, CacheHistory, PingRecord, PingRecordKind, PingTotal, RequestGap};
use crate::{AgentId, SessionId, Total};

/// All known token usage, from which spend is computed: the model responses that transcripts
/// record, and Smoor's own keep-warm pings.
#[derive(Debug)]
pub struct Ledger {
    spenders: Spenders,
    models: Models,
    responses: Responses,
    pings: Pings,
}

/// What one session spent on one model within one slot of time, such as a day.
#[derive(Debug, PartialEq)]
pub struct SpendLine<'a, S> {
    pub agent: &'a AgentId,
    pub session: &'a SessionId,
    /// The session whose spend includes this usage: the parent if this session is a subagent, or
    /// else this session itself.
    pub owner: &'a SessionId,
    /// The model's name. On a line for pings, the name ends with " (keep-warm)".
    pub model: &'a str,
    pub is_ping_spend: bool,
    pub slot: S,
    pub total: Total,
}

impl Ledger {
    /// Creates an empty ledger with room for about `expected_responses`.
    pub fn new(terms: BillingTerms, expected_responses: usize) -> Self {
        Self {
            spenders: Spenders::default(),
            models: Models::new(terms),
            responses: Responses::with_capacity(expected_responses),
            pings: Pings::default(),
        }
    }

    /// Sets the model prices. All totals, including those of past usage, use the new prices.
    pub fn set_terms(&mut self, terms: BillingTerms) {
        self.models.set_terms(terms);
    }

    /// Returns the name under which to record a model that answered after another model declined.
    /// The ledger charges the response to that model, even if other transcript lines of the same
    /// response name another.
    pub fn fallback_label(model: &str) -> String {
        models::fallback_label(model)
    }

    /// Adds the usage that was read from a file.
    pub fn add(&mut self, batch: &UsageBatch) {
        if let Some(origin) = &batch.origin {
            self.spenders.record_origin(&batch.agent, origin);
        }
        for group in &batch.groups {
            let (name, is_fallback) = parse_label(&group.model);
            let source = ResponseOrigin {
                spender: self.spenders.intern(&batch.agent, &group.session),
                model: self.models.intern(name),
                is_fallback,
                attribution: group.attribution,
                file_ends_at: batch.ends_at,
            };
            self.responses.add(source, &group.records, |old, new| {
                merge(old, new, &self.spenders, &self.models)
            });
        }
    }

    /// Adds the record of a keep-warm ping to the ledger, or replaces or removes the earlier record
    /// of the same ping.
    pub fn add_ping(&mut self, ping: &PingRecord) {
        if ping.kind == PingRecordKind::Void {
            self.pings.remove(ping.request.key);
        } else {
            let spender = self.spenders.intern(&ping.agent, &ping.session);
            let model = self.models.intern_for_pings(&ping.model);
            self.pings.insert(spender, model, ping);
        }
    }

    /// Reduces a `batch` of token usage to the part that would change the ledger, which is all that
    /// has to be stored. Returns `None` if nothing is left.
    pub fn retain_new(&self, mut batch: UsageBatch) -> Option<UsageBatch> {
        batch.origin = batch.origin.filter(|origin| !self.spenders.knows(origin));
        for group in &mut batch.groups {
            if let Some(source) = self.known_source(group, batch.ends_at) {
                group.records.retain(|&record| self.is_new(record, &source));
            }
        }
        batch.groups.retain(|group| !group.records.is_empty());
        (batch.origin.is_some() || !batch.groups.is_empty()).then_some(batch)
    }

    /// Returns the sessions whose totals may change when `batch` is added. Call this before adding
    /// the batch, because a response can move from one session to another.
    pub fn affected_sessions(&self, batch: &UsageBatch) -> BTreeSet<SessionId> {
        let records = batch.groups.iter().flat_map(|group| &group.records);
        let payers: BTreeSet<SpenderId> = records
            .filter_map(|record| self.responses.get((record.key, None)))
            .map(|(_, source)| source.spender)
            .collect();

        let mut sessions: BTreeSet<&SessionId> =
            batch.groups.iter().map(|group| &group.session).collect();
        sessions.extend(payers.into_iter().map(|id| self.spenders.session(id)));
        if let Some(origin) = &batch.origin {
            sessions.insert(&origin.session);
            sessions.extend(&origin.parent);
        }
        sessions.into_iter().cloned().collect()
    }

    /// Adds the forks, subagents and ancestors of `sessions`, whose totals depend on one another.
    pub fn with_relatives(&self, mut sessions: BTreeSet<SessionId>) -> BTreeSet<SessionId> {
        sessions.extend(self.spenders.relatives(&sessions));
        sessions
    }

    /// Adds up the model responses and keep-warm pings of the `wanted` sessions by session, model
    /// and period, such as a day. `slot_of` assigns a period to each time, or returns `None` to
    /// leave that time out.
    pub fn lines<S: Hash + Eq + Copy>(
        &self,
        wanted: impl Fn(&SessionId) -> bool,
        mut slot_of: impl FnMut(UnixMillis) -> Option<S>,
    ) -> Vec<SpendLine<'_, S>> {
        let wanted = self.spenders.select(wanted);
        let mut totals: IndexMap<(SpenderId, ModelId, S), Total, FxBuildHasher> =
            IndexMap::default();
        let mut charge = |spender, model, slot, record: &UsageRecord| {
            let cost = self.models.tariff(model).charge(record);
            totals.entry((spender, model, slot)).or_default().add(&cost);
        };

        let mut predecessors = FxHashMap::default();
        for (record, source) in self.responses.iter() {
            if wanted.contains(source.spender)
                && record.completeness != Completeness::CountedElsewhere
                && let Some(slot) = slot_of(record.at)
                && !self.is_replayed(&record, source, &mut predecessors)
            {
                charge(source.spender, source.model, slot, &record);
            }
        }
        let mut ping_models = BTreeSet::new();
        for ping in self.pings.iter() {
            if wanted.contains(ping.spender)
                && ping.kind != PingRecordKind::Saving
                && let Some(slot) = slot_of(ping.request.at)
            {
                ping_models.insert(ping.model);
                charge(ping.spender, ping.model, slot, &ping.request);
            }
        }

        totals
            .into_iter()
            .map(|((spender, model, slot), total)| SpendLine {
                agent: self.spenders.agent(spender),
                session: self.spenders.session(spender),
                owner: self.spenders.session(self.spenders.owner(spender)),
                model: self.models.label(model),
                is_ping_spend: ping_models.contains(&model),
                slot,
                total,
            })
            .collect()
    }

    /// Adds up the pings of all sessions, at the times for which `includes` is true.
    pub fn ping_total(&self, includes: impl Fn(UnixMillis) -> bool) -> PingTotal {
        let included = self.pings.iter().filter(|ping| includes(ping.request.at));
        pings::total(included, &self.models)
    }

    /// Returns the latest cache entry and the pings of each of the `wanted` sessions.
    pub fn cache_histories(
        &self,
        wanted: impl Fn(&SessionId) -> bool,
    ) -> HashMap<&SessionId, CacheHistory> {
        self.timelines(wanted)
            .map(|(spender, timeline)| (self.spenders.session(spender), timeline.cache_history()))
            .collect()
    }

    /// Returns the pauses between model requests in all sessions other than subagents. `includes`
    /// chooses pauses by their start and their end. The pause after a session's last request has no
    /// end, and lasts until `now`.
    pub fn gaps(
        &self,
        now: Timestamp,
        includes: impl Fn(Timestamp, Option<Timestamp>) -> bool,
    ) -> Vec<RequestGap> {
        self.timelines(|session| self.spenders.is_own_owner(session))
            .flat_map(|(_, timeline)| timeline.gaps(now, &includes))
            .collect()
    }

    /// Returns the ledger's internal ids for the session and the model of a group of usage records,
    /// or `None` if the ledger has not seen one of them.
    fn known_source(&self, group: &UsageGroup, file_ends_at: UnixMillis) -> Option<ResponseOrigin> {
        let (name, is_fallback) = parse_label(&group.model);
        Some(ResponseOrigin {
            spender: self.spenders.find(&group.session)?,
            model: self.models.find(name)?,
            is_fallback,
            attribution: group.attribution,
            file_ends_at,
        })
    }

    /// Whether adding a usage record would add a model response to the ledger, or change a
    /// response.
    fn is_new(&self, record: UsageRecord, source: &ResponseOrigin) -> bool {
        let Some(old) = self.responses.get(source.response_id(record.key)) else {
            return true;
        };
        merge(old, (record, source), &self.spenders, &self.models) != (old.0, *old.1)
    }

    /// Whether a usage record without an id only repeats a response of a session that this session
    /// was forked from. `predecessors` caches those sessions between calls.
    fn is_replayed(
        &self,
        record: &UsageRecord,
        source: &ResponseOrigin,
        predecessors: &mut FxHashMap<SpenderId, Vec<SpenderId>>,
    ) -> bool {
        source.attribution == Attribution::Anonymous
            && predecessors
                .entry(source.spender)
                .or_insert_with(|| self.spenders.predecessors(source.spender))
                .iter()
                .any(|&earlier| self.responses.get((record.key, Some(earlier))).is_some())
    }

    /// Lists the model requests and pings of each `wanted` session in time order. The lists are
    /// built one at a time, because a copy of every request would double the ledger's memory.
    fn timelines(
        &self,
        wanted: impl Fn(&SessionId) -> bool,
    ) -> impl Iterator<Item = (SpenderId, Timeline<'_>)> {
        let wanted = self.spenders.select(wanted);
        let mut sessions: FxHashMap<SpenderId, (Vec<usize>, Vec<&PingEntry>)> =
            FxHashMap::default();
        for (row, (record, source)) in self.responses.iter().enumerate() {
            if wanted.contains(source.spender) && Timeline::includes(&record, source) {
                let (rows, _) = sessions.entry(source.spender).or_default();
                rows.push(row);
            }
        }
        for ping in self.pings.iter() {
            if wanted.contains(ping.spender) {
                let (_, pings) = sessions.entry(ping.spender).or_default();
                pings.push(ping);
            }
        }
        sessions.into_iter().map(|(spender, (rows, pings))| {
            let responses = rows.into_iter().map(|row| self.responses.row(row));
            let caching = self.models.caching(self.spenders.agent(spender));
            (
                spender,
                Timeline::new(responses, pings, caching, &self.models),
            )
        })
    }
}
