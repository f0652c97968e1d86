//! The rows of the ping ledger.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::CacheEntry;
use crate::usage::UsageRecord;
use crate::{AgentId, Money, SessionId};

/// It is stored as JSON, so it may only gain fields. A later one with the same key replaces it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PingRecord {
    pub session: SessionId,
    pub agent: AgentId,
    pub model: String,
    pub kind: PingRecordKind,
    pub request: UsageRecord,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PingRecordKind {
    /// No usage has come for it, and maybe none will.
    Estimate,
    Hit,
    Miss,
    /// It was not sent, or was turned away unbilled.
    Void,
    /// No ping, but the write that pings have spared a return.
    Saving,
}

#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct PingTotal {
    pub pings: u64,
    pub cost: Money,
    pub saved: Money,
}

/// What the ledgers hold on a session's cache.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct CacheHistory {
    /// Over its whole life.
    pub total: PingTotal,
    /// Of its latest request.
    pub cache: Option<CacheEntry>,
    /// On pings since that request.
    pub spent: Money,
    /// When the last of those that hit was sent.
    pub refreshed_at: Option<Timestamp>,
}
