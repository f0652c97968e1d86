//! Pings in the books, and what the history says of prompt caches.

use std::ops::Range;
use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use smoor_api::{Advice, CacheSpend, DateRange};
use smoor_core::usage::UnixMillis;
use smoor_core::warm::{self, PingRecord};
use smoor_core::{Money, Spend};
use smoor_store::StoreError;

use crate::{History, Report, blocking, off_the_workers};

impl History {
    /// The totals that it changes are reported before this returns.
    pub async fn book_ping(
        &self,
        booking: &PingRecord,
        report: impl Fn(Report),
    ) -> Result<(), StoreError> {
        self.store.save_ping(booking).await?;
        off_the_workers(|| {
            let mut books = self.books();
            books.ledger.add_ping(booking);
            let team = books
                .ledger
                .with_relatives([booking.session.clone()].into());
            report(Report::Sessions(books.summaries(|id| team.contains(id))));
            report(Report::Today(books.spend_in(day_of(&ZonedDateTime::now()))));
        });
        Ok(())
    }

    /// As of the last scan.
    pub fn spent_today(&self) -> Spend {
        self.spent_on_day_of(&ZonedDateTime::now())
    }

    /// The spend from the start to the end of the local day that `time` is in.
    pub fn spent_on_day_of(&self, time: &ZonedDateTime) -> Spend {
        off_the_workers(|| self.books().spend_in(day_of(time)))
    }

    pub fn cache_spend(&self, days: &DateRange, zone: &TimeZone) -> CacheSpend {
        let counts = |time: Option<Timestamp>| {
            time.is_some_and(|time| days.contains(zone.to_datetime(time).date()))
        };
        let books = self.books();
        let total = books.ledger.ping_total(|at| counts(at.timestamp()));
        // Most gaps are a few seconds within a turn.
        let is_a_pause = |start: Timestamp, end: Option<Timestamp>| {
            end.is_some_and(|end| end.duration_since(start).as_mins() > 0)
        };
        let mut gaps = books.ledger.gaps(Timestamp::now(), |start, end| {
            is_a_pause(start, end) && counts(end)
        });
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
            Advice {
                days,
                best: warm::best(&trials).into(),
                trials: trials.into_iter().map(Into::into).collect(),
            }
        })
        .await
    }
}

fn day_of(time: &ZonedDateTime) -> Range<UnixMillis> {
    let start_of = |day: &ZonedDateTime| {
        day.start_of_day()
            .map(|start| UnixMillis::from(start.timestamp()))
    };
    let end = time.tomorrow().and_then(|tomorrow| start_of(&tomorrow));
    start_of(time).expect("the day is within the calendar's range")
        ..end.unwrap_or(UnixMillis::UNKNOWN)
}
