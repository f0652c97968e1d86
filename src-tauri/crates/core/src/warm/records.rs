//! The stored records of pings, and their totals.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::CacheEntry;
use crate::usage::UsageRecord;
use crate::{AgentId, Money, SessionId};

/// The stored record of one ping. A later record with the same request key replaces the earlier
/// one. Records are stored as JSON, so this type may only gain fields.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PingRecord {
    pub session: SessionId,
    pub agent: AgentId,
    pub model: String,
    pub kind: PingRecordKind,
    pub request: UsageRecord,
}

/// What a [`PingRecord`] says about its ping.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PingRecordKind {
    /// The ping's usage has not been reported and may never be, so the record holds an estimate.
    Estimate,
    /// The ping found the conversation in the cache.
    Hit,
    /// The ping did not find the conversation in the cache.
    Miss,
    /// The ping was not sent, or was rejected without being billed. This removes the ping's
    /// estimate.
    Void,
    /// The record is not a ping, but the cache write that was avoided because pings kept the cache
    /// warm.
    Saving,
}

/// The count, the cost and the savings of a set of keep-warm pings.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct PingTotal {
    pub pings: u64,
    pub cost: Money,
    pub saved: Money,
}

/// What the ledger knows about a session's prompt cache.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct CacheHistory {
    /// The total of all of the session's pings.
    pub total: PingTotal,
    /// The cache entry of the session's latest request.
    pub cache: Option<CacheEntry>,
    /// The cost of the pings since the latest request.
    pub spent: Money,
    /// When the last successful ping since the latest request was sent.
    pub refreshed_at: Option<Timestamp>,
}
