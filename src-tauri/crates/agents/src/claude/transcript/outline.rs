//! The few fields of a record that the fast scan needs. Parsing them borrows from the line and
//! skips the message's content. Field names are Claude Code's own, except where they are renamed.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::RecordType;
use crate::common::json::{self, Integer, Text};

/// A transcript record without its message's content, which a scan for titles and usage can do
/// without.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct RecordOutline<'a> {
    #[serde(rename = "type")]
    pub kind: RecordType,
    pub uuid: Option<Text<'a>>,
    pub session_id: Option<Text<'a>>,
    #[serde(default, deserialize_with = "json::time")]
    pub timestamp: Option<Timestamp>,
    pub cwd: Option<Text<'a>>,
    pub git_branch: Option<Text<'a>>,
    pub is_sidechain: Option<bool>,

    pub message: Option<Box<MessageOutline<'a>>>,
    pub request_id: Option<Text<'a>>,
    /// The session that made the request, if the record was copied from another session.
    pub request_session_id: Option<Text<'a>>,
    /// The session that the record was copied from, if a fork copied the record.
    pub forked_from: Option<IgnoredAny>,
    pub data: Option<ProgressData<'a>>,
    pub attachment: Option<Box<InternalCall<'a>>>,

    /// In a summary record, the uuid of the record that the summary is about.
    pub leaf_uuid: Option<Text<'a>>,
    pub summary: Option<Text<'a>>,
    pub custom_title: Option<Text<'a>>,
    pub ai_title: Option<Text<'a>>,
}

/// The `message` field of a transcript record without its content, which a scan for usage does not
/// need.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct MessageOutline<'a> {
    pub id: Option<Text<'a>>,
    #[serde(rename = "requestId")]
    pub request_id: Option<Text<'a>>,
    pub model: Option<Text<'a>>,
    pub stop_reason: Option<Text<'a>>,
    pub usage: Option<UsageFields<'a>>,
}

/// The data of a progress record. It repeats a subagent's record, and is sometimes the only copy.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct ProgressData<'a> {
    pub message: Option<Box<RecordOutline<'a>>>,
}

/// An attachment that records a model call which Claude Code makes for itself, such as a
/// compaction. The request and the reply are in separate records.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct InternalCall<'a> {
    #[serde(rename = "sent")]
    pub request: Option<MessageOutline<'a>>,
    #[serde(rename = "came")]
    pub reply: Option<MessageOutline<'a>>,
}

/// The token usage of a response, or of one of its iterations. A response has several iterations if
/// more than one model worked on it.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct UsageFields<'a> {
    pub input_tokens: Option<Integer>,
    pub output_tokens: Option<Integer>,
    pub cache_read_input_tokens: Option<Integer>,
    pub cache_creation_input_tokens: Option<Integer>,
    pub cache_creation: Option<CacheWriteFields>,
    pub server_tool_use: Option<ServerToolFields>,
    pub speed: Option<Text<'a>>,
    pub inference_geo: Option<Text<'a>>,
    pub iterations: Option<Vec<UsageFields<'a>>>,
    #[serde(rename = "type")]
    pub kind: Option<Text<'a>>,
    pub model: Option<Text<'a>>,
}

/// The tokens written to the cache, by the lifetime of the cache entry.
#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct CacheWriteFields {
    pub ephemeral_5m_input_tokens: Option<Integer>,
    pub ephemeral_1h_input_tokens: Option<Integer>,
}

/// The use of tools that the API runs itself and bills separately.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct ServerToolFields {
    pub web_search_requests: Option<Integer>,
}

impl RecordOutline<'_> {
    /// Whether the record belongs to a subagent.
    pub(super) fn is_sidechain(&self) -> bool {
        self.is_sidechain == Some(true)
    }

    /// Whether this is a message of the main conversation, rather than of a subagent.
    pub(super) fn is_main_message(&self) -> bool {
        self.kind.is_message() && !self.is_sidechain()
    }
}

impl MessageOutline<'_> {
    /// Whether Claude Code wrote this message in the model's name.
    pub(super) fn is_synthetic(&self) -> bool {
        self.model.as_deref() == Some(super::record::SYNTHETIC_MODEL)
    }
}
