//! Computes what a request cost, from the rates that applied to its model on its date, at its
//! prompt size and speed.
//!
//! No rate is ever guessed. A model without a price is reported as unpriced, and a missing
//! surcharge makes the cost a lower bound.

mod names;
mod table;

use std::collections::BTreeSet;

use jiff::civil::Date;
use jiff::tz::Offset;

use self::names::ModelName;
use crate::usage::{Completeness, Speed, UnixMillis, UsageCounts, UsageRecord};
use crate::{Money, Tokens, Total};

/// The price multiplier for the flex service tier, for a model whose flex prices the table does not
/// list.
const FLEX_DISCOUNT: Factor = Factor { times: 1, over: 2 };
/// The price multiplier for a request that is processed within one geographic region.
const REGIONAL_PREMIUM: Factor = Factor {
    times: 11,
    over: 10,
};

/// The embedded price table together with the user's custom prices, which take precedence.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Prices {
    pub custom: Vec<CustomPrice>,
}

/// A price that the user has set for a model.
#[derive(Debug, Clone, PartialEq)]
pub struct CustomPrice {
    pub model: String,
    /// The first day on which the price applies, or `None` if it has always applied.
    pub since: Option<Date>,
    pub rates: Rates,
}

/// One model's price for each kind of token. Without a price of its own, a one-hour cache write
/// costs as much as a five-minute write, and any other cached token costs as much as ordinary
/// input.
#[derive(Debug, Clone, PartialEq)]
pub struct Rates {
    pub input: Rate,
    pub output: Rate,
    pub cache_read: Option<Rate>,
    pub cache_write_5m: Option<Rate>,
    pub cache_write_1h: Option<Rate>,
    pub web_search: Option<Money>,
}

/// The price of one token, which can depend on how many input tokens the request has.
#[derive(Debug, Clone, PartialEq)]
pub struct Rate {
    base: Money,
    /// The prices for large requests, each with its threshold in input tokens, smallest first. Once
    /// a request's input exceeds a threshold, that tier's price applies to all of the request's
    /// tokens.
    tiers: Vec<(u64, Money)>,
}

/// All that is known about one model's prices. A model with no periods is unpriced.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Tariff {
    /// The model's rates, each with the time from which it applies, oldest first.
    periods: Vec<(UnixMillis, Rates)>,
    /// The price multipliers for service tiers other than the standard, each with the time from
    /// which it applies, oldest first.
    speeds: Vec<(UnixMillis, Speed, Factor)>,
    /// Whether the model's id names a cloud endpoint in one region.
    is_regional: bool,
    /// Whether the model costs the same when its requests are processed within one region.
    same_in_every_region: bool,
}

/// A price multiplier, as an exact fraction.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Factor {
    times: u128,
    over: u128,
}

impl Prices {
    /// Returns each model that has more than one custom price from the same day. Only the last of
    /// those prices applies.
    pub fn repeated_models(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let mut repeated = BTreeSet::new();
        for price in &self.custom {
            let model = price.model.to_ascii_lowercase();
            if !seen.insert((model.clone(), price.since)) {
                repeated.insert(model);
            }
        }
        repeated.into_iter().collect()
    }
    /// Looks up a model's prices. Custom prices replace the table's from their first day on.
    pub(crate) fn tariff(&self, model: &str) -> Tariff {
        let name = ModelName::parse(model);
        let mut tariff = table::tariff(&name.canonical);
        let mut custom = self.custom_prices_of(model);
        // A custom price for a cloud's exact model id already includes any regional premium.
        if custom.is_empty() {
            custom = self.custom_prices_of(&name.canonical);
            tariff.is_regional = name.is_regional;
        }
        if let Some(first) = custom.first() {
            tariff
                .periods
                .retain(|(from, _)| *from < start_of(first.since));
        }
        for price in custom {
            tariff
                .periods
                .push((start_of(price.since), price.rates.clone()));
        }
        tariff
    }

    /// Returns the user's custom prices for exactly this model name, oldest first.
    fn custom_prices_of(&self, model: &str) -> Vec<&CustomPrice> {
        let mut prices: Vec<_> = self
            .custom
            .iter()
            .filter(|price| price.model.eq_ignore_ascii_case(model))
            .collect();
        prices.sort_by_key(|price| price.since);
        prices
    }
}

impl Rate {
    /// Creates a flat rate from its price in US dollars per million tokens.
    pub fn per_million(usd: f64) -> Self {
        Self {
            base: Money((usd * 1e6).round() as u128),
            tiers: Vec::new(),
        }
    }

