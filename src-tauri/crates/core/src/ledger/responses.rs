//! The ledger's table of responses, with one row for each.
//!
//! A heavy user has hundreds of thousands of responses, and every command loads them all. So rows
//! are small and contiguous, and what many rows have in common is stored once, as a
//! [`ResponseOrigin`].

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::models::ModelId;
use super::spenders::SpenderId;
use crate::usage::{
    Attribution, Completeness, ResponseKey, Speed, UnixMillis, UsageCounts, UsageRecord,
};

/// The session, model and transcript file of a model response. Many responses share one such
/// origin.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct ResponseOrigin {
    pub spender: SpenderId,
    pub model: ModelId,
    /// Whether the model is known to have answered after another model declined.
    pub is_fallback: bool,
    pub attribution: Attribution,
    /// The latest time in the transcript that records these model responses. If two transcripts
    /// hold the same response, the one that ends later is taken to have copied it, as a fork does.
    pub file_ends_at: UnixMillis,
}

/// Identifies a model response in the ledger. If the transcript gives a response no id, its key is
/// unique only within its session, so this id then includes the session.
pub(super) type ResponseId = (ResponseKey, Option<SpenderId>);

/// All model responses in the ledger, with an index by [`ResponseId`].
#[derive(Debug, Default)]
pub(super) struct Responses {
    sources: Vec<ResponseOrigin>,
    rows: Vec<Row>,
    /// A hash table of positions in `rows`, for finding a response by its id. An ordinary map would
    /// store each id a second time.
    by_id: HashTable<u32>,
}

/// One model response in the ledger. The row repeats the fields of a [`UsageRecord`] instead of
/// containing one, so that the index of its origin fits into what would be padding.
#[derive(Debug, Clone, Copy)]
struct Row {
    key: ResponseKey,
    at: UnixMillis,
    counts: UsageCounts,
    completeness: Completeness,
    speed: Speed,
    is_regional: bool,
    source: u32,
}

impl ResponseOrigin {
    /// Returns the id of the response that has the given key and comes from this session and file.
    pub(super) fn response_id(&self, key: ResponseKey) -> ResponseId {
        let is_anonymous = self.attribution == Attribution::Anonymous;
        (key, is_anonymous.then_some(self.spender))
    }
}

impl Responses {
    pub(super) fn with_capacity(rows: usize) -> Self {
        Self {
            sources: Vec::new(),
            rows: Vec::with_capacity(rows),
            by_id: HashTable::with_capacity(rows),
        }
    }

    pub(super) fn get(&self, id: ResponseId) -> Option<(UsageRecord, &ResponseOrigin)> {
        Some(self.row(self.find(id)?))
    }

    /// Returns the model response at this position, counting in the order in which responses were
    /// first added.
    pub(super) fn row(&self, index: usize) -> (UsageRecord, &ResponseOrigin) {
        let row = &self.rows[index];
        (row.record(), &self.sources[row.source as usize])
    }

    /// Returns all responses, in the order in which they were first added.
    pub(super) fn iter(&self) -> impl Iterator<Item = (UsageRecord, &ResponseOrigin)> {
        (0..self.rows.len()).map(|index| self.row(index))
    }

    /// Adds usage records that have the same session, model and file. If the ledger already has one
    /// of the responses, `merge` is called with the old and the new record, and its result replaces
    /// the old record.
    pub(super) fn add(
        &mut self,
        source: ResponseOrigin,
        records: &[UsageRecord],
        merge: impl Fn(
            (UsageRecord, &ResponseOrigin),
            (UsageRecord, &ResponseOrigin),
        ) -> (UsageRecord, ResponseOrigin),
    ) {
        let source_index = self.push_source(source);
        for &record in records {
            let id = source.response_id(record.key);
            if let Some(index) = self.find(id) {
                let (merged, merged_source) = merge(self.row(index), (record, &source));
                let merged_index = [self.rows[index].source, source_index]
                    .into_iter()
                    .find(|&known| self.sources[known as usize] == merged_source)
                    .unwrap_or_else(|| self.push_source(merged_source));
                self.rows[index] = Row::new(merged, merged_index);
            } else {
                let hash_row = |&index: &u32| hash(self.rows[index as usize].id(&self.sources));
                self.by_id
                    .insert_unique(hash(id), self.rows.len() as u32, hash_row);
                self.rows.push(Row::new(record, source_index));
            }
        }
    }

    fn push_source(&mut self, source: ResponseOrigin) -> u32 {
        self.sources.push(source);
        self.sources.len() as u32 - 1
    }

    fn find(&self, id: ResponseId) -> Option<usize> {
        let has_id = |&index: &u32| self.rows[index as usize].id(&self.sources) == id;
        Some(*self.by_id.find(hash(id), has_id)? as usize)
    }
}

impl Row {
    fn new(record: UsageRecord, source: u32) -> Self {
        Self {
            key: record.key,
            at: record.at,
            counts: record.counts,
            completeness: record.completeness,
            speed: record.speed,
            is_regional: record.is_regional,
            source,
        }
    }

    fn record(&self) -> UsageRecord {
        UsageRecord {
            key: self.key,
            at: self.at,
            counts: self.counts,
            completeness: self.completeness,
            speed: self.speed,
            is_regional: self.is_regional,
        }
    }

    fn id(&self, sources: &[ResponseOrigin]) -> ResponseId {
        sources[self.source as usize].response_id(self.key)
    }
}

fn hash(id: ResponseId) -> u64 {
    FxBuildHasher.hash_one(id)
}
