//! Finds the billed requests in a rollout.
//!
//! Codex's running total cannot be used, because forks inherit it and a context overflow resets it.
//! So each request is counted by itself. Newer versions record a request twice, as a usage record
//! and as a `token_count` event, and only the usage record is then counted.

use std::{array, mem};

use serde::{Deserialize, Serialize};
use smoor_core::usage::{
    Attribution, Completeness, ResponseKey, Speed, UsageBatch, UsageCounts, UsageRecord,
};

use super::record::{Header, Record, RecordKind, TokenCounters};
use crate::common::json::{Integer, saturating_count};

/// The four token counts that [`TokenCounters::numbers`] returns.
type TokenNumbers = [u64; 4];
const NO_TOKENS: TokenNumbers = [0; 4];

/// What has to be remembered between records in order to count each request once. This is stored as
/// part of the reader's state, so the field names must not change.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct UsageCollector {
    model: Option<String>,
    speed: Speed,
    /// The number of the thread's first own line. A subagent's earlier lines are copied from its
    /// parent.
    first_own_ordinal: u64,
    /// The running total in the latest `token_count` event.
    total: TokenNumbers,
    /// The model requests that usage records have reported since Codex's running token total last
    /// changed. They are kept so that the next total does not count them again.
    reported: Vec<TokenNumbers>,
}

impl UsageCollector {
    pub(super) fn new(header: &Header) -> Self {
        Self {
            first_own_ordinal: header.subagent_history_start_ordinal.unwrap_or_default().0,
            ..Self::default()
        }
    }

    /// Reads one record, and adds any request that it reports to `usage`.
    pub(super) fn add(&mut self, record: &Record, thread: &str, usage: &mut UsageBatch) {
        let payload = &record.payload;
        let found = match record.kind() {
            RecordKind::TokenUsageRecord => self.usage_record(record, thread),
            RecordKind::TokenCount => self.token_count(record),
            // Codex also marks a subagent's copy of its parent's turn as aborted.
            RecordKind::TurnAborted if record.is_before(self.first_own_ordinal) => None,
            // Codex does not record the usage of a request that was interrupted.
            RecordKind::TurnAborted => {
                let key = payload
                    .turn_id
                    .as_deref()
                    .map_or_else(|| time_key(record), ResponseKey::of);
                Some((
                    Attribution::Anonymous,
                    self.new_record(key, record, NO_TOKENS, Completeness::Lost),
                ))
            }
            RecordKind::TurnContext => {
                if let Some(model) = payload.model.as_deref() {
                    self.model = Some(model.to_owned());
                }
                None
            }
            RecordKind::ThreadSettingsApplied => {
                let tier = payload
                    .thread_settings
                    .as_ref()
                    .and_then(|settings| settings.service_tier.as_deref());
                self.speed = tier.map_or(Speed::Standard, Speed::named);
                None
            }
            _ => None,
        };
        if let Some((attribution, request)) = found {
            let model = payload
                .model
                .as_deref()
                .or(self.model.as_deref())
                .unwrap_or("unknown");
            usage.push(thread, model, attribution, request);
        }
    }

    /// Reads a usage record. A record that names another thread was copied by a fork, and has the
    /// fork's timestamp, so it is not counted.
    fn usage_record(
        &mut self,
        record: &Record,
        thread: &str,
    ) -> Option<(Attribution, UsageRecord)> {
        let numbers = record.payload.usage?.numbers();
        self.reported.push(numbers);
        let is_own = record
            .payload
            .thread_id
            .as_deref()
            .is_none_or(|named| named == thread);
        let key = match &record.payload.response_id {
            Some(id) => ResponseKey::of(&**id),
            None => extend_key(time_key(record).and(thread), numbers),
        };
        if !is_own || numbers == NO_TOKENS {
            return None;
        }
        let request = self.new_record(key, record, numbers, Completeness::Complete);
        Some((Attribution::Explicit, request))
    }

    /// Reads a `token_count` event. Versions before about 0.152 record usage only in these events,
    /// and later versions write them in addition to usage records.
    fn token_count(&mut self, record: &Record) -> Option<(Attribution, UsageRecord)> {
        let totals = record.payload.info.as_ref()?;
        let total = totals
            .total_token_usage
            .map_or(NO_TOKENS, TokenCounters::numbers);
        let before = mem::replace(&mut self.total, total);
        if total == before && total != NO_TOKENS {
            return None;
        }
        let rise = || array::from_fn(|index| total[index].saturating_sub(before[index]));
        let last = totals
            .last_token_usage
            .map_or_else(rise, TokenCounters::numbers);
        let is_reported = mem::take(&mut self.reported).contains(&last);
        let is_inherited = record.is_before(self.first_own_ordinal);
        let (numbers, completeness) = if is_reported || is_inherited {
            (NO_TOKENS, Completeness::CountedElsewhere)
        } else {
            (last, Completeness::Complete)
        };
        if last == NO_TOKENS {
            return None;
        }
        let key = extend_key(extend_key(ResponseKey::default(), total), last);
        let request = self.new_record(key, record, numbers, completeness);
        Some((Attribution::Anonymous, request))
    }

    /// Builds a usage record. In Codex's counts, output includes reasoning, and input includes the
    /// cached tokens.
    fn new_record(
        &self,
        key: ResponseKey,
        record: &Record,
        numbers: TokenNumbers,
        completeness: Completeness,
    ) -> UsageRecord {
        let [all_input, cache_read, cache_write, output] =
            numbers.map(|number| saturating_count(Some(Integer(number))));
        let input = all_input
            .saturating_sub(cache_read)
            .saturating_sub(cache_write);
        let counts = UsageCounts {
            input,
            output,
            cache_read,
            cache_write,
            ..UsageCounts::default()
        };
        UsageRecord {
            key,
            at: record.timestamp.into(),
            counts,
            completeness,
            speed: self.speed,
            is_regional: false,
        }
    }
}

fn extend_key(key: ResponseKey, numbers: TokenNumbers) -> ResponseKey {
    key.and(numbers.map(u64::to_le_bytes).as_flattened())
}

/// Returns a key for a request that has no id, made from the time of its record.
fn time_key(record: &Record) -> ResponseKey {
    ResponseKey::of(
        record
            .timestamp
            .unwrap_or_default()
            .as_millisecond()
            .to_le_bytes(),
    )
}
