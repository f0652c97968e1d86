//! The ledger's table of pings. No transcript records a ping, so pings are kept apart from
//! responses.

use std::collections::BTreeMap;

use super::models::{ModelId, Models};
use super::spenders::SpenderId;
use crate::usage::{Completeness, ResponseKey, UsageRecord};
use crate::warm::{PingRecord, PingRecordKind, PingTotal};

/// The ledger's keep-warm pings. Only the latest record of each ping is kept, so that its actual
/// cost replaces its estimate.
#[derive(Debug, Default)]
pub(super) struct Pings(BTreeMap<ResponseKey, PingEntry>);

/// A [`PingRecord`] whose session and model have been replaced with their ids in the ledger.
#[derive(Debug)]
pub(super) struct PingEntry {
    pub spender: SpenderId,
    pub model: ModelId,
    pub kind: PingRecordKind,
    pub request: UsageRecord,
}

impl Pings {
    /// Adds a ping, or replaces the earlier record of the same ping. A ping whose cost is only
    /// estimated makes the totals lower bounds.
    pub(super) fn insert(&mut self, spender: SpenderId, model: ModelId, ping: &PingRecord) {
        let completeness = match ping.kind {
            PingRecordKind::Estimate => Completeness::Partial,
            _ => Completeness::Complete,
        };
        let entry = PingEntry {
            spender,
            model,
            kind: ping.kind,
            request: UsageRecord {
                completeness,
                ..ping.request
            },
        };
        self.0.insert(ping.request.key, entry);
    }

    pub(super) fn remove(&mut self, key: ResponseKey) {
        self.0.remove(&key);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &PingEntry> {
        self.0.values()
    }
}

/// Adds up what these pings cost and saved.
pub(super) fn total<'a>(pings: impl Iterator<Item = &'a PingEntry>, models: &Models) -> PingTotal {
    let mut total = PingTotal::default();
    for ping in pings {
        let tariff = models.tariff(ping.model);
        if ping.kind == PingRecordKind::Saving {
            total.saved.0 += tariff.saving(&ping.request).0;
        } else {
            total.pings += 1;
            total.cost.0 += tariff.charge(&ping.request).cost.0;
        }
    }
    total
}
