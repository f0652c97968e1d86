//! Keep-warm, which refreshes a session's prompt cache with small requests called pings.
//!
//! A *schedule* covers the life of the cache entry that one real request wrote. A *period* is a
//! stretch of a schedule during which pings are sent. A ping is sent only if its estimate keeps the
//! schedule's pings within the *cost bound*, which is what rewriting the entry once would cost.
//!
//! The [`PingScheduler`] has these rules. The board runs a scheduler for each session, and
//! [`advise`] runs one over past usage to estimate what keep-warm would have saved.

mod advice;
mod cache;
mod ping;
mod records;
mod schedule;
mod scheduler;

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::fallback::or_fallback;

pub use self::advice::{GapReplay, PolicyEstimate, RequestGap, advise, best, replay};
pub use self::cache::{BillingTerms, CacheEntry, Caching};
pub use self::ping::{PingOutcome, PingSize, ScheduledPing};
pub use self::records::{CacheHistory, PingRecord, PingRecordKind, PingTotal};
pub use self::schedule::Forecast;
pub use self::scheduler::PingScheduler;

/// The message that a ping sends to the model.
pub const PING_TEXT: &str = "This only keeps the prompt cache warm. Reply with the letter k.";
/// For how many hours the keep-warm mode "auto" sends pings at most.
const AUTO_HOURS: u8 = 24;
const MAX_HOURS: u8 = 48;

/// How long a session's cache is kept warm after a turn. Pings stop sooner if they would cost more
/// than rebuilding the cache. The text form is "off", "auto" or a number of hours, such as "2h".
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, TS)]
#[serde(try_from = "String", into = "String")]
#[ts(type = "string")]
pub enum WarmMode {
    #[default]
    Off,
    Auto,
    Hours(u8),
    /// A keep-warm mode that only a newer engine knows. Only a client can have this value; see
    /// [`crate::fallback`].
    #[serde(skip)]
    Unknown,
}

/// The `[keep_warm]` section of the settings.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct WarmPolicy {
    /// The default keep-warm mode, which applies to each session that has no mode of its own.
    #[serde(deserialize_with = "or_fallback")]
    pub mode: WarmMode,
    pub paused: bool,
    /// Whether agents that support the one-hour cache lifetime are started with it.
    pub one_hour: bool,
}

/// Why keep-warm stopped pinging a session, or did not start. The text form is a clause for the
/// user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum WarmEnd {
    #[error("a new turn started")]
    Turn,
    #[error("the session's model, effort, tools or prompt changed")]
    Changed,
    #[error("the conversation was compacted")]
    Compacted,
    #[error("keep-warm was turned off")]
    Off,
    #[error("keep-warm is paused")]
    Paused,
    #[error("the agent's process ended")]
    Parked,
    #[error("the session switched between chat and terminal")]
    Switching,
    #[error("another session needed its slot")]
    Evicted,
    #[error("the session is open in another program")]
    OpenElsewhere,
    #[error("more pings would cost more than rebuilding the cache")]
    Bound,
    #[error("the keep-warm time limit was reached")]
    TimeLimit,
    #[error("a ping could exceed a budget")]
    Budget,
    #[error("the account is near its usage limit")]
    UsageLimit,
    #[error("the subscription is being billed for extra usage")]
    Overage,
    #[error("a ping missed the cache")]
    Missed,
    #[error("the cache expired before a ping could be sent")]
    Expired,
    #[error("pings kept failing until the cache expired")]
    Failed,
    #[error("a ping timed out, or its usage could not be measured")]
    Unaccounted,
    #[error("this version of the agent does not support pings")]
    Unsupported,
    #[error("the agent's settings keep Smoor from pinging its terminal")]
    FeatureOff,
    #[error("Smoor has no price for the model")]
    Unpriced,
    #[error("a warm cache saves nothing at the model's prices")]
    NothingToSave,
}

impl WarmMode {
    /// Returns the time limit for pings, or `None` if keep-warm is off.
    pub fn limit(self) -> Option<Duration> {
        match self {
            Self::Off | Self::Unknown => None,
            Self::Auto => Some(Duration::from_hours(AUTO_HOURS.into())),
            Self::Hours(hours) => Some(Duration::from_hours(hours.into())),
        }
    }
}

impl FromStr for WarmMode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_lowercase().as_str() {
            "off" => Ok(Self::Off),
            "auto" => Ok(Self::Auto),
            other => {
                let hours = other
                    .strip_suffix('h')
                    .and_then(|number| number.trim_end().parse().ok());
                match hours {
                    Some(hours @ 1..=MAX_HOURS) => Ok(Self::Hours(hours)),
                    _ => Err("keep-warm is \"off\", \"auto\", or whole hours from 1h to 48h"),
                }
            }
        }
    }
}

impl fmt::Display for WarmMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Off => f.write_str("off"),
            Self::Auto => f.write_str("auto"),
            Self::Hours(hours) => write!(f, "{hours}h"),
            Self::Unknown => f.write_str("unknown"),
        }
    }
}

impl TryFrom<String> for WarmMode {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<WarmMode> for String {
    fn from(mode: WarmMode) -> Self {
        mode.to_string()
    }
}
