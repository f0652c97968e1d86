//! Finds the billed responses in a rollout. No running total can be trusted: forks inherit it, and
//! a context overflow resets it. So each request is counted by itself.

use std::{array, mem};

use serde::{Deserialize, Serialize};
use smoor_core::usage::{
    Attribution, Completeness, ResponseKey, Speed, UsageBatch, UsageCounts, UsageRecord,
};

use super::record::{Counters, Header, Kind, Record};
use crate::common::json::{Integer, saturating_count};

/// As [`Counters::numbers`] gives them.
type Numbers = [u64; 4];
const NONE: Numbers = [0; 4];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Counter {
    model: Option<String>,
    speed: Speed,
    first_own_ordinal: u64,
    total: Numbers,
    /// What usage records have reported since the total last moved.
    reported: Vec<Numbers>,
}

impl Counter {
    pub(super) fn new(header: &Header) -> Self {
        Self {
            first_own_ordinal: header.subagent_history_start_ordinal.unwrap_or_default().0,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, record: &Record, thread: &str, usage: &mut UsageBatch) {
        let payload = &record.payload;
        let found = match record.kind() {
            Kind::TokenUsageRecord => self.usage_record(record, thread),
            Kind::TokenCount => self.token_count(record),
            // A subagent's copy of its parent's turn is ended in this way.
            Kind::TurnAborted if record.is_before(self.first_own_ordinal) => None,
            Kind::TurnAborted => {
                let key = payload
                    .turn_id
                    .as_deref()
                    .map_or_else(|| by_time(record), ResponseKey::of);
                Some((
                    Attribution::Anonymous,
                    self.sighting(key, record, NONE, Completeness::Lost),
                ))
            }
            Kind::TurnContext => {
                return self.model = payload
                    .model
                    .as_deref()
                    .map(str::to_owned)
                    .or(self.model.take());
            }
            Kind::ThreadSettingsApplied => {
                let tier = payload
                    .thread_settings
                    .as_ref()
                    .and_then(|settings| settings.service_tier.as_deref());
                return self.speed = tier.map_or(Speed::Standard, Speed::named);
            }
            _ => None,
        };
        if let Some((standing, sighting)) = found {
            let model = payload
                .model
                .as_deref()
                .or(self.model.as_deref())
                .unwrap_or("unknown");
            usage.push(thread, model, standing, sighting);
        }
    }

    /// One that names another thread is a copy, with the time of the fork.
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
            None => with(by_time(record).and(thread), numbers),
        };
        (is_own && numbers != NONE).then(|| {
            (
                Attribution::Explicit,
                self.sighting(key, record, numbers, Completeness::Complete),
            )
        })
    }

    /// All that versions before about 0.152 record. Later ones write it as well as a usage record.
    fn token_count(&mut self, record: &Record) -> Option<(Attribution, UsageRecord)> {
        let totals = record.payload.info.as_ref()?;
        let total = totals.total_token_usage.map_or(NONE, Counters::numbers);
        let before = mem::replace(&mut self.total, total);
        if total == before && total != NONE {
            return None;
        }
        let rise = || array::from_fn(|index| total[index].saturating_sub(before[index]));
        let last = totals.last_token_usage.map_or_else(rise, Counters::numbers);
        let is_reported = mem::take(&mut self.reported).contains(&last);
        let is_inherited = record.is_before(self.first_own_ordinal);
        let (numbers, extent) = if is_reported || is_inherited {
            (NONE, Completeness::CountedElsewhere)
        } else {
            (last, Completeness::Complete)
        };
        let key = with(with(ResponseKey::default(), total), last);
        (last != NONE).then(|| {
            (
                Attribution::Anonymous,
                self.sighting(key, record, numbers, extent),
            )
        })
    }

    /// Reasoning is a part of output, and cached tokens are a part of input.
    fn sighting(
        &self,
        key: ResponseKey,
        record: &Record,
        numbers: Numbers,
        extent: Completeness,
    ) -> UsageRecord {
        let [all_input, cache_read, cache_write, output] =
            numbers.map(|it| saturating_count(Some(Integer(it))));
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
            completeness: extent,
            speed: self.speed,
            is_regional: false,
        }
    }
}

fn with(key: ResponseKey, numbers: Numbers) -> ResponseKey {
    key.and(numbers.map(u64::to_le_bytes).as_flattened())
}

fn by_time(record: &Record) -> ResponseKey {
    ResponseKey::of(
        record
            .timestamp
            .unwrap_or_default()
            .as_millisecond()
            .to_le_bytes(),
    )
}
