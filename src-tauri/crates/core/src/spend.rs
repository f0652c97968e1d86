//! Amounts of tokens and money, and their sums.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Token counts in five categories that never overlap. Output includes reasoning.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, TS)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write_5m: u64,
    pub cache_write_1h: u64,
}

/// An amount in picodollars (10⁻¹² US dollars). Every price per token is a whole number of these,
/// so sums are exact.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct Money(pub u128);

/// The tokens and the cost of some requests to one model, added up.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Total {
    pub tokens: Tokens,
    pub requests: u64,
    /// The number of requests that have no price, and so are not included in `cost`.
    pub unpriced: u64,
    pub cost: Money,
    /// Whether the real cost may be higher, because usage went unrecorded or a rate is unknown.
    pub lower_bound: bool,
}

/// The cost of some requests to any models. A model without a price is listed rather than counted
/// as free.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Spend {
    /// The cost of the requests that have a price.
    pub priced: Money,
    pub unpriced_models: BTreeSet<String>,
    /// Whether the real cost may be higher than `priced`.
    pub lower_bound: bool,
}

impl Tokens {
    /// Returns the number of all input tokens, whether cached or not.
    pub fn prompt(&self) -> u64 {
        self.input + self.cache_read + self.cache_write_5m + self.cache_write_1h
    }
}

impl Money {
    pub fn usd(self) -> f64 {
        self.0 as f64 / 1e12
    }
}

impl Total {
    pub fn add(&mut self, other: &Self) {
        self.tokens.input += other.tokens.input;
        self.tokens.output += other.tokens.output;
        self.tokens.cache_read += other.tokens.cache_read;
        self.tokens.cache_write_5m += other.tokens.cache_write_5m;
        self.tokens.cache_write_1h += other.tokens.cache_write_1h;
        self.requests += other.requests;
        self.unpriced += other.unpriced;
        self.cost.0 += other.cost.0;
        self.lower_bound |= other.lower_bound;
    }

    /// Returns the cost in US dollars, or `None` if none of the requests has a price.
    pub fn usd(&self) -> Option<f64> {
        (self.unpriced == 0 || self.unpriced < self.requests).then(|| self.cost.usd())
    }
}

impl Spend {
    pub fn add(&mut self, model: &str, total: &Total) {
        self.priced.0 += total.cost.0;
        self.lower_bound |= total.lower_bound || total.unpriced > 0;
        if total.unpriced > 0 {
            self.unpriced_models.insert(model.to_owned());
        }
    }

    /// Returns the cost in US dollars, or `None` if tokens were used and none of them has a price.
    pub fn usd(&self) -> Option<f64> {
        let unknown = self.priced == Money(0) && !self.unpriced_models.is_empty();
        (!unknown).then(|| self.priced.usd())
    }
}
