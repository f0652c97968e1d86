//! Finds the billed model responses in a transcript.
//!
//! Claude Code writes one line for each block of a response, and repeats the response's usage on
//! each. Forks and subagents' files can repeat whole responses. So each usage record gets a key
//! that is the same for every copy of its response, and the ledger counts each key once.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use smoor_core::Ledger;
use smoor_core::usage::{
    Attribution, Completeness, ResponseKey, Speed, UsageBatch, UsageCounts, UsageRecord,
};

use super::RecordType;
use super::outline::{MessageOutline, RecordOutline, UsageFields};
use crate::common::json::saturating_count;

/// How many of the latest model responses are remembered between scans, so that a response that
/// spans several lines is counted once. Those lines are close together, so few are needed. A
/// response whose usage key is not just its id is always remembered.
const REMEMBERED_RESPONSES: u64 = 16;
const UNKNOWN_MODEL: &str = "unknown";

/// Collects the token usage in a transcript's records. This is stored between scans, so the
/// serialized names must not change.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct UsageCollector {
    /// The usage key and the position in the file of each recent model response, by the response's
    /// message id.
    keys: HashMap<ResponseKey, (ResponseKey, u64)>,
    /// How many model responses have been read from the transcript so far.
    responses: u64,
    /// The model of the latest call that Claude Code made for itself. The record of the call's
    /// reply does not name the model.
    #[serde(rename = "called")]
    internal_call_model: Option<String>,
}

impl UsageCollector {
    /// Adds a record's usage to `batch`. `default_session` is billed if the record names no
    /// session.
    pub(super) fn add(
        &mut self,
        record: &RecordOutline,
        default_session: &str,
        batch: &mut UsageBatch,
    ) {
        let session = record.session_id.as_deref().unwrap_or(default_session);
        let subagent_record = record
            .data
            .as_ref()
            .and_then(|data| data.message.as_deref());
        match (record.kind, subagent_record) {
            (RecordType::Progress, Some(copy)) => self.add_response(copy, session, true, batch),
            (RecordType::Attachment, _) => self.add_internal_call(record, session, batch),
            _ => self.add_response(record, session, record.is_sidechain(), batch),
        }
    }

    /// Forgets all but the latest model responses, so that the state which is stored between scans
    /// stays small.
    pub(super) fn forget_old_responses(&mut self) {
        self.keys.retain(|id, (key, position)| {
            key != id || *position + REMEMBERED_RESPONSES > self.responses
        });
    }

    fn add_response(
        &mut self,
        record: &RecordOutline,
        session: &str,
        is_subagent: bool,
        batch: &mut UsageBatch,
    ) {
        let Some((message, usage)) = billed_response(record) else {
            return;
        };
        let id = message.id.as_deref();
        let Some(id) = id
            .or(record.request_id.as_deref())
            .or(record.uuid.as_deref())
        else {
            return;
        };
        let key = self.key_for(id, record);
        let attribution = attribution(record, is_subagent);
        let session = record.request_session_id.as_deref().unwrap_or(session);

        // After a fallback to another model in mid-stream, the message can still name the model
        // that declined. The fallback's iteration names the model that answered.
        let iterations = usage.iterations.as_deref().unwrap_or_default();
        let fallback = iterations
            .iter()
            .rfind(|iteration| iteration.kind.as_deref() == Some("fallback_message"));
        let fallback_label = fallback
            .and_then(|fallback| fallback.model.as_deref())
            .map(Ledger::fallback_label);
        let model = fallback_label.as_deref().or(message.model.as_deref());
        let response = || usage_record(key, record, message, usage);
        batch.push(
            session,
            model.unwrap_or(UNKNOWN_MODEL),
            attribution,
            response(),
        );

        // An advisor's iteration and a declined attempt are billed on top of the response. Every
        // other iteration is already included in the response's own counts.
        for (iteration, index) in iterations.iter().zip(0_u32..) {
            let extra = usage_record(key.and(index.to_le_bytes()), record, message, iteration);
            let model = iteration.model.as_deref();
            let was_declined = fallback.is_some_and(|fallback| fallback.model.as_deref() != model);
            let model = model.unwrap_or(UNKNOWN_MODEL);
            match iteration.kind.as_deref() {
                Some("advisor_message") => batch.push(session, model, attribution, extra),
                Some("message" | "fallback_message") if was_declined => {
                    let attempt = declined_attempt(extra, &response());
                    batch.push(session, model, outside_conversation(attribution), attempt);
                }
                _ => {}
            }
        }
    }

