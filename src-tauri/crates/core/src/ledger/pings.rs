//! Pings are in no transcript, and so have rows of their own.

use super::spenders::SpenderId;
use super::{Ledger, OF_PINGS};
use crate::usage::{Completeness, UnixMillis, UsageRecord};
use crate::warm::{PingRecord, PingRecordKind, PingTotal};

#[derive(Debug)]
pub(super) struct Booked {
    pub spender: SpenderId,
    /// Under its label for pings.
    pub model: usize,
    pub kind: PingRecordKind,
    pub request: UsageRecord,
}

impl Ledger {
    pub fn add_ping(
        &mut self,
        PingRecord {
            session,
            agent,
            model,
            kind,
            request,
        }: &PingRecord,
    ) {
        if *kind == PingRecordKind::Void {
            self.pings.remove(&request.key);
            return;
        }
        let (spender, model) = (
            self.spenders.enter(agent, session),
            self.enter_model(&format!("{model}{OF_PINGS}"), model),
        );
        let completeness = if *kind == PingRecordKind::Estimate {
            Completeness::Partial
        } else {
            Completeness::Complete
        };
        self.pings.insert(
            request.key,
            Booked {
                spender,
                model,
                kind: *kind,
                request: UsageRecord {
                    completeness,
                    ..*request
                },
            },
        );
    }

    /// Over all sessions.
    pub fn ping_total(&self, counts: impl Fn(UnixMillis) -> bool) -> PingTotal {
        self.total_of(self.pings.values().filter(|ping| counts(ping.request.at)))
    }

    pub(super) fn total_of<'a>(&self, pings: impl Iterator<Item = &'a Booked>) -> PingTotal {
        let mut total = PingTotal::default();
        for Booked {
            model,
            kind,
            request,
            ..
        } in pings
        {
            if *kind == PingRecordKind::Saving {
                total.saved.0 += self.models[*model].saving(request).0;
            } else {
                total.pings += 1;
                total.cost.0 += self.models[*model].charge(request).cost.0;
            }
        }
        total
    }
}
