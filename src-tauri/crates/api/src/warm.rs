//! Keep-warm and budgets, as clients see them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smoor_core::board;
use smoor_core::budget::{BudgetLevel, Gauge};
use smoor_core::warm::{self, WarmEnd, WarmMode};
use ts_rs::TS;

#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct Warm {
    pub mode: WarmMode,
    /// It was set for this session, and does not follow the settings.
    pub is_own_mode: bool,
    /// A period is under way.
    pub active: bool,
    /// These three cover the session's whole life.
    pub pings: u64,
    pub cost_usd: f64,
    pub saved_usd: f64,
    /// Of its cache. It can be in the past.
    #[ts(type = "string | null")]
    pub expires_at: Option<Timestamp>,
    pub lifetime_seconds: Option<u64>,
    pub rebuild_usd: Option<f64>,
    #[ts(type = "string | null")]
    pub next_ping_at: Option<Timestamp>,
    /// When the cache will end, after the last ping that this period allows.
    #[ts(type = "string | null")]
    pub until: Option<Timestamp>,
    pub last_end: Option<WarmEnd>,
    /// The same in words, as a clause.
    pub last_end_reason: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct BudgetUse {
    pub usd: f64,
    pub level: BudgetLevel,
    pub message: String,
}

/// What keeping caches warm, and failing to, came to over a range of days.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct CacheSpend {
    pub pings: u64,
    pub ping_usd: f64,
    pub saved_usd: f64,
    pub net_usd: f64,
    /// The returns that found their cache expired, and what they paid more than a read.
    pub rebuilds: u64,
    pub rebuild_usd: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Advice {
    pub days: u16,
    pub trials: Vec<Trial>,
    pub best: Trial,
}

/// One choice of settings, against having had no pings and the lifetimes that there were.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
pub struct Trial {
    pub mode: WarmMode,
    pub one_hour: bool,
    pub pings: u64,
    pub ping_usd: f64,
    /// What writing for an hour would have added.
    pub premium_usd: f64,
    pub saved_usd: f64,
    pub net_usd: f64,
    pub rebuilds_avoided: u64,
}

impl Advice {
    pub const USUAL_DAYS: u16 = 30;
}

impl From<&board::Session> for Warm {
    fn from(session: &board::Session) -> Self {
        let (scheduler, total) = (session.keep_warm(), session.ping_total());
        let (expires_at, forecast) = (scheduler.expires_at(), scheduler.forecast());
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

impl From<Gauge> for BudgetUse {
    fn from(gauge: Gauge) -> Self {
        Self {
            usd: gauge.limit.usd(),
            level: gauge.level(),
            message: gauge.to_string(),
        }
    }
}

impl From<warm::PolicyEstimate> for Trial {
    fn from(trial: warm::PolicyEstimate) -> Self {
        let warm::PolicyEstimate {
            mode,
            one_hour,
            pings,
            rebuilds_avoided,
            ..
        } = trial;
        let [ping_usd, premium_usd, saved_usd] =
            [trial.ping_cost, trial.premium, trial.saved].map(|money| money.usd());
        Self {
            mode,
            one_hour,
            pings,
            ping_usd,
            premium_usd,
            saved_usd,
            net_usd: trial.net_usd(),
            rebuilds_avoided,
        }
    }
}
