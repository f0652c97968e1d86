//! The embedded price table: that of the genai-prices project, unchanged, and Smoor's additions.

use std::sync::{LazyLock, OnceLock};

use jiff::civil::Date;
use regex_lite::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::names::continues_version;
use super::{Factor, Rate, Rates, Tariff, start_of};
use crate::Money;
use crate::usage::Speed;

const PUBLISHED: &str = include_str!("../../prices/genai-prices-0.4.0.json");
const ADDITIONS: &str = include_str!("../../prices/additions.json");
const TABLE_IS_VALID: &str = "the embedded tables are tested";

/// The entries of the published price table and of Smoor's additions to it. The additions come
/// first, so their rates win. The service tiers of an addition are combined with those of the
/// published entry.
static MODELS: LazyLock<Vec<ListedModel>> = LazyLock::new(|| {
    let Published { anthropic, openai } = serde_json::from_str(PUBLISHED).expect(TABLE_IS_VALID);
    let additions: Vec<ListedModel> = serde_json::from_str(ADDITIONS).expect(TABLE_IS_VALID);
    [additions, anthropic, openai]
        .into_iter()
        .flatten()
        .collect()
});

/// Returns the prices of the model with this canonical name.
pub(super) fn tariff(name: &str) -> Tariff {
    let matching: Vec<_> = MODELS
        .iter()
        .filter(|model| model.rule.matches(name))
        .collect();
    tariff_of(&matching)
}

/// Combines the price table's entries that match one model into that model's prices. The first
/// entry that has rates supplies them.
fn tariff_of(models: &[&ListedModel]) -> Tariff {
    let history = models
        .iter()
        .find_map(|model| model.prices)
        .map(|raw| serde_json::from_str(raw.get()).expect(TABLE_IS_VALID));
    let periods = match history {
        Some(PriceHistory::Dated(periods)) => periods,
        Some(PriceHistory::Fixed(prices)) => vec![DatedPrices {
            prices: *prices,
            constraint: None,
            when: None,
        }],
        None => Vec::new(),
    };
    let periods = periods
        .into_iter()
        .filter_map(|period| Some((start_of(period.since()), period.prices.into_rates()?)))
        .collect();
    let mut tariff = Tariff {
        periods,
        same_in_every_region: models.iter().any(|model| model.same_in_every_region),
        ..Tariff::default()
    };

    let variants = models.iter().filter_map(|model| model.price_variants);
    let variants = variants
        .flat_map(|raw| serde_json::from_str::<Vec<DatedPrices>>(raw.get()).expect(TABLE_IS_VALID));
    // Each speed in the table costs the standard rates times one factor, so the input rate is
    // enough to find that factor.
    let speed = |variant: DatedPrices| {
        let from = start_of(variant.since());
        let SpeedCondition {
            speed,
            service_tier,
        } = variant.when?;
        let factor = Factor {
            times: Rate::from(variant.prices.input_mtok?).base.0,
            over: tariff.rates_at(from)?.input.base.0,
        };
        Some((from, Speed::named(&speed.or(service_tier)?), factor))
    };
    tariff.speeds = variants.filter_map(speed).collect();
    tariff.speeds.sort_by_key(|(from, ..)| *from);
    tariff
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
struct Published {
    anthropic: Vec<ListedModel>,
    openai: Vec<ListedModel>,
}

/// One model's entry in the embedded price table. Every `smoorctl` command loads the table, so an
/// entry's prices are parsed only once a transcript names its model.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
struct ListedModel {
    #[serde(rename = "match")]
    rule: NameRule,
    prices: Option<&'static RawValue>,
    price_variants: Option<&'static RawValue>,
    #[serde(default)]
    same_in_every_region: bool,
}

/// The model names to which an entry of the price table applies.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum NameRule {
    #[serde(rename = "or_")]
    Any(Vec<NameRule>),
    Equals(String),
    StartsWith(String),
    Contains(String),
    Regex(Pattern),
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Pattern {
    text: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl NameRule {
    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Any(rules) => rules.iter().any(|rule| rule.matches(name)),
            Self::Equals(listed) => name == listed,
            // A new version never borrows an older one's price.
            Self::StartsWith(prefix) => name
                .strip_prefix(prefix)
                .is_some_and(|rest| !continues_version(rest)),
            Self::Contains(part) => name.contains(part),
            Self::Regex(Pattern { text, compiled }) => compiled
                .get_or_init(|| Regex::new(text).expect(TABLE_IS_VALID))
                .is_match(name),
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum PriceHistory {
    Dated(Vec<DatedPrices>),
    Fixed(Box<ListedPrices>),
}

#[derive(Deserialize)]
struct DatedPrices {
    prices: ListedPrices,
    constraint: Option<Constraint>,
    when: Option<SpeedCondition>,
}

#[derive(Deserialize)]
struct Constraint {
    start_date: Date,
}

#[derive(Deserialize)]
struct SpeedCondition {
    speed: Option<String>,
    service_tier: Option<String>,
}

impl DatedPrices {
    fn since(&self) -> Option<Date> {
        self.constraint
            .as_ref()
            .map(|constraint| constraint.start_date)
    }
}

/// Prices in US dollars per million tokens, or per thousand web searches.
#[derive(Deserialize)]
struct ListedPrices {
    input_mtok: Option<ListedRate>,
    output_mtok: Option<ListedRate>,
    cache_read_mtok: Option<ListedRate>,
    cache_write_mtok: Option<ListedRate>,
    cache_write_1h_mtok: Option<ListedRate>,
    web_searches_kcount: Option<f64>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum ListedRate {
    Flat(f64),
    Tiered { base: f64, tiers: Vec<Tier> },
}

#[derive(Deserialize)]
struct Tier {
    start: u64,
    price: f64,
}

impl ListedPrices {
    /// Converts the listed prices to rates. Returns `None` for a model that is not billed by input
    /// and output tokens.
    fn into_rates(self) -> Option<Rates> {
        Some(Rates {
            input: self.input_mtok?.into(),
            output: self.output_mtok?.into(),
            cache_read: self.cache_read_mtok.map(Rate::from),
            cache_write_5m: self.cache_write_mtok.map(Rate::from),
            cache_write_1h: self.cache_write_1h_mtok.map(Rate::from),
            web_search: self
                .web_searches_kcount
                .map(|usd| Money((usd * 1e9).round() as u128)),
        })
    }
}

impl From<ListedRate> for Rate {
    fn from(listed: ListedRate) -> Self {
        match listed {
            ListedRate::Flat(usd) => Self::per_million(usd),
            ListedRate::Tiered { base, tiers } => Self {
                tiers: tiers
                    .iter()
                    .map(|tier| (tier.start, Self::per_million(tier.price).base))
                    .collect(),
                ..Self::per_million(base)
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_parses_and_no_factor_divides_by_zero() {
        for model in MODELS.iter() {
            assert!(!model.rule.matches("no such model"));
            assert!(
                tariff_of(&[model])
                    .speeds
                    .iter()
                    .all(|(.., factor)| factor.over > 0)
            );
        }
    }
}
