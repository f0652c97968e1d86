//! What the order of a conversation's requests shows of its prompt cache.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::Ledger;
use super::pings::Booked;
use super::spenders::SpenderId;
use crate::SessionId;
use crate::usage::{Attribution, Completeness, UnixMillis, UsageRecord};
use crate::warm::{CacheEntry, CacheHistory, PingRecordKind, RequestGap};

/// One session's own requests in order, each with its model, and its pings.
struct Conversation<'a> {
    requests: Vec<(UsageRecord, usize)>,
    pings: Vec<&'a Booked>,
}

impl Ledger {
    pub fn cache_histories(
        &self,
        wanted: impl Fn(&SessionId) -> bool,
    ) -> HashMap<&SessionId, CacheHistory> {
        let warming = |(spender, conversation): (SpenderId, Conversation)| {
            let last = conversation
                .requests
                .last()
                .zip(self.lifetimes(spender, &conversation).last());
            let cache = last.and_then(|(request, lifetime)| self.cache(spender, request, lifetime));
            let since = cache
                .as_ref()
                .map_or(UnixMillis::UNKNOWN, |cache| cache.request.at);
            let warming = CacheHistory {
                total: self.total_of(conversation.pings.iter().copied()),
                spent: self
                    .total_of(
                        conversation
                            .pings
                            .iter()
                            .copied()
                            .filter(|ping| ping.request.at > since),
                    )
                    .cost,
                refreshed_at: conversation.last_hit(since, UnixMillis::UNKNOWN),
                cache,
            };
            (self.spenders.session(spender), warming)
        };
        self.conversations(wanted).map(warming).collect()
    }

    /// After each request that `counts`, by its own time and that of the next. The last lasts until `now`.
    pub fn gaps(
        &self,
        now: Timestamp,
        counts: impl Fn(Timestamp, Option<Timestamp>) -> bool,
    ) -> Vec<RequestGap> {
        let mut gaps = Vec::new();
        for (spender, conversation) in self.conversations(|session| self.works_for_itself(session))
        {
            for (index, lifetime) in self.lifetimes(spender, &conversation).enumerate() {
                gaps.extend(self.gap(spender, &conversation, index, lifetime, now, &counts));
            }
        }
        gaps
    }

    fn gap(
        &self,
        spender: SpenderId,
        conversation: &Conversation,
        index: usize,
        lifetime: Duration,
        now: Timestamp,
        counts: impl Fn(Timestamp, Option<Timestamp>) -> bool,
    ) -> Option<RequestGap> {
        let (own, next) = (
            &conversation.requests[index],
            conversation.requests.get(index + 1),
        );
        let (start, end) = (
            own.0.at.timestamp()?,
            next.and_then(|(next, _)| next.at.timestamp()),
        );
        let cache = counts(start, end).then(|| self.cache(spender, own, lifetime))??;
        let length: Duration = end
            .unwrap_or(now)
            .duration_since(start)
            .try_into()
            .unwrap_or_default();
        let has_prefix = |(next, model): &&(UsageRecord, usize)| {
            *model == own.1 && next.counts.tokens().prompt() >= cache.prefix.into()
        };
        let (was_kept_warm, rebuilt) = match next.filter(|_| length >= lifetime).filter(has_prefix)
        {
            Some((next, _)) if !next.counts.has_read_most_of(cache.prefix) => {
                (false, cache.prefix - next.counts.cache_read)
            }
            Some((next, _)) if conversation.last_hit(own.0.at, next.at).is_some() => {
                (true, cache.prefix)
            }
            _ => (false, 0),
        };
        let caching = self.terms.caching(self.spenders.agent(spender));
        let could_last_an_hour =
            caching.offers_an_hour && lifetime == Duration::from_mins(caching.minutes);
        Some(RequestGap {
            cache,
            length,
            rebuilt,
            was_kept_warm,
            could_last_an_hour,
        })
    }

    fn works_for_itself(&self, session: &SessionId) -> bool {
        self.spenders
            .find(session)
            .is_some_and(|spender| self.spenders.owner(spender) == spender)
    }

    /// One at a time, since a copy of every request would double the ledger's memory.
    fn conversations(
        &self,
        wanted: impl Fn(&SessionId) -> bool,
    ) -> impl Iterator<Item = (SpenderId, Conversation<'_>)> {
        let is_wanted: Vec<bool> = self
            .spenders
            .ids()
            .map(|spender| wanted(self.spenders.session(spender)))
            .collect();
        let mut all: FxHashMap<SpenderId, (Vec<usize>, Vec<&Booked>)> = FxHashMap::default();
        for (row, (request, source)) in self.entries.iter().enumerate() {
            let is_aside = matches!(
                source.attribution,
                Attribution::Side | Attribution::SideCopy
            );
            let is_own = !is_aside
                && request.completeness >= Completeness::Partial
                && request.at != UnixMillis::UNKNOWN;
            if is_own && is_wanted[source.spender.index()] {
                all.entry(source.spender).or_default().0.push(row);
            }
        }
        for ping in self
            .pings
            .values()
            .filter(|ping| is_wanted[ping.spender.index()])
        {
            all.entry(ping.spender).or_default().1.push(ping);
        }
        all.into_iter().map(|(spender, (rows, pings))| {
            let read = rows.into_iter().map(|row| self.entries.read(row));
            let mut requests =
                Vec::from_iter(read.map(|(request, source)| (request, source.model)));
            // An advisor's call has the time of the response that it is part of, and comes after it.
            requests.sort_by_key(|(request, _)| request.at);
            requests.dedup_by_key(|(request, _)| request.at);
            (spender, Conversation { requests, pings })
        })
    }

    fn lifetimes(
        &self,
        spender: SpenderId,
        conversation: &Conversation,
    ) -> impl Iterator<Item = Duration> {
        let caching = self.terms.caching(self.spenders.agent(spender));
        conversation
            .requests
            .iter()
            .scan(None, move |last, (request, _)| {
                *last = Some(caching.lifetime_after(request.counts, *last));
                *last
            })
    }

    fn cache(
        &self,
        spender: SpenderId,
        &(request, model): &(UsageRecord, usize),
        lifetime: Duration,
    ) -> Option<CacheEntry> {
        let (name, tariff) = self.models.get_index(model)?;
        CacheEntry::of(
            name,
            tariff.clone(),
            request,
            self.terms.caching(self.spenders.agent(spender)),
            lifetime,
        )
    }
}

impl Conversation<'_> {
    fn last_hit(&self, after: UnixMillis, before: UnixMillis) -> Option<Timestamp> {
        let hits = self
            .pings
            .iter()
            .filter(|ping| ping.kind == PingRecordKind::Hit)
            .map(|ping| ping.request.at);
        hits.filter(|at| after < *at && *at < before)
            .max()?
            .timestamp()
    }
}
