//! The fields of a rollout's records that are needed for a session's facts and usage. Everything
//! else is skipped unparsed, which keeps a scan fast.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use smoor_core::usage::SessionOrigin;

use crate::codex::proof::RepairNote;
use crate::common::json::{self, Integer, Text};

/// The first record of a rollout, which describes its thread.
#[derive(Deserialize)]
pub(super) struct Header {
    pub id: String,
    #[serde(default, deserialize_with = "json::time")]
    timestamp: Option<Timestamp>,
    pub cwd: Option<String>,
    pub git: Option<GitInfo>,
    forked_from_id: Option<String>,
    parent_thread_id: Option<String>,
    #[serde(default)]
    source: Value,
    pub history_base: Option<HistoryBase>,
    /// The number of a subagent's first own line. The lines before it are copied from its parent.
    pub subagent_history_start_ordinal: Option<Integer>,
    pub smoor_repair: Option<RepairNote>,
}

#[derive(Deserialize)]
pub(super) struct GitInfo {
    pub branch: Option<String>,
}

/// The place in another rollout at which a fork's or a revert's inherited history ends.
#[derive(Deserialize)]
pub(super) struct HistoryBase {
    /// The id of the rollout that holds the inherited history: a thread's id, or the id of a file
    /// that a revert started.
    pub thread_id: String,
    pub end_byte_offset: Integer,
}

/// A line of a rollout after its header.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Record<'a> {
    #[serde(rename = "type")]
    kind: RecordKind,
    #[serde(default, deserialize_with = "json::time")]
    pub timestamp: Option<Timestamp>,
    /// The line's number. Rollouts in the legacy format have no numbers.
    pub ordinal: Option<Integer>,
    pub payload: Payload<'a>,
}

/// The type of a record, or of the event inside an `event_msg` record.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RecordKind {
    EventMsg,
    TurnContext,
    TokenUsageRecord,
    TokenCount,
    ThreadSettingsApplied,
    TaskStarted,
    TaskComplete,
    TurnAborted,
    #[serde(other)]
    Other,
}

/// The payload of any kind of record. Each kind has only some of these fields.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Payload<'a> {
    #[serde(rename = "type")]
    kind: Option<RecordKind>,
    pub model: Option<Text<'a>>,
    pub cwd: Option<Text<'a>>,
    pub thread_id: Option<Text<'a>>,
    pub turn_id: Option<Text<'a>>,
    pub response_id: Option<Text<'a>>,
    pub usage: Option<TokenCounters>,
    pub info: Option<TokenCountInfo>,
    /// The error with which a turn ended.
    pub error: Option<Box<Value>>,
    pub thread_settings: Option<ThreadSettings<'a>>,
}

/// The usage in a `token_count` event: the thread's running total, and the latest request's.
#[derive(Deserialize)]
pub(super) struct TokenCountInfo {
    pub total_token_usage: Option<TokenCounters>,
    pub last_token_usage: Option<TokenCounters>,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct TokenCounters {
    input_tokens: Option<Integer>,
    cached_input_tokens: Option<Integer>,
    cache_write_input_tokens: Option<Integer>,
    output_tokens: Option<Integer>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct ThreadSettings<'a> {
    pub service_tier: Option<Text<'a>>,
    pub cwd: Option<Text<'a>>,
}

impl Header {
    /// Parses a rollout's first line. The oldest versions wrote the header without a record around
    /// it.
    pub(super) fn parse(line: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Wrapped {
            #[serde(rename = "type")]
            kind: Option<String>,
            payload: Option<Header>,
        }
        match json::parse_object(line, &mut String::new())? {
            Wrapped { kind: None, .. } => json::parse_object(line, &mut String::new()),
            Wrapped {
                kind: Some(kind),
                payload,
            } => payload.filter(|_| kind == "session_meta"),
        }
    }

    /// Returns when the thread began, and which thread it was forked from or spawned by.
    pub(super) fn origin(&self) -> SessionOrigin {
        let subagent = &self.source["subagent"];
        let spawned_by = self
            .parent_thread_id
            .as_deref()
            .or(subagent["thread_spawn"]["parent_thread_id"].as_str());
        SessionOrigin {
            session: self.id.as_str().into(),
            began: self.timestamp.into(),
            parent: self
                .forked_from_id
                .as_deref()
                .or(spawned_by)
                .map(Into::into),
            is_subagent: spawned_by.is_some() || !subagent.is_null(),
        }
    }
}

impl Record<'_> {
    /// Whether the record is numbered, and its number is less than `ordinal`.
    pub(super) fn is_before(&self, ordinal: u64) -> bool {
        self.ordinal.is_some_and(|own| own.0 < ordinal)
    }

    /// Returns the type of the event if the record holds one, and otherwise the record's own type.
    pub(super) fn kind(&self) -> RecordKind {
        self.payload
            .kind
            .filter(|_| self.kind == RecordKind::EventMsg)
            .unwrap_or(self.kind)
    }
}

impl TokenCounters {
    /// Returns the total input, the input read from the cache, the input written to the cache, and
    /// the output.
    pub(super) fn numbers(self) -> [u64; 4] {
        [
            self.input_tokens,
            self.cached_input_tokens,
            self.cache_write_input_tokens,
            self.output_tokens,
        ]
        .map(|counter| counter.unwrap_or_default().0)
    }
}
