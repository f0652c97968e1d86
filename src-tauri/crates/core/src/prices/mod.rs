//! What a request cost: the rates in force for its model on its day, at its size and speed.

mod names;
mod table;

use jiff::civil::Date;
use jiff::tz::Offset;

use self::names::Name;
use crate::usage::{Completeness, Speed, UnixMillis, UsageCounts, UsageRecord};
use crate::{Money, Total};

const FLEX_DISCOUNT: Factor = Factor { times: 1, over: 2 };
const REGIONAL_PREMIUM: Factor = Factor {
    times: 11,
    over: 10,
};

/// The embedded table, and the user's own prices, which go before it.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Prices {
    pub custom: Vec<CustomPrice>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CustomPrice {
    pub model: String,
    pub since: Option<Date>,
    pub rates: Rates,
}

/// With no rate of its own, a 1 h write costs what a 5 min one does, and any other cached token what plain input does.
#[derive(Debug, Clone, PartialEq)]
pub struct Rates {
    pub input: Rate,
    pub output: Rate,
    pub cache_read: Option<Rate>,
    pub cache_write_5m: Option<Rate>,
    pub cache_write_1h: Option<Rate>,
    pub web_search: Option<Money>,
}

/// The price of a token. Past each prompt size in `tiers`, that tier's price applies to them all.
#[derive(Debug, Clone, PartialEq)]
pub struct Rate {
    base: Money,
    tiers: Vec<(u64, Money)>,
}

/// All that is known of one model's prices. With no periods, it is unpriced.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Tariff {
    /// Each with its start, oldest first. So are `speeds`.
    periods: Vec<(UnixMillis, Rates)>,
    speeds: Vec<(UnixMillis, Speed, Factor)>,
    is_regional: bool,
    same_in_every_region: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Factor {
    times: u128,
    over: u128,
}

impl Prices {
    pub(crate) fn tariff(&self, model: &str) -> Tariff {
        let name = Name::of(model);
        let mut tariff = table::tariff(&name.canonical);
        let named = |model: &str| -> Vec<&CustomPrice> {
            self.custom
                .iter()
                .filter(|it| it.model.eq_ignore_ascii_case(model))
                .collect()
        };
        // A price for the very id that a cloud gives it already includes that cloud's premium.
        let (mut own, is_regional) = match named(model) {
            own if own.is_empty() => (named(&name.canonical), name.is_regional),
            own => (own, false),
        };
        own.sort_by_key(|price| price.since);
        if let Some(first) = own.first() {
            tariff
                .periods
                .retain(|(from, _)| *from < start_of(first.since));
        }
        tariff.periods.extend(
            own.into_iter()
                .map(|price| (start_of(price.since), price.rates.clone())),
        );
        Tariff {
            is_regional,
            ..tariff
        }
    }
}

impl Rate {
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

impl Tariff {
    pub(crate) fn is_priced(&self) -> bool {
        !self.periods.is_empty()
    }

    pub(crate) fn charge(&self, sighting: &UsageRecord) -> Total {
        if sighting.completeness == Completeness::Lost {
            return Total {
                lower_bound: true,
                ..Total::default()
            };
        }
        let tokens = sighting.counts.tokens();
        let total = Total {
            tokens,
            requests: 1,
            lower_bound: sighting.completeness == Completeness::Partial,
            ..Total::default()
        };
        let Some(rates) = self.rates_at(sighting.at) else {
            return Total {
                unpriced: 1,
                ..total
            };
        };

        let write_5m = rates.cache_write_5m.as_ref().unwrap_or(&rates.input);
        let buckets = [
            (tokens.input, &rates.input),
            (tokens.output, &rates.output),
            (
                tokens.cache_read,
                rates.cache_read.as_ref().unwrap_or(&rates.input),
            ),
            (tokens.cache_write_5m, write_5m),
            (
                tokens.cache_write_1h,
                rates.cache_write_1h.as_ref().unwrap_or(write_5m),
            ),
        ];
        let standard = buckets
            .iter()
            .map(|(count, rate)| u128::from(*count) * rate.for_prompt(tokens.prompt()).0)
            .sum();
        let speed = self.factor(sighting.speed, sighting.at);
        let region = ((self.is_regional || sighting.is_regional) && !self.same_in_every_region)
            .then_some(REGIONAL_PREMIUM);
        let for_tokens: u128 = speed
            .iter()
            .chain(&region)
            .fold(standard, |cost, factor| cost * factor.times / factor.over);
        let searches = u128::from(sighting.counts.web_searches);
        // No rate is guessed. Without one, the rest is the least that the request can have cost.
        let lacks_rate = (sighting.speed >= Speed::Fast && speed.is_none())
            || (searches > 0 && rates.web_search.is_none());
        Total {
            cost: Money(for_tokens + searches * rates.web_search.unwrap_or_default().0),
            lower_bound: total.lower_bound || lacks_rate,
            ..total
        }
    }

    /// What a request that only writes would cost less if it read those tokens.
    pub(crate) fn saving(&self, writing: &UsageRecord) -> Money {
        let counts = UsageCounts {
            cache_read: writing.counts.cache_write,
            ..UsageCounts::default()
        };
        Money(
            self.charge(writing)
                .cost
                .0
                .saturating_sub(self.charge(&UsageRecord { counts, ..*writing }).cost.0),
        )
    }

    fn rates_at(&self, at: UnixMillis) -> Option<&Rates> {
        self.periods
            .iter()
            .rfind(|(from, _)| *from <= at)
            .map(|(_, rates)| rates)
    }

    /// The table dates a speed from when it was first listed, so its first factor holds before that too.
    fn factor(&self, speed: Speed, at: UnixMillis) -> Option<Factor> {
        if speed == Speed::Standard {
            return None;
        }
        let known = || self.speeds.iter().filter(|(_, own, _)| *own == speed);
        let listed = known()
            .rfind(|(from, ..)| *from <= at)
            .or_else(|| known().next());
        listed
            .map(|(.., factor)| *factor)
            .or((speed == Speed::Flex).then_some(FLEX_DISCOUNT))
    }
}

/// Prices change at midnight UTC.
fn start_of(day: Option<Date>) -> UnixMillis {
    day.and_then(|day| Offset::UTC.to_timestamp(day.into()).ok())
        .map_or(UnixMillis::BEGINNING, UnixMillis::from)
}
