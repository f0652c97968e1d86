//! The token usage of the conversation's latest model request, as its response streams in.

use serde_json::Value;
use smoor_core::agent::AgentEvent;
use smoor_core::usage::{ResponseKey, Speed, UnixMillis, UsageCounts, UsageRecord};
use uuid::Uuid;

use super::frames::StreamEvent;
use crate::CodecOutput;
use crate::common::json::{str_or_empty, string_or_empty, token_count};

/// Reports each model request's token usage twice under the same key: the input tokens when its
/// response starts, and the totals when the response ends.
#[derive(Default)]
pub(super) struct UsageTracker {
    /// The model and the usage of the latest request.
    latest: Option<(String, UsageRecord)>,
}

impl UsageTracker {
    pub(super) fn update(&mut self, event: &StreamEvent, out: &mut CodecOutput) {
        let initial_usage = &event.message["usage"];
        if initial_usage.is_object() {
            let model = string_or_empty(&event.message["model"]);
            let one_hour_writes = &initial_usage["cache_creation"]["ephemeral_1h_input_tokens"];
            self.latest = Some((model, input_record(initial_usage, one_hour_writes)));
        } else if event.usage.is_object()
            && let Some((_, record)) = &mut self.latest
        {
            add_final_usage(&mut record.counts, &event.usage);
        } else {
            return;
        }
        if let Some((model, request)) = self.latest.clone() {
            out.events.push(AgentEvent::Usage { model, request });
        }
    }
}

/// Reads the usage of a whole response, in the form in which Claude Code gives it to a plugin.
pub(in crate::claude) fn complete_usage(usage: &Value) -> UsageRecord {
    let mut record = input_record(usage, &usage["ephemeral_1h_input_tokens"]);
    add_final_usage(&mut record.counts, usage);
    record
}

/// Reads a request's input tokens. `one_hour_writes` is the part of its cache writes that lasts an
/// hour.
fn input_record(usage: &Value, one_hour_writes: &Value) -> UsageRecord {
    let cache_write_1h = token_count(one_hour_writes);
    let counts = UsageCounts {
        input: token_count(&usage["input_tokens"]),
        cache_read: token_count(&usage["cache_read_input_tokens"]),
        cache_write: token_count(&usage["cache_creation_input_tokens"]).max(cache_write_1h),
        cache_write_1h,
        ..UsageCounts::default()
    };
    // The message's id is not used as the key, because a gateway may reuse it.
    let key = ResponseKey::of(Uuid::new_v4());
    UsageRecord {
        speed: Speed::named(str_or_empty(&usage["speed"])),
        is_regional: usage["inference_geo"] == "us",
        ..UsageRecord::complete(key, UnixMillis::UNKNOWN, counts)
    }
}

/// Adds the token counts that are reported at the end of a model response. Some gateways report
/// cache reads and writes only then.
fn add_final_usage(counts: &mut UsageCounts, usage: &Value) {
    let count = |name: &str| token_count(&usage[name]);
    counts.output = count("output_tokens");
    counts.cache_read = counts.cache_read.max(count("cache_read_input_tokens"));
    counts.cache_write = counts.cache_write.max(count("cache_creation_input_tokens"));
}