    fn for_prompt(&self, prompt: u64) -> Money {
        self.tiers
            .iter()
            .rfind(|(start, _)| prompt > *start)
            .map_or(self.base, |(_, price)| *price)
    }
}

impl Rates {
    /// Returns what these tokens cost at the standard speed, without a regional premium.
    fn cost_of(&self, tokens: &Tokens) -> Money {
        let read = self.cache_read.as_ref().unwrap_or(&self.input);
        let write_5m = self.cache_write_5m.as_ref().unwrap_or(&self.input);
        let write_1h = self.cache_write_1h.as_ref().unwrap_or(write_5m);
        let buckets = [
            (tokens.input, &self.input),
            (tokens.output, &self.output),
            (tokens.cache_read, read),
            (tokens.cache_write_5m, write_5m),
            (tokens.cache_write_1h, write_1h),
        ];
        let cost =
            |(count, rate): (u64, &Rate)| u128::from(count) * rate.for_prompt(tokens.prompt()).0;
        Money(buckets.into_iter().map(cost).sum())
    }
}

impl Factor {
    fn apply(self, cost: Money) -> Money {
        Money(cost.0 * self.times / self.over)
    }
}

impl Tariff {
    pub(crate) fn is_priced(&self) -> bool {
        !self.periods.is_empty()
    }

    /// Returns the tokens and the cost of one request.
    pub(crate) fn charge(&self, record: &UsageRecord) -> Total {
        if record.completeness == Completeness::Lost {
            return Total {
                lower_bound: true,
                ..Total::default()
            };
        }
        let tokens = record.counts.tokens();
        let total = Total {
            tokens,
            requests: 1,
            lower_bound: record.completeness == Completeness::Partial,
            ..Total::default()
        };
        let Some(rates) = self.rates_at(record.at) else {
            return Total {
                unpriced: 1,
                ..total
            };
        };

        let mut token_cost = rates.cost_of(&tokens);
        let speed = self.speed_factor(record.speed, record.at);
        if let Some(factor) = speed {
            token_cost = factor.apply(token_cost);
        }
        if (self.is_regional || record.is_regional) && !self.same_in_every_region {
            token_cost = REGIONAL_PREMIUM.apply(token_cost);
        }
        let searches = u128::from(record.counts.web_searches);
        // If a surcharge has no known rate, the rest is the least that the request can have cost.
        let lacks_rate = (record.speed >= Speed::Fast && speed.is_none())
            || (searches > 0 && rates.web_search.is_none());
        Total {
            cost: Money(token_cost.0 + searches * rates.web_search.unwrap_or_default().0),
            lower_bound: total.lower_bound || lacks_rate,
            ..total
        }
    }

    /// Returns how much less a request that only writes to the cache would cost if it read the same
    /// tokens instead.
    pub(crate) fn saving(&self, write: &UsageRecord) -> Money {
        let counts = UsageCounts {
            cache_read: write.counts.cache_write,
            ..UsageCounts::default()
        };
        let write_cost = self.charge(write).cost;
        let read_cost = self.charge(&UsageRecord { counts, ..*write }).cost;
        Money(write_cost.0.saturating_sub(read_cost.0))
    }

    fn rates_at(&self, at: UnixMillis) -> Option<&Rates> {
        self.periods
            .iter()
            .rfind(|(from, _)| *from <= at)
            .map(|(_, rates)| rates)
    }

    /// Returns the price multiplier for a service tier other than the standard, if it is known. The
    /// price table dates a tier from when it was first listed, so the tier's first multiplier also
    /// applies before that date.
    fn speed_factor(&self, speed: Speed, at: UnixMillis) -> Option<Factor> {
        if speed == Speed::Standard {
            return None;
        }
        let known = || self.speeds.iter().filter(|(_, listed, _)| *listed == speed);
        let listed = known()
            .rfind(|(from, ..)| *from <= at)
            .or_else(|| known().next());
        listed
            .map(|(.., factor)| *factor)
            .or((speed == Speed::Flex).then_some(FLEX_DISCOUNT))
    }
}

/// Returns the time from which a price for `day` applies. Prices change at midnight UTC.
fn start_of(day: Option<Date>) -> UnixMillis {
    day.and_then(|day| Offset::UTC.to_timestamp(day.into()).ok())
        .map_or(UnixMillis::BEGINNING, UnixMillis::from)
}
