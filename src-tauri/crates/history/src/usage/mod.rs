//! Spend reports, computed from the ledger in the scan state. Every figure is as of the last scan.

mod cache;
mod spend;

use std::ops::Range;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use smoor_api::{Advice, CacheSpend, DateRange, SpendRequest, SpendRow};
use smoor_core::Spend;
use smoor_core::project::ProjectScope;
use smoor_core::usage::UnixMillis;
use smoor_core::warm::PingRecord;
use smoor_store::{Store, StoreError};
use smoor_system::tasks::run_blocking;

use crate::Report;
use crate::state::SharedScanState;
use crate::threads::run_in_place;

/// Reports what sessions and keep-warm pings have cost, and records the cost of each new ping.
#[derive(Debug, Clone)]
pub struct UsageReports {
    store: Store,
    state: SharedScanState,
}

impl UsageReports {
    pub(crate) fn new(store: &Store, state: &SharedScanState) -> Self {
        Self {
            store: store.clone(),
            state: state.clone(),
        }
    }

    /// Returns the spend by session, day, project or model. Days begin and end in `zone`. This
    /// walks the whole ledger, so call it on a blocking thread.
    pub fn spend(
        &self,
        request: &SpendRequest,
        zone: &TimeZone,
        projects: &ProjectScope,
    ) -> Vec<SpendRow> {
        spend::rows(&self.state.lock(), request, zone, projects)
    }

    /// Returns the spend of the current local day.
    pub fn spent_today(&self) -> Spend {
        self.spent_on_day_of(&ZonedDateTime::now())
    }

    /// Returns the spend from the start to the end of the local day that contains `time`.
    pub fn spent_on_day_of(&self, time: &ZonedDateTime) -> Spend {
        run_in_place(|| self.state.lock().spend_in(day_of(time)))
    }

    /// Returns what pings cost and saved on these days, and what expired prompt caches cost to
    /// rebuild. This walks the whole ledger, so call it on a blocking thread.
    pub fn cache_spend(&self, days: &DateRange, zone: &TimeZone) -> CacheSpend {
        cache::spend(self.state.lock().ledger(), days, zone)
    }

    /// Estimates what each keep-warm policy would have cost and saved in the `days` before `now`.
    pub async fn advise(&self, days: u16, now: Timestamp) -> Advice {
        let state = self.state.clone();
        run_blocking(move || cache::advice(&state, days, now)).await
    }

    /// Stores a ping and adds its cost to the spend. The totals that the ping changes are passed to
    /// `report` before this returns.
    pub async fn book_ping(
        &self,
        ping: &PingRecord,
        report: impl Fn(Report),
    ) -> Result<(), StoreError> {
        self.store.save_ping(ping).await?;
        run_in_place(|| {
            let mut state = self.state.lock();
            state.add_ping(ping);
            let ids = state.ledger().with_relatives([ping.session.clone()].into());
            report(Report::Sessions(state.summaries(|id| ids.contains(id))));
            report(Report::Today(state.spend_in(day_of(&ZonedDateTime::now()))));
        });
        Ok(())
    }
}

/// Returns the local day that contains `time`.
fn day_of(time: &ZonedDateTime) -> Range<UnixMillis> {
    let start_of = |day: &ZonedDateTime| {
        day.start_of_day()
            .map(|start| UnixMillis::from(start.timestamp()))
    };
    let start = start_of(time).expect("the day is within the calendar's range");
    let end = time.tomorrow().and_then(|tomorrow| start_of(&tomorrow));
    start..end.unwrap_or(UnixMillis::UNKNOWN)
}
