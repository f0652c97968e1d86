use jiff::Timestamp;

use crate::SessionId;

/// Token counts in five buckets that never overlap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write_5m: u64,
    pub cache_write_1h: u64,
}

/// One sighting of a billed response. The same response can be on many lines and in many files.
#[derive(Debug, Clone, PartialEq)]
pub struct Response {
    /// The same for every sighting.
    pub key: String,
    pub session: SessionId,
    pub model: String,
    pub at: Option<Timestamp>,
    pub tokens: Tokens,
    pub standing: Standing,
}

/// How good a sighting's claim is that its session paid for the response. The least wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// A copy that names the session it came from.
    NamesOrigin = 0,
    Main = 1,
    Side = 2,
    Copy = 3,
    SideCopy = 4,
}

/// Millionths of a millionth of a US dollar, in which every rate per token is a whole number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct Money(pub u128);

impl Money {
    pub fn usd(self) -> f64 {
        self.0 as f64 / 1e12
    }
}

/// What some responses cost. An unknown model is listed, never counted as free.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Spend {
    pub priced: Money,
    pub unpriced_models: Vec<String>,
}

impl Spend {
    /// `None` when tokens were used and none of them has a price.
    pub fn usd(&self) -> Option<f64> {
        let unknown = self.priced == Money(0) && !self.unpriced_models.is_empty();
        (!unknown).then(|| self.priced.usd())
    }
}
