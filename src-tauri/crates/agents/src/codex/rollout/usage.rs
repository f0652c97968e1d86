//! Finds the billed responses in a rollout. No running total can be trusted: forks inherit it, and
//! a context overflow resets it. So each request is counted by itself.

use std::{array, mem};

use serde::{Deserialize, Serialize};
use smoor_core::usage::{Counts, Extent, Key, Speed, Standing, Usage, UsageRecord};

use super::record::{Counters, Header, Kind, Record};
use crate::json::{Integer, count};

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

    pub(super) fn add(&mut self, record: &Record, thread: &str, usage: &mut Usage) {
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
                    .map_or_else(|| by_time(record), Key::of);
                Some((
                    Standing::Anonymous,
                    self.sighting(key, record, NONE, Extent::Lost),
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
    fn usage_record(&mut self, record: &Record, thread: &str) -> Option<(Standing, UsageRecord)> {
        let numbers = record.payload.usage?.numbers();
        self.reported.push(numbers);
        let is_own = record
            .payload
            .thread_id
            .as_deref()
            .is_none_or(|named| named == thread);
        let key = match &record.payload.response_id {
            Some(id) => Key::of(&**id),
            None => with(by_time(record).and(thread), numbers),
        };
        (is_own && numbers != NONE).then(|| {
            (
                Standing::NamesOrigin,
                self.sighting(key, record, numbers, Extent::Whole),
            )
        })
    }

    /// All that versions before about 0.152 record. Later ones write it as well as a usage record.
    fn token_count(&mut self, record: &Record) -> Option<(Standing, UsageRecord)> {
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
            (NONE, Extent::Echo)
        } else {
            (last, Extent::Whole)
        };
        let key = with(with(Key::default(), total), last);
        (last != NONE).then(|| {
            (
                Standing::Anonymous,
                self.sighting(key, record, numbers, extent),
            )
        })
    }

    /// Reasoning is a part of output, and cached tokens are a part of input.
    fn sighting(&self, key: Key, record: &Record, numbers: Numbers, extent: Extent) -> UsageRecord {
        let [all_input, cache_read, cache_write, output] =
            numbers.map(|it| count(Some(Integer(it))));
        let input = all_input
            .saturating_sub(cache_read)
            .saturating_sub(cache_write);
        let counts = Counts {
            input,
            output,
            cache_read,
            cache_write,
            ..Counts::default()
        };
        UsageRecord {
            key,
            at: record.timestamp.into(),
            counts,
            extent,
            speed: self.speed,
            is_regional: false,
        }
    }
}

fn with(key: Key, numbers: Numbers) -> Key {
    key.and(numbers.map(u64::to_le_bytes).as_flattened())
}

fn by_time(record: &Record) -> Key {
    Key::of(
        record
            .timestamp
            .unwrap_or_default()
            .as_millisecond()
            .to_le_bytes(),
    )
}
