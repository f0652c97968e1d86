//! What the fast pass takes from a line, in one parse that copies nothing.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Kind;
use crate::common::json::{self, Integer, Text};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Brief<'a> {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub uuid: Option<Text<'a>>,
    pub session_id: Option<Text<'a>>,
    #[serde(default, deserialize_with = "json::time")]
    pub timestamp: Option<Timestamp>,
    pub cwd: Option<Text<'a>>,
    pub git_branch: Option<Text<'a>>,
    pub is_sidechain: Option<bool>,

    pub message: Option<Box<Reply<'a>>>,
    pub request_id: Option<Text<'a>>,
    pub request_session_id: Option<Text<'a>>,
    pub forked_from: Option<IgnoredAny>,
    pub data: Option<Progress<'a>>,
    pub attachment: Option<Box<ModelCall<'a>>>,

    pub leaf_uuid: Option<Text<'a>>,
    pub summary: Option<Text<'a>>,
    pub custom_title: Option<Text<'a>>,
    pub ai_title: Option<Text<'a>>,
}

/// A message without its content.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Reply<'a> {
    pub id: Option<Text<'a>>,
    #[serde(rename = "requestId")]
    pub request_id: Option<Text<'a>>,
    pub model: Option<Text<'a>>,
    pub stop_reason: Option<IgnoredAny>,
    pub usage: Option<Counters<'a>>,
}

/// It repeats a subagent's record, and is sometimes the only copy.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Progress<'a> {
    pub message: Option<Box<Brief<'a>>>,
}

/// One half of a call that Claude Code makes for itself, such as a compaction.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct ModelCall<'a> {
    pub sent: Option<Reply<'a>>,
    pub came: Option<Reply<'a>>,
}

/// A response's usage, or that of one of its iterations.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Counters<'a> {
    pub input_tokens: Option<Integer>,
    pub output_tokens: Option<Integer>,
    pub cache_read_input_tokens: Option<Integer>,
    pub cache_creation_input_tokens: Option<Integer>,
    pub cache_creation: Option<CacheWrites>,
    pub server_tool_use: Option<ServerTools>,
    pub speed: Option<Text<'a>>,
    pub inference_geo: Option<Text<'a>>,
    pub iterations: Option<Vec<Counters<'a>>>,
    #[serde(rename = "type")]
    pub kind: Option<Text<'a>>,
    pub model: Option<Text<'a>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct CacheWrites {
    pub ephemeral_5m_input_tokens: Option<Integer>,
    pub ephemeral_1h_input_tokens: Option<Integer>,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct ServerTools {
    pub web_search_requests: Option<Integer>,
}

impl Brief<'_> {
    pub(super) fn is_sidechain(&self) -> bool {
        self.is_sidechain == Some(true)
    }
}

impl Reply<'_> {
    pub(super) fn is_synthetic(&self) -> bool {
        self.model.as_deref() == Some(super::record::SYNTHETIC_MODEL)
    }
}
