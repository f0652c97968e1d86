//! The entry that a request leaves in the vendor's prompt cache, and what reading or rewriting that
//! entry costs.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::prices::Tariff;
use crate::usage::{Completeness, UsageCounts, UsageRecord};
use crate::{AgentId, Money, Prices};

pub(crate) const HOUR: Duration = Duration::from_hours(1);
/// The fewest input tokens that a request must have for a vendor to cache it without being asked
/// to.
const MIN_IMPLICITLY_CACHED_TOKENS: u32 = 1_024;

/// How the prompt cache of an agent's vendor behaves.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
pub struct Caching {
    /// The default lifetime of a cache entry, in minutes.
    pub minutes: u64,
    /// Whether the agent can request a lifetime of one hour instead.
    pub offers_an_hour: bool,
    /// Whether the vendor caches a request's entire input even if no cache write is reported.
    pub is_implicit: bool,
    /// Whether the agent can send a keep-warm ping while its turn is waiting for the user.
    pub pings_in_turn: bool,
}

/// The prices of models and the caching behavior of agents: all that is needed to turn a request
/// into a cost and a [`CacheEntry`].
#[derive(Debug, Clone, PartialEq, Default)]
pub struct BillingTerms {
    prices: Prices,
    agents: BTreeMap<AgentId, Caching>,
    /// The prices that have been looked up so far, by model.
    tariffs: HashMap<String, Arc<Tariff>>,
}

/// What one request left in the vendor's prompt cache.
#[derive(Debug, Clone, PartialEq)]
pub struct CacheEntry {
    pub model: String,
    pub request: UsageRecord,
    /// The number of tokens that the cache entry holds, counted from the start of the conversation.
    pub prefix: u32,
    /// The number of tokens at the end of the conversation that are not in the prompt cache yet.
    pub tail: u32,
    pub lifetime: Duration,
    tariff: Arc<Tariff>,
}

impl Default for Caching {
    fn default() -> Self {
        Self {
            minutes: 5,
            offers_an_hour: false,
            is_implicit: false,
            pings_in_turn: true,
        }
    }
}

impl Caching {
    /// Returns the lifetime of a session's cache entry after a request with these counts. The
    /// latest write sets the lifetime, so a request that wrote nothing keeps the `previous`
    /// lifetime.
    pub(crate) fn lifetime_after(
        &self,
        counts: UsageCounts,
        previous: Option<Duration>,
    ) -> Duration {
        let usual = Duration::from_mins(self.minutes);
        match counts.cache_write {
            0 => previous.unwrap_or(usual),
            written if counts.cache_write_1h >= written => HOUR,
            _ => usual,
        }
    }
}

impl BillingTerms {
    pub fn new(prices: Prices, agents: BTreeMap<AgentId, Caching>) -> Self {
        Self {
            prices,
            agents,
            tariffs: HashMap::new(),
        }
    }

    pub fn caching(&self, agent: &AgentId) -> Caching {
        self.agents.get(agent).copied().unwrap_or_default()
    }

    /// Returns the entry that `request` left in the cache, or `None` if it left nothing. `previous`
    /// is the lifetime of the session's previous entry.
    pub fn cache(
        &mut self,
        agent: &AgentId,
        model: &str,
        request: UsageRecord,
        previous: Option<Duration>,
    ) -> Option<CacheEntry> {
        let (caching, tariff) = (self.caching(agent), self.tariff(model));
        CacheEntry::new(
            model,
            tariff,
            request,
            caching,
            caching.lifetime_after(request.counts, previous),
        )
    }

    pub(crate) fn has_price(&self, model: &str) -> bool {
        self.tariffs.get(model).map_or_else(
            || self.prices.tariff(model).is_priced(),
            |tariff| tariff.is_priced(),
        )
    }

    /// Returns a model's prices, which are looked up only once.
    pub(crate) fn tariff(&mut self, model: &str) -> Arc<Tariff> {
        self.tariffs
            .entry(model.to_owned())
            .or_insert_with(|| self.prices.tariff(model).into())
            .clone()
    }
}

impl CacheEntry {
    /// Creates the cache entry that a model request left. Returns `None` if the request neither
    /// read nor wrote the cache.
    pub(crate) fn new(
        model: &str,
        tariff: Arc<Tariff>,
        request: UsageRecord,
        caching: Caching,
        lifetime: Duration,
    ) -> Option<Self> {
        let UsageCounts {
            input,
            output,
            cache_read,
            cache_write,
            ..
        } = request.counts;
        let reported = cache_read.saturating_add(cache_write);
        let prompt = reported.saturating_add(input);
        let prefix = if caching.is_implicit && prompt >= MIN_IMPLICITLY_CACHED_TOKENS {
            prompt
        } else {
            reported
        };
        let tail = (prompt - prefix).saturating_add(output);
        (prefix > 0).then(|| Self {
            model: model.to_owned(),
            request,
            prefix,
            tail,
            lifetime,
            tariff,
        })
    }

    /// Returns the cost of a request with these counts, at the model, speed and date of this
    /// entry's request. Returns `None` if the model has no price.
    pub fn cost(&self, counts: UsageCounts) -> Option<Money> {
        let total = self.tariff.charge(&UsageRecord {
            counts,
            completeness: Completeness::Complete,
            ..self.request
        });
        (total.unpriced == 0).then_some(total.cost)
    }

    /// Returns what the next request pays to write the conversation to the cache again once the
    /// entry has expired. The pings that keep the entry warm may never cost more than this amount.
    pub fn rewrite_cost(&self) -> Option<Money> {
        self.cost(self.write_counts(self.prefix))
    }

    /// Returns how much less it costs to read this many tokens from the cache than to write them.
    pub fn saving(&self, tokens: u32) -> Money {
        let request = UsageRecord {
            counts: self.write_counts(tokens),
            ..self.request
        };
        self.tariff.saving(&request)
    }

    /// Returns the usage of writing this many tokens to the cache, with the same lifetime as this
    /// entry.
    pub(crate) fn write_counts(&self, tokens: u32) -> UsageCounts {
        let cache_write_1h = if self.lifetime == HOUR { tokens } else { 0 };
        UsageCounts {
            cache_write: tokens,
            cache_write_1h,
            ..UsageCounts::default()
        }
    }
}
