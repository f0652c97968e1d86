//! The embedded prices: the table of genai-prices as it is published, and Smoor's additions to it.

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
const TESTED: &str = "the embedded tables are tested";

/// An addition goes first, so its rates win. Its speeds join those of the published entry.
static MODELS: LazyLock<Vec<Model>> = LazyLock::new(|| {
    let Published { anthropic, openai } = serde_json::from_str(PUBLISHED).expect(TESTED);
    let additions: Vec<Model> = serde_json::from_str(ADDITIONS).expect(TESTED);
    [additions, anthropic, openai]
        .into_iter()
        .flatten()
        .collect()
});

pub(super) fn tariff(name: &str) -> Tariff {
    tariff_of(
        &MODELS
            .iter()
            .filter(|model| model.rule.matches(name))
            .collect::<Vec<_>>(),
    )
}

fn tariff_of(models: &[&Model]) -> Tariff {
    let history = models
        .iter()
        .find_map(|model| model.prices)
        .map(|raw| serde_json::from_str(raw.get()).expect(TESTED));
    let periods = match history {
        Some(History::Dated(periods)) => periods,
        Some(History::Fixed(prices)) => vec![Dated {
            prices: *prices,
            constraint: None,
            when: None,
        }],
        None => Vec::new(),
    };
    let periods = periods
        .into_iter()
        .filter_map(|it| Some((start_of(it.since()), it.prices.into_rates()?)))
        .collect();
    let mut tariff = Tariff {
        periods,
        same_in_every_region: models.iter().any(|model| model.same_in_every_region),
        ..Tariff::default()
    };

    let variants = models.iter().filter_map(|model| model.price_variants);
    let variants =
        variants.flat_map(|raw| serde_json::from_str::<Vec<Dated>>(raw.get()).expect(TESTED));
    // Each speed in the table is the standard rates times one factor, which input is enough to show.
    let speed = |variant: Dated| {
        let from = start_of(variant.since());
        let When {
            speed,
            service_tier,
        } = variant.when?;
        let (own, standard) = (
            Rate::from(variant.prices.input_mtok?),
            &tariff.rates_at(from)?.input,
        );
        Some((
            from,
            Speed::named(&speed.or(service_tier)?),
            Factor {
                times: own.base.0,
                over: standard.base.0,
            },
        ))
    };
    tariff.speeds = variants.filter_map(speed).collect();
    tariff.speeds.sort_by_key(|(from, ..)| *from);
    tariff
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
struct Published {
    anthropic: Vec<Model>,
    openai: Vec<Model>,
}

/// Its prices are parsed only once a transcript names it, since every command pays for this.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
struct Model {
    #[serde(rename = "match")]
    rule: Rule,
    prices: Option<&'static RawValue>,
    price_variants: Option<&'static RawValue>,
    #[serde(default)]
    same_in_every_region: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Rule {
    #[serde(rename = "or_")]
    Any(Vec<Rule>),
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

impl Rule {
    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Any(rules) => rules.iter().any(|rule| rule.matches(name)),
            Self::Equals(own) => name == own,
            // A new version never borrows an older one's price.
            Self::StartsWith(prefix) => name
                .strip_prefix(prefix)
                .is_some_and(|rest| !continues_version(rest)),
            Self::Contains(part) => name.contains(part),
            Self::Regex(Pattern { text, compiled }) => compiled
                .get_or_init(|| Regex::new(text).expect(TESTED))
                .is_match(name),
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum History {
    Dated(Vec<Dated>),
    Fixed(Box<Listed>),
}

#[derive(Deserialize)]
struct Dated {
    prices: Listed,
    constraint: Option<Constraint>,
    when: Option<When>,
}

#[derive(Deserialize)]
struct Constraint {
    start_date: Date,
}

#[derive(Deserialize)]
struct When {
    speed: Option<String>,
    service_tier: Option<String>,
}

impl Dated {
    fn since(&self) -> Option<Date> {
        self.constraint
            .as_ref()
            .map(|constraint| constraint.start_date)
    }
}

/// US dollars for a million tokens, or for a thousand searches.
#[derive(Deserialize)]
struct Listed {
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

impl Listed {
    /// `None` for a model that is not billed by text in and out.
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
    fn every_entry_can_be_read_and_no_factor_divides_by_zero() {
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
