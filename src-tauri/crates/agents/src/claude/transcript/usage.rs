//! Finds the billed responses in a transcript.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use smoor_core::Ledger;
use smoor_core::usage::{
    Attribution, Completeness, ResponseKey, Speed, UsageBatch, UsageCounts, UsageRecord,
};

use super::Kind;
use super::brief::{Brief, Counters, ModelCall, Reply};
use crate::common::json::saturating_count;

/// The lines of one response come close together. So of those whose key is their id, which is nearly
/// all, only this many are remembered between reads.
const REMEMBERED_RESPONSES: u64 = 16;
const UNKNOWN_MODEL: &str = "unknown";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Counter {
    /// By message id: the key that its first line in this file gave it, and in which order.
    keys: HashMap<ResponseKey, (ResponseKey, u64)>,
    responses: u64,
    /// The model of the call that was sent last. Its answer does not name it.
    called: Option<String>,
}

impl Counter {
    pub(super) fn add(&mut self, line: &Brief, file_name: &str, usage: &mut UsageBatch) {
        let session = line.session_id.as_deref().unwrap_or(file_name);
        match (
            line.kind,
            line.data.as_ref().and_then(|data| data.message.as_deref()),
        ) {
            (Kind::Progress, Some(echo)) => self.response(echo, session, true, usage),
            (Kind::Attachment, _) => self.model_call(line, session, usage),
            _ => self.response(line, session, line.is_sidechain(), usage),
        };
    }

    pub(super) fn forget_old(&mut self) {
        self.keys
            .retain(|id, (key, order)| key != id || *order + REMEMBERED_RESPONSES > self.responses);
    }

    fn response(
        &mut self,
        line: &Brief,
        session: &str,
        side: bool,
        usage: &mut UsageBatch,
    ) -> Option<()> {
        let reply = line
            .message
            .as_ref()
            .filter(|reply| line.kind == Kind::Assistant && !reply.is_synthetic())?;
        let counters = reply
            .usage
            .as_ref()
            .filter(|it| it.input_tokens.or(it.output_tokens).is_some())?;
        let key = self.key(
            reply
                .id
                .as_ref()
                .or(line.request_id.as_ref())
                .or(line.uuid.as_ref())?,
            line,
        );
        let standing = match (&line.request_session_id, line.forked_from.is_some(), side) {
            (Some(_), ..) => Attribution::Explicit,
            (None, false, false) => Attribution::Main,
            (None, false, true) => Attribution::Side,
            (None, true, false) => Attribution::Copy,
            (None, true, true) => Attribution::SideCopy,
        };
        let session = line.request_session_id.as_deref().unwrap_or(session);
        let iterations = counters.iterations.as_deref().unwrap_or_default();
        // After a fallback in mid-stream, the message can still name the model that declined.
        let fallback = iterations
            .iter()
            .rfind(|iteration| iteration.kind.as_deref() == Some("fallback_message"));
        let fallback_label = fallback
            .and_then(|fallback| fallback.model.as_deref())
            .map(Ledger::fallback_label);
        let model = fallback_label.as_deref().or(reply.model.as_deref());
        usage.push(
            session,
            model.unwrap_or(UNKNOWN_MODEL),
            standing,
            sighting(key, line, reply, counters),
        );

        // Any other iteration is already in the response's own counters.
        for (iteration, index) in iterations.iter().zip(0_u32..) {
            let own = sighting(key.and(index.to_le_bytes()), line, reply, iteration);
            let own_model = iteration.model.as_deref().unwrap_or(UNKNOWN_MODEL);
            match (iteration.kind.as_deref(), fallback) {
                (Some("advisor_message"), _) => usage.push(session, own_model, standing, own),
                (Some("message" | "fallback_message"), Some(fallback))
                    if iteration.model.as_deref() != fallback.model.as_deref() =>
                {
                    let attempt = declined_attempt(own, &sighting(key, line, reply, counters));
                    usage.push(session, own_model, beside_conversation(standing), attempt);
                }
                _ => {}
            }
        }
        Some(())
    }

    fn model_call(&mut self, line: &Brief, session: &str, usage: &mut UsageBatch) -> Option<()> {
        let ModelCall { sent, came } = line.attachment.as_deref()?;
        if let Some(sent) = sent {
            self.called = sent.model.as_deref().map(str::to_owned);
        }
        let came = came.as_ref()?;
        let key = ResponseKey::of(came.request_id.as_deref().or(line.uuid.as_deref())?);
        let sighting = sighting(key, line, came, came.usage.as_ref()?);
        usage.push(
            session,
            self.called.as_deref().unwrap_or(UNKNOWN_MODEL),
            Attribution::Side,
            sighting,
        );
        Some(())
    }

    /// A gateway that sends no request id may use a message id again, while a true copy of a line
    /// keeps its uuid. So without a request id, the first line's uuid joins the key.
    fn key(&mut self, id: &str, line: &Brief) -> ResponseKey {
        let id = ResponseKey::of(id);
        let (key, _) = self.keys.entry(id).or_insert_with(|| {
            self.responses += 1;
            (
                line.uuid
                    .as_deref()
                    .filter(|_| line.request_id.is_none())
                    .map_or(id, |uuid| id.and(uuid)),
                self.responses,
            )
        });
        *key
    }
}

/// An attempt that a model declined before another model gave `answer`.
///
/// The API bills an attempt that produced output. Whether it bills one without output depends on the
/// refusal's category, which Claude Code does not record, so that attempt only makes the total a lower bound.
fn declined_attempt(attempt: UsageRecord, answer: &UsageRecord) -> UsageRecord {
    if attempt.counts.output == 0 {
        return UsageRecord {
            counts: UsageCounts::default(),
            completeness: Completeness::Lost,
            ..attempt
        };
    }
    // An iteration need not repeat the speed and the region of its request.
    let (speed, is_regional) = (
        attempt.speed.max(answer.speed),
        attempt.is_regional || answer.is_regional,
    );
    UsageRecord {
        completeness: Completeness::Complete,
        speed,
        is_regional,
        ..attempt
    }
}

/// The conversation does not go on from a declined attempt, so keep-warm must not take it for the latest request.
fn beside_conversation(standing: Attribution) -> Attribution {
    match standing {
        Attribution::Main => Attribution::Side,
        Attribution::Copy => Attribution::SideCopy,
        other => other,
    }
}

fn sighting(key: ResponseKey, line: &Brief, reply: &Reply, counters: &Counters) -> UsageRecord {
    let split = counters.cache_creation.unwrap_or_default();
    let hour = saturating_count(split.ephemeral_1h_input_tokens);
    let split_total = hour.saturating_add(saturating_count(split.ephemeral_5m_input_tokens));
    UsageRecord {
        key,
        at: line.timestamp.into(),
        counts: UsageCounts {
            input: saturating_count(counters.input_tokens),
            output: saturating_count(counters.output_tokens),
            cache_read: saturating_count(counters.cache_read_input_tokens),
            cache_write: saturating_count(counters.cache_creation_input_tokens).max(split_total),
            cache_write_1h: hour,
            web_searches: saturating_count(
                counters
                    .server_tool_use
                    .and_then(|tools| tools.web_search_requests),
            ),
        },
        completeness: if reply.stop_reason.is_some() {
            Completeness::Complete
        } else {
            Completeness::Partial
        },
        speed: counters
            .speed
            .as_deref()
            .map_or(Speed::Standard, Speed::named),
        is_regional: counters.inference_geo.as_deref() == Some("us"),
    }
}
