//! Keep-warm and budgets, as clients see them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smoor_core::board;
use smoor_core::budget::{BudgetLevel, BudgetSpend};
use smoor_core::fallback::or_fallback;
use smoor_core::warm::{self, WarmEnd, WarmMode};
use ts_rs::TS;

/// A session's prompt cache, and what keep-warm is doing for it.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct Warm {
    #[serde(deserialize_with = "or_fallback")]
    pub mode: WarmMode,
    /// Whether `mode` was set for this session, rather than taken from the settings.
    pub is_own_mode: bool,
    /// Whether the session's prompt cache is being kept warm with pings at the moment.
    pub active: bool,
    /// The number of pings over the session's lifetime.
    pub pings: u64,
    /// The cost of all of the session's pings.
    pub cost_usd: f64,
    /// The cost of the cache rebuilds that the session's pings avoided.
    pub saved_usd: f64,
    /// When the cache expires. This can be in the past.
    #[ts(type = "string | null")]
    pub expires_at: Option<Timestamp>,
    /// How long the cache lasts after each model request.
    pub lifetime_seconds: Option<u64>,
    /// The cost of rebuilding the cache once it has expired.
    pub rebuild_usd: Option<f64>,
    #[ts(type = "string | null")]
    pub next_ping_at: Option<Timestamp>,
    /// When the cache will expire after the last ping that keep-warm's cost and time limits allow.
    #[ts(type = "string | null")]
    pub until: Option<Timestamp>,
    /// Why keep-warm last stopped pinging the session, or did not start.
    #[serde(default, deserialize_with = "or_fallback")]
    pub last_end: Option<WarmEnd>,
    /// Why keep-warm last stopped, as a clause for the user that can follow "because".
    pub last_end_reason: Option<String>,
}

/// A budget, and how close the spend is to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct BudgetUse {
    /// The budget's limit.
    pub usd: f64,
    #[serde(deserialize_with = "or_fallback")]
    pub level: BudgetLevel,
    /// A description of the spend against the limit, written for the user.
    pub message: String,
}

/// What keep-warm pings and expired caches cost over a range of days.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
pub struct CacheSpend {
    pub pings: u64,
    pub ping_usd: f64,
    /// The cost of the cache rebuilds that the pings avoided.
    pub saved_usd: f64,
    /// The net saving: `saved_usd` minus `ping_usd`.
    pub net_usd: f64,
    /// The number of times that a session was continued after its cache had expired.
    pub rebuilds: u64,
    /// How much more those rebuilds cost than reading a warm cache would have.
    pub rebuild_usd: f64,
}

/// How each choice of keep-warm settings would have done over the user's recent history.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Advice {
    /// The number of past days that were simulated.
    pub days: u16,
    pub trials: Vec<Trial>,
    /// The recommended choice.
    pub best: Trial,
}

/// The simulated result of one choice of keep-warm settings. The baseline is no pings, with the
/// cache lifetimes that were actually used.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
pub struct Trial {
    #[serde(deserialize_with = "or_fallback")]
    pub mode: WarmMode,
    /// Whether the trial uses one-hour cache entries.
    pub one_hour: bool,
    pub pings: u64,
    pub ping_usd: f64,
    /// The extra cost of writing one-hour cache entries.
    pub premium_usd: f64,
    /// The cost of the cache rebuilds that would have been avoided.
    pub saved_usd: f64,
    /// The net saving: `saved_usd` minus `ping_usd` and `premium_usd`.
    pub net_usd: f64,
    pub rebuilds_avoided: u64,
}

impl Advice {
    pub const DEFAULT_DAYS: u16 = 30;
}

impl From<&board::Session> for Warm {
    fn from(session: &board::Session) -> Self {
        let scheduler = session.keep_warm();
        let total = session.ping_total();
        let expires_at = scheduler.expires_at();
        let forecast = scheduler.forecast();
        let cache = scheduler.cache().filter(|_| expires_at.is_some());
        Self {
            mode: session.warm_mode(),
            is_own_mode: session.has_own_warm_mode(),
            active: scheduler.is_active(),
            pings: total.pings,
            cost_usd: total.cost.usd(),
            saved_usd: total.saved.usd(),
            expires_at,
            lifetime_seconds: cache.map(|cache| cache.lifetime.as_secs()),
            rebuild_usd: cache.and_then(|cache| Some(cache.rewrite_cost()?.usd())),
            next_ping_at: forecast.map(|forecast| forecast.next_ping),
            until: forecast.map(|forecast| forecast.until),
            last_end: scheduler.last_end(),
            last_end_reason: scheduler.last_end().map(|end| end.to_string()),
        }
    }
}

impl From<BudgetSpend> for BudgetUse {
    fn from(spend: BudgetSpend) -> Self {
        Self {
            usd: spend.limit.usd(),
            level: spend.level(),
            message: spend.to_string(),
        }
    }
}

impl From<warm::PolicyEstimate> for Trial {
    fn from(trial: warm::PolicyEstimate) -> Self {
        Self {
            mode: trial.mode,
            one_hour: trial.one_hour,
            pings: trial.pings,
            ping_usd: trial.ping_cost.usd(),
            premium_usd: trial.premium.usd(),
            saved_usd: trial.saved.usd(),
            net_usd: trial.net_usd(),
            rebuilds_avoided: trial.rebuilds_avoided,
        }
    }
}
