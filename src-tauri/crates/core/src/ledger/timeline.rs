//! Works out the history of a session's prompt cache from the order of its requests and pings.

use std::time::Duration;

use jiff::Timestamp;

use super::models::{ModelId, Models};
use super::pings::{self, PingEntry};
use super::responses::ResponseOrigin;
use crate::usage::{Attribution, Completeness, UnixMillis, UsageRecord};
use crate::warm::{CacheEntry, CacheHistory, Caching, PingRecordKind, RequestGap};

/// The model requests of one session's main conversation, oldest first, and the session's keep-warm
/// pings. The ledger works out from them when the prompt cache was warm.
pub(super) struct Timeline<'a> {
    requests: Vec<TimelineRequest>,
    pings: Vec<&'a PingEntry>,
    caching: Caching,
    models: &'a Models,
}

struct TimelineRequest {
    record: UsageRecord,
    model: ModelId,
    /// The lifetime of the session's cache entry after this request.
    lifetime: Duration,
}

impl<'a> Timeline<'a> {
    /// Whether a model response counts for the session's prompt cache: the response is part of the
    /// main conversation, and both its usage and its time are known.
    pub(super) fn includes(record: &UsageRecord, source: &ResponseOrigin) -> bool {
        !matches!(
            source.attribution,
            Attribution::Side | Attribution::SideCopy
        ) && record.completeness >= Completeness::Partial
            && record.at != UnixMillis::UNKNOWN
    }

    pub(super) fn new(
        responses: impl Iterator<Item = (UsageRecord, &'a ResponseOrigin)>,
        pings: Vec<&'a PingEntry>,
        caching: Caching,
        models: &'a Models,
    ) -> Self {
        let mut responses: Vec<_> = responses.collect();
        // A call to an advisor model has the time of the response that it is part of, and is listed
        // after that response. The stable sort keeps that order, so the advisor's call is dropped.
        responses.sort_by_key(|(record, _)| record.at);
        responses.dedup_by_key(|(record, _)| record.at);

        let mut requests: Vec<TimelineRequest> = Vec::with_capacity(responses.len());
        for (record, source) in responses {
            let previous = requests.last().map(|request| request.lifetime);
            requests.push(TimelineRequest {
                record,
                model: source.model,
                lifetime: caching.lifetime_after(record.counts, previous),
            });
        }
        Self {
            requests,
            pings,
            caching,
            models,
        }
    }

    /// Returns the cache entry of the latest request, and the totals of the session's pings.
    pub(super) fn cache_history(&self) -> CacheHistory {
        let cache = self.requests.last().and_then(|last| self.cache_entry(last));
        let since = cache
            .as_ref()
            .map_or(UnixMillis::UNKNOWN, |cache| cache.request.at);
        let pings = || self.pings.iter().copied();
        let recent_pings = pings().filter(|ping| ping.request.at > since);
        CacheHistory {
            total: pings::total(pings(), self.models),
            spent: pings::total(recent_pings, self.models).cost,
            refreshed_at: self.last_hit_between(since, UnixMillis::UNKNOWN),
            cache,
        }
    }

    /// Returns the pause after each model request that left a cache entry, if `includes` accepts
    /// the pause's start and end.
    pub(super) fn gaps(
        &self,
        now: Timestamp,
        includes: impl Fn(Timestamp, Option<Timestamp>) -> bool,
    ) -> Vec<RequestGap> {
        let mut gaps = Vec::new();
        for (index, request) in self.requests.iter().enumerate() {
            let next = self.requests.get(index + 1);
            let end = next.and_then(|next| next.record.at.timestamp());
            if let Some(start) = request.record.at.timestamp()
                && includes(start, end)
                && let Some(cache) = self.cache_entry(request)
            {
                let length = end.unwrap_or(now).duration_since(start);
                gaps.push(self.gap(request, next, cache, length.try_into().unwrap_or_default()));
            }
        }
        gaps
    }

    /// Describes the pause between a model request, which left the entry `cache`, and the `next`
    /// request.
    fn gap(
        &self,
        request: &TimelineRequest,
        next: Option<&TimelineRequest>,
        cache: CacheEntry,
        length: Duration,
    ) -> RequestGap {
        let mut rebuilt = 0;
        let mut was_kept_warm = false;
        if let Some(next) = next
            && length >= cache.lifetime
            && next.model == request.model
            && next.record.counts.tokens().prompt() >= cache.prefix.into()
        {
            let counts = next.record.counts;
            if !counts.has_read_most_of(cache.prefix) {
                rebuilt = cache.prefix - counts.cache_read;
            } else if self
                .last_hit_between(request.record.at, next.record.at)
                .is_some()
            {
                rebuilt = cache.prefix;
                was_kept_warm = true;
            }
        }
        let has_default_lifetime = cache.lifetime == Duration::from_mins(self.caching.minutes);
        RequestGap {
            cache,
            length,
            rebuilt,
            was_kept_warm,
            could_last_an_hour: self.caching.offers_an_hour && has_default_lifetime,
        }
    }

    fn cache_entry(&self, request: &TimelineRequest) -> Option<CacheEntry> {
        CacheEntry::new(
            self.models.label(request.model),
            self.models.tariff(request.model).clone(),
            request.record,
            self.caching,
            request.lifetime,
        )
    }

    /// Returns the time of the last ping between `start` and `end` that hit the cache.
    fn last_hit_between(&self, start: UnixMillis, end: UnixMillis) -> Option<Timestamp> {
        self.pings
            .iter()
            .filter(|ping| ping.kind == PingRecordKind::Hit)
            .map(|ping| ping.request.at)
            .filter(|&sent| start < sent && sent < end)
            .max()?
            .timestamp()
    }
}
