//! What one request left in the vendor's prompt cache, and what reading or rewriting that costs.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::prices::Tariff;
use crate::usage::{Completeness, UsageCounts, UsageRecord};
use crate::{AgentId, Money, Prices};

pub(crate) const HOUR: Duration = Duration::from_hours(1);
const LEAST_CACHED_UNASKED: u32 = 1_024;

/// How an agent's vendor caches.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
pub struct Caching {
    /// Of an entry that was not written for an hour.
    pub minutes: u64,
    pub offers_an_hour: bool,
    /// All of a prompt is cached, even if no write is reported.
    pub is_implicit: bool,
    /// It can be pinged while its turn waits on the user.
    pub pings_in_turn: bool,
}

/// All that turns a request into a [`CacheEntry`].
#[derive(Debug, Clone, PartialEq, Default)]
pub struct BillingTerms {
    prices: Prices,
    agents: BTreeMap<AgentId, Caching>,
    tariffs: HashMap<String, Arc<Tariff>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CacheEntry {
    pub model: String,
    pub request: UsageRecord,
    /// The tokens that it holds.
    pub prefix: u32,
    /// The tokens of the conversation that come after those.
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
    /// That of the latest write. A request that wrote nothing leaves it as it was `before`.
    pub(crate) fn lifetime_after(&self, counts: UsageCounts, before: Option<Duration>) -> Duration {
        let usual = Duration::from_mins(self.minutes);
        match counts.cache_write {
            0 => before.unwrap_or(usual),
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

    /// `before` is the lifetime of the session's last one. `None` if the request left nothing in the cache.
    pub fn cache(
        &mut self,
        agent: &AgentId,
        model: &str,
        request: UsageRecord,
        before: Option<Duration>,
    ) -> Option<CacheEntry> {
        let (caching, tariff) = (self.caching(agent), self.tariff(model));
        CacheEntry::of(
            model,
            tariff,
            request,
            caching,
            caching.lifetime_after(request.counts, before),
        )
    }

    pub(crate) fn has_price(&self, model: &str) -> bool {
        self.tariffs.get(model).map_or_else(
            || self.prices.tariff(model).is_priced(),
            |tariff| tariff.is_priced(),
        )
    }

    pub(crate) fn tariff(&mut self, model: &str) -> Arc<Tariff> {
        self.tariffs
            .entry(model.to_owned())
            .or_insert_with(|| self.prices.tariff(model).into())
            .clone()
    }
}

impl CacheEntry {
    pub(crate) fn of(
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
        let prefix = if caching.is_implicit && prompt >= LEAST_CACHED_UNASKED {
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

    /// Of another request like its own. `None` if the model is unpriced.
    pub fn cost(&self, counts: UsageCounts) -> Option<Money> {
        let total = self.tariff.charge(&UsageRecord {
            counts,
            completeness: Completeness::Complete,
            ..self.request
        });
        (total.unpriced == 0).then_some(total.cost)
    }

    /// What a return after its end pays for the prefix. It is also the bound on an epoch's pings.
    pub fn rewrite_cost(&self) -> Option<Money> {
        self.cost(self.writing(self.prefix))
    }

    /// What it is worth to read these tokens in place of writing them.
    pub fn saving(&self, tokens: u32) -> Money {
        let request = UsageRecord {
            counts: self.writing(tokens),
            ..self.request
        };
        self.tariff.saving(&request)
    }

    pub(crate) fn writing(&self, tokens: u32) -> UsageCounts {
        let cache_write_1h = if self.lifetime == HOUR { tokens } else { 0 };
        UsageCounts {
            cache_write: tokens,
            cache_write_1h,
            ..UsageCounts::default()
        }
    }
}
