//! The lines of a rollout that the fast pass reads.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use smoor_core::usage::SessionOrigin;

use crate::codex::proof::RepairNote;
use crate::common::json::{self, Integer, Text};

#[derive(Deserialize)]
pub(super) struct Header {
    pub id: String,
    #[serde(default, deserialize_with = "json::time")]
    timestamp: Option<Timestamp>,
    pub cwd: Option<String>,
    pub git: Option<Git>,
    forked_from_id: Option<String>,
    parent_thread_id: Option<String>,
    #[serde(default)]
    source: Value,
    pub history_base: Option<Pointer>,
    /// The lines before this one are copies of the parent's.
    pub subagent_history_start_ordinal: Option<Integer>,
    pub smoor_repair: Option<RepairNote>,
}

#[derive(Deserialize)]
pub(super) struct Git {
    pub branch: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Pointer {
    /// Of a thread, or of a segment that a revert began.
    pub thread_id: String,
    pub end_byte_offset: Integer,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Record<'a> {
    #[serde(rename = "type")]
    kind: Kind,
    #[serde(default, deserialize_with = "json::time")]
    pub timestamp: Option<Timestamp>,
    pub ordinal: Option<Integer>,
    pub payload: Payload<'a>,
}

/// Of a record, or of the event in it.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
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

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Payload<'a> {
    #[serde(rename = "type")]
    kind: Option<Kind>,
    pub model: Option<Text<'a>>,
    pub cwd: Option<Text<'a>>,
    pub thread_id: Option<Text<'a>>,
    pub turn_id: Option<Text<'a>>,
    pub response_id: Option<Text<'a>>,
    pub usage: Option<Counters>,
    pub info: Option<Totals>,
    pub thread_settings: Option<Settings<'a>>,
}

#[derive(Deserialize)]
pub(super) struct Totals {
    pub total_token_usage: Option<Counters>,
    pub last_token_usage: Option<Counters>,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct Counters {
    input_tokens: Option<Integer>,
    cached_input_tokens: Option<Integer>,
    cache_write_input_tokens: Option<Integer>,
    output_tokens: Option<Integer>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Settings<'a> {
    pub service_tier: Option<Text<'a>>,
    pub cwd: Option<Text<'a>>,
}

impl Header {
    /// The oldest versions wrote it bare, with no record around it.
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

    pub(super) fn origin(&self) -> SessionOrigin {
        let subagent = &self.source["subagent"];
        let employer = self
            .parent_thread_id
            .as_deref()
            .or(subagent["thread_spawn"]["parent_thread_id"].as_str());
        SessionOrigin {
            session: self.id.as_str().into(),
            began: self.timestamp.into(),
            parent: self.forked_from_id.as_deref().or(employer).map(Into::into),
            is_subagent: employer.is_some() || !subagent.is_null(),
        }
    }
}

impl Record<'_> {
    pub(super) fn is_before(&self, ordinal: u64) -> bool {
        self.ordinal.is_some_and(|own| own.0 < ordinal)
    }

    pub(super) fn kind(&self) -> Kind {
        self.payload
            .kind
            .filter(|_| self.kind == Kind::EventMsg)
            .unwrap_or(self.kind)
    }
}

impl Counters {
    /// All input, the cached part of it, the part written to the cache, and output.
    pub(super) fn numbers(self) -> [u64; 4] {
        [
            self.input_tokens,
            self.cached_input_tokens,
            self.cache_write_input_tokens,
            self.output_tokens,
        ]
        .map(|it| it.unwrap_or_default().0)
    }
}
