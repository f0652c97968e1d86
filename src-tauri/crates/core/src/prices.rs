use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer, de};

use crate::{Money, Spend, Tokens};

/// The current base rates of each model: no long-context tier and no fast rate.
#[derive(Debug)]
pub struct Prices {
    models: Vec<Model>,
}

impl Prices {
    pub fn embedded() -> &'static Self {
        static EMBEDDED: LazyLock<Prices> =
            LazyLock::new(|| Prices::parse_embedded().expect("the embedded price tables are tested"));
        &EMBEDDED
    }

    /// What these tokens cost, given by model.
    pub fn spend<'a>(&self, usage: impl IntoIterator<Item = &'a (String, Tokens)>) -> Spend {
        let mut spend = Spend::default();
        for (model, tokens) in usage {
            match self.cost(model, tokens) {
                Some(cost) => spend.priced.0 += cost.0,
                None => spend.unpriced_models.push(model.clone()),
            }
        }
        spend
    }

    fn cost(&self, model: &str, tokens: &Tokens) -> Option<Money> {
        let rates = self.models.iter().find(|known| known.rule.matches(model))?.prices.current()?;
        let buckets = [
            (tokens.input, &rates.input_mtok),
            (tokens.output, &rates.output_mtok),
            (tokens.cache_read, &rates.cache_read_mtok),
            (tokens.cache_write_5m, &rates.cache_write_mtok),
            (tokens.cache_write_1h, &rates.cache_write_1h_mtok),
        ];
        let used = buckets.into_iter().filter(|(count, _)| *count > 0);
        let costs = used.map(|(count, rate)| Some(u128::from(count) * rate.as_ref()?.per_token().0));
        costs.sum::<Option<u128>>().map(Money)
    }

    fn parse_embedded() -> serde_json::Result<Self> {
        let published: Published = serde_json::from_str(include_str!("../prices/genai-prices-0.4.0.json"))?;
        let mut models: Vec<Model> = serde_json::from_str(include_str!("../prices/additions.json"))?;
        models.extend(published.anthropic);
        Ok(Self { models })
    }
}

#[derive(Deserialize)]
struct Published {
    anthropic: Vec<Model>,
}

#[derive(Debug, Deserialize)]
struct Model {
    #[serde(rename = "match")]
    rule: Rule,
    prices: History,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Rule {
    #[serde(rename = "or_")]
    Any(Vec<Rule>),
    Equals(String),
    StartsWith(String),
    Contains(String),
    Regex(#[serde(deserialize_with = "regex")] Regex),
}

impl Rule {
    fn matches(&self, model: &str) -> bool {
        match self {
            Self::Any(rules) => rules.iter().any(|rule| rule.matches(model)),
            Self::Equals(name) => model == name,
            Self::StartsWith(prefix) => model.starts_with(prefix),
            Self::Contains(part) => model.contains(part),
            Self::Regex(pattern) => pattern.is_match(model),
        }
    }
}

fn regex<'de, D: Deserializer<'de>>(input: D) -> Result<Regex, D::Error> {
    Regex::new(&String::deserialize(input)?).map_err(de::Error::custom)
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum History {
    Dated(Vec<Period>),
    Fixed(Rates),
}

impl History {
    fn current(&self) -> Option<&Rates> {
        match self {
            Self::Dated(periods) => periods.last().map(|period| &period.prices),
            Self::Fixed(rates) => Some(rates),
        }
    }
}

#[derive(Debug, Deserialize)]
struct Period {
    prices: Rates,
}

#[derive(Debug, Deserialize)]
struct Rates {
    input_mtok: Option<Rate>,
    output_mtok: Option<Rate>,
    cache_read_mtok: Option<Rate>,
    cache_write_mtok: Option<Rate>,
    cache_write_1h_mtok: Option<Rate>,
}

/// US dollars for a million tokens.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Rate {
    Flat(f64),
    Tiered { base: f64 },
}

impl Rate {
    fn per_token(&self) -> Money {
        let (Self::Flat(usd) | Self::Tiered { base: usd }) = self;
        Money((usd * 1e6).round() as u128)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKENS: Tokens =
        Tokens { input: 1, output: 10, cache_read: 100, cache_write_5m: 1_000, cache_write_1h: 10_000 };

    fn spend(models: &[&str]) -> Spend {
        let usage: Vec<_> = models.iter().map(|model| (model.to_string(), TOKENS)).collect();
        Prices::embedded().spend(&usage)
    }

    #[test]
    fn each_bucket_has_its_own_rate() {
        // 1×4 + 10×20 + 100×0.20 + 1,000×5 + 10,000×8, in millionths of a dollar.
        assert_eq!(spend(&["claude-opus-5-6"]).usd(), Some(0.085_224));
    }

    #[test]
    fn tiered_and_dated_models_cost_their_base_rate() {
        // 1×3 + 10×15 + 100×0.30 + 1,000×3.75 + 10,000×6
        assert_eq!(spend(&["claude-sonnet-4-5-20250929"]).usd(), Some(0.063_933));
        assert_eq!(spend(&["claude-sonnet-4-6"]).usd(), Some(0.063_933));
    }

    #[test]
    fn an_unknown_model_is_unpriced_and_not_free() {
        assert_eq!(spend(&["claude-opus-5-7"]).usd(), None);
        let mixed = spend(&["claude-opus-5-6", "local-llama"]);
        assert_eq!((mixed.usd(), mixed.unpriced_models), (Some(0.085_224), vec!["local-llama".into()]));
    }

    #[test]
    fn tokens_of_a_kind_with_no_rate_leave_the_model_unpriced() {
        assert_eq!(spend(&["claude-2.1"]).usd(), None);
    }

    #[test]
    fn no_tokens_cost_nothing() {
        assert_eq!(spend(&[]).usd(), Some(0.0));
    }
}
