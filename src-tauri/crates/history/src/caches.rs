//! Pings in the books, and what the history says of prompt caches.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use smoor_api::{Advice, CacheSpend, Days};
use smoor_core::warm::{self, Booking};
use smoor_core::{Money, Spend};
use smoor_store::StoreError;

use crate::follow::start_of_today;
use crate::{History, Report, blocking};

impl History {
    /// The totals that it changes are reported before this returns.
    pub async fn book(&self, booking: &Booking, report: impl Fn(Report)) -> Result<(), StoreError> {
        self.store.book(booking).await?;
        let mut books = self.books();
        books.ledger.book(booking);
        let team = books.ledger.with_relatives([booking.session.clone()].into());
        report(Report::Sessions(books.summaries(|id| team.contains(id))));
        report(Report::Today(books.spend_since(start_of_today())));
        Ok(())
    }

    /// As of the last scan.
    pub fn spent_today(&self) -> Spend {
        self.books().spend_since(start_of_today())
    }

    pub fn cache_spend(&self, days: &Days, zone: &TimeZone) -> CacheSpend {
        let counts = |time: Option<Timestamp>| time.is_some_and(|time| days.include(zone.to_datetime(time).date()));
        let books = self.books();
        let total = books.ledger.ping_total(|at| counts(at.timestamp()));
        // Most gaps are a few seconds within a turn.
        let is_a_pause =
            |start: Timestamp, end: Option<Timestamp>| end.is_some_and(|end| end.duration_since(start).as_mins() > 0);
        let mut gaps = books.ledger.gaps(Timestamp::now(), |start, end| is_a_pause(start, end) && counts(end));
        gaps.retain(|gap| gap.rebuilt > 0 && !gap.was_kept_warm);
        CacheSpend {
            pings: total.pings,
            ping_usd: total.cost.usd(),
            saved_usd: total.saved.usd(),
            net_usd: total.saved.usd() - total.cost.usd(),
            rebuilds: gaps.len() as u64,
            rebuild_usd: Money(gaps.iter().map(|gap| gap.cache.saving(gap.rebuilt).0).sum()).usd(),
        }
    }

    pub async fn advise(&self, days: u16, now: Timestamp) -> Advice {
        let history = self.clone();
        blocking(move || {
            let since = now - Duration::from_hours(u64::from(days) * 24);
            let gaps = history.books().ledger.gaps(now, |start, _| start >= since);
            let trials = warm::advise(&gaps);
            Advice { days, best: warm::best(&trials).into(), trials: trials.into_iter().map(Into::into).collect() }
        })
        .await
    }
}
