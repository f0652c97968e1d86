//! What prompt caches and keep-warm pings have cost, and what keep-warm would have saved.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use smoor_api::{Advice, CacheSpend, DateRange};
use smoor_core::{Ledger, Money, warm};

use crate::state::SharedScanState;

/// Adds up what pings cost and saved on `days`, and what it cost to rebuild the prompt caches that
/// had expired when the user returned.
pub(super) fn spend(ledger: &Ledger, days: &DateRange, zone: &TimeZone) -> CacheSpend {
    let is_in_range = |time: Option<Timestamp>| {
        time.is_some_and(|time| days.contains(zone.to_datetime(time).date()))
    };
    let pings = ledger.ping_total(|time| is_in_range(time.timestamp()));

    // Most gaps between requests are a few seconds within a turn, and are skipped early.
    let lasts_a_minute = |start: Timestamp, end: Option<Timestamp>| {
        end.is_some_and(|end| end.duration_since(start).as_mins() > 0)
    };
    let mut rebuilds = ledger.gaps(Timestamp::now(), |start, end| {
        lasts_a_minute(start, end) && is_in_range(end)
    });
    rebuilds.retain(|gap| gap.rebuilt > 0 && !gap.was_kept_warm);
    let rebuild_costs = rebuilds.iter().map(|gap| gap.cache.saving(gap.rebuilt).0);

    CacheSpend {
        pings: pings.pings,
        ping_usd: pings.cost.usd(),
        saved_usd: pings.saved.usd(),
        net_usd: pings.saved.usd() - pings.cost.usd(),
        rebuilds: rebuilds.len() as u64,
        rebuild_usd: Money(rebuild_costs.sum()).usd(),
    }
}

/// Replays the gaps between requests in the `days` before `now` under each keep-warm policy.
pub(super) fn advice(state: &SharedScanState, days: u16, now: Timestamp) -> Advice {
    let since = now - Duration::from_hours(u64::from(days) * 24);
    let gaps = state.lock().ledger().gaps(now, |start, _| start >= since);
    let estimates = warm::advise(&gaps);
    Advice {
        days,
        best: warm::best(&estimates).into(),
        trials: estimates.into_iter().map(Into::into).collect(),
    }
}