    /// Adds a call that Claude Code made for itself, such as a compaction.
    fn add_internal_call(&mut self, record: &RecordOutline, session: &str, batch: &mut UsageBatch) {
        let Some(call) = &record.attachment else {
            return;
        };
        if let Some(request) = &call.request {
            self.internal_call_model = request.model.as_deref().map(str::to_owned);
        }
        if let Some(reply) = &call.reply
            && let Some(usage) = &reply.usage
            && let Some(id) = reply.request_id.as_deref().or(record.uuid.as_deref())
        {
            let model = self.internal_call_model.as_deref().unwrap_or(UNKNOWN_MODEL);
            let usage = usage_record(ResponseKey::of(id), record, reply, usage);
            batch.push(session, model, Attribution::Side, usage);
        }
    }

    /// Returns the key under which the usage of the response with this message id is counted once.
    ///
    /// A gateway that sends no request id may reuse a message id for another response, whereas a
    /// true copy of a line keeps its uuid. So without a request id, the first line's uuid joins the
    /// key.
    fn key_for(&mut self, message_id: &str, record: &RecordOutline) -> ResponseKey {
        let id = ResponseKey::of(message_id);
        let (key, _) = self.keys.entry(id).or_insert_with(|| {
            self.responses += 1;
            let key = match (&record.request_id, record.uuid.as_deref()) {
                (None, Some(uuid)) => id.and(uuid),
                _ => id,
            };
            (key, self.responses)
        });
        *key
    }
}

/// A record's message and usage, if the record is a response that came from the model.
fn billed_response<'r, 'a>(
    record: &'r RecordOutline<'a>,
) -> Option<(&'r MessageOutline<'a>, &'r UsageFields<'a>)> {
    let message = record.message.as_deref()?;
    let usage = message.usage.as_ref()?;
    let is_from_model = record.kind == RecordType::Assistant && !message.is_synthetic();
    let has_counts = usage.input_tokens.is_some() || usage.output_tokens.is_some();
    (is_from_model && has_counts).then_some((message, usage))
}

/// Returns how strongly a record shows that its own session paid for a response, which other
/// transcripts may also hold.
fn attribution(record: &RecordOutline, is_subagent: bool) -> Attribution {
    if record.request_session_id.is_some() {
        return Attribution::Explicit;
    }
    let is_copied_by_fork = record.forked_from.is_some();
    match (is_copied_by_fork, is_subagent) {
        (false, false) => Attribution::Main,
        (false, true) => Attribution::Side,
        (true, false) => Attribution::Copy,
        (true, true) => Attribution::SideCopy,
    }
}

/// Marks a request's usage as not part of the main conversation, for a request that one model
/// declined before another answered. The conversation does not continue from such a request, so
/// keep-warm must not take it for the latest.
fn outside_conversation(attribution: Attribution) -> Attribution {
    match attribution {
        Attribution::Main => Attribution::Side,
        Attribution::Copy => Attribution::SideCopy,
        other => other,
    }
}

/// The usage of an attempt that one model declined before another model gave `answer`.
///
/// The API bills an attempt that produced output. Whether it bills an attempt without output
/// depends on the category of the refusal, which Claude Code does not record. Such an attempt
/// therefore only makes the total a lower bound.
fn declined_attempt(attempt: UsageRecord, answer: &UsageRecord) -> UsageRecord {
    if attempt.counts.output == 0 {
        return UsageRecord {
            counts: UsageCounts::default(),
            completeness: Completeness::Lost,
            ..attempt
        };
    }
    // An iteration need not repeat the speed and the region of its request.
    UsageRecord {
        completeness: Completeness::Complete,
        speed: attempt.speed.max(answer.speed),
        is_regional: attempt.is_regional || answer.is_regional,
        ..attempt
    }
}

fn usage_record(
    key: ResponseKey,
    record: &RecordOutline,
    message: &MessageOutline,
    usage: &UsageFields,
) -> UsageRecord {
    let completeness = match message.stop_reason {
        Some(_) => Completeness::Complete,
        None => Completeness::Partial,
    };
    UsageRecord {
        key,
        at: record.timestamp.into(),
        counts: usage_counts(usage),
        completeness,
        speed: usage.speed.as_deref().map_or(Speed::Standard, Speed::named),
        is_regional: usage.inference_geo.as_deref() == Some("us"),
    }
}

fn usage_counts(usage: &UsageFields) -> UsageCounts {
    let writes = usage.cache_creation.unwrap_or_default();
    let cache_write_1h = saturating_count(writes.ephemeral_1h_input_tokens);
    let cache_write_5m = saturating_count(writes.ephemeral_5m_input_tokens);
    let stated_write_total = saturating_count(usage.cache_creation_input_tokens);
    let web_searches = usage
        .server_tool_use
        .and_then(|tools| tools.web_search_requests);
    UsageCounts {
        input: saturating_count(usage.input_tokens),
        output: saturating_count(usage.output_tokens),
        cache_read: saturating_count(usage.cache_read_input_tokens),
        cache_write: stated_write_total.max(cache_write_1h.saturating_add(cache_write_5m)),
        cache_write_1h,
        web_searches: saturating_count(web_searches),
    }
}
