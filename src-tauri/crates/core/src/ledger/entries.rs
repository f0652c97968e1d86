//! The ledger's rows. A heavy user has hundreds of thousands, and each command loads them all, so
//! they are kept small and in one run of memory.

use hashbrown::HashTable;

use super::spenders::SpenderId;
use crate::usage::{
    Attribution, Completeness, ResponseKey, Speed, UnixMillis, UsageCounts, UsageRecord,
};

/// What the responses of one run have in common.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Source {
    pub spender: SpenderId,
    pub model: usize,
    /// The model is known to have answered after another model declined.
    pub is_fallback: bool,
    pub attribution: Attribution,
    pub file_ends_at: UnixMillis,
}

/// An anonymous response is known only together with its spender.
pub(super) type Id = (ResponseKey, Option<SpenderId>);

#[derive(Debug, Default)]
pub(super) struct Entries {
    sources: Vec<Source>,
    rows: Vec<Row>,
    by_id: HashTable<u32>,
}

/// A [`UsageRecord`], with its source in what would be its padding.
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

impl Source {
    pub(super) fn id(&self, key: ResponseKey) -> Id {
        (
            key,
            (self.attribution == Attribution::Anonymous).then_some(self.spender),
        )
    }
}

impl Entries {
    pub(super) fn with_capacity(rows: usize) -> Self {
        Self {
            sources: Vec::new(),
            rows: Vec::with_capacity(rows),
            by_id: HashTable::with_capacity(rows),
        }
    }

    pub(super) fn get(&self, id: Id) -> Option<(UsageRecord, &Source)> {
        Some(self.read(self.find(id)?))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (UsageRecord, &Source)> {
        (0..self.rows.len()).map(|index| self.read(index))
    }

    /// Where there is a row already, `merge` gives its sighting and its source.
    pub(super) fn add(
        &mut self,
        source: Source,
        records: &[UsageRecord],
        merge: impl Fn((UsageRecord, &Source), (UsageRecord, &Source)) -> (UsageRecord, Source),
    ) {
        let own = self.sources.len() as u32;
        self.sources.push(source);
        for &sighting in records {
            let id = source.id(sighting.key);
            if let Some(index) = self.find(id) {
                let (merged, merged_source) = merge(self.read(index), (sighting, &source));
                let known = [self.rows[index].source, own];
                let known = known
                    .into_iter()
                    .find(|&known| self.sources[known as usize] == merged_source);
                let source_index = known.unwrap_or_else(|| {
                    self.sources.push(merged_source);
                    self.sources.len() as u32 - 1
                });
                self.rows[index] = Row::of(merged, source_index);
            } else {
                let hash_of = |&index: &u32| hash(self.rows[index as usize].id(&self.sources));
                self.by_id
                    .insert_unique(hash(id), self.rows.len() as u32, hash_of);
                self.rows.push(Row::of(sighting, own));
            }
        }
    }

    fn find(&self, id: Id) -> Option<usize> {
        self.by_id
            .find(hash(id), |&index| {
                self.rows[index as usize].id(&self.sources) == id
            })
            .map(|&index| index as usize)
    }

    pub(super) fn read(&self, index: usize) -> (UsageRecord, &Source) {
        let Row {
            key,
            at,
            counts,
            completeness,
            speed,
            is_regional,
            source,
        } = self.rows[index];
        (
            UsageRecord {
                key,
                at,
                counts,
                completeness,
                speed,
                is_regional,
            },
            &self.sources[source as usize],
        )
    }
}

impl Row {
    fn of(
        UsageRecord {
            key,
            at,
            counts,
            completeness,
            speed,
            is_regional,
        }: UsageRecord,
        source: u32,
    ) -> Self {
        Self {
            key,
            at,
            counts,
            completeness,
            speed,
            is_regional,
            source,
        }
    }

    fn id(&self, sources: &[Source]) -> Id {
        sources[self.source as usize].id(self.key)
    }
}

fn hash(id: Id) -> u64 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, id)
}
