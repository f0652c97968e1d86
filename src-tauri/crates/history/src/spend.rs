//! Spend by session, day, project or model.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use smoor_api::{Grouping, SpendRequest, SpendRow};
use smoor_core::usage::UnixMillis;
use smoor_core::{SpendLine, Total};

use crate::History;

const UNKNOWN: &str = "unknown";

/// The part of a request's time that decides its row.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Slot {
    day: Option<Date>,
    /// The latest move of any session that is not after the request.
    period_start: Timestamp,
}

impl History {
    /// As of the last scan. Days are cut in `zone`.
    pub fn spend(
        &self,
        &SpendRequest { by, ref days }: &SpendRequest,
        zone: &TimeZone,
    ) -> Vec<SpendRow> {
        let is_bounded = days.since.is_some() || days.until.is_some();
        let day_if_counted = |at: UnixMillis| {
            let day = (is_bounded || by == Grouping::Day)
                .then(|| Some(zone.to_datetime(at.timestamp()?).date()))
                .flatten();
            (!is_bounded || day.is_some_and(|day| days.contains(day)))
                .then(|| day.filter(|_| by == Grouping::Day))
        };

        let books = self.books();
        let flawed = books.flawed();
        let facts =
            |line: &SpendLine<_>| books.facts_of(line.owner).or(books.facts_of(line.session));
        // No session changes its folder between one of these times and the next.
        let mut moves = BTreeSet::new();
        if by == Grouping::Project {
            moves.extend(
                books
                    .facts
                    .values()
                    .flat_map(|(_, facts)| facts.folder_history.moves()),
            );
        }
        let period_start = |at: UnixMillis| {
            let latest_move = moves
                .range(..=at.timestamp().unwrap_or(Timestamp::MAX))
                .next_back();
            latest_move.copied().unwrap_or(Timestamp::MIN)
        };
        let slot = |at: UnixMillis| {
            Some(Slot {
                day: day_if_counted(at)?,
                period_start: period_start(at),
            })
        };
        let mut groups: BTreeMap<_, (Total, SpendLine<_>)> = BTreeMap::new();
        for mut line in books.ledger.lines(|_| true, slot) {
            let key = match by {
                Grouping::Session => Some(line.session.to_string()),
                Grouping::Day => line.slot.day.map(|day| day.to_string()),
                Grouping::Project => facts(&line)
                    .and_then(|facts| {
                        facts
                            .folder_history
                            .at(line.slot.period_start)
                            .or(facts.folder.as_deref())
                    })
                    .map(|folder| folder.display().to_string()),
                Grouping::Model => Some(line.model.to_owned()),
            };
            line.total.lower_bound |= flawed.contains(line.session);
            let (group, total) = (
                (
                    key.unwrap_or_else(|| UNKNOWN.to_owned()),
                    line.agent,
                    line.model,
                ),
                line.total,
            );
            groups
                .entry(group)
                .or_insert((Total::default(), line))
                .0
                .add(&total);
        }
        let row = |((key, ..), (total, line)): ((String, _, _), (Total, SpendLine<_>))| {
            let session = (by == Grouping::Session).then_some(&line);
            SpendRow {
                agent: line.agent.clone(),
                key,
                model: line.model.to_owned(),
                keep_warm: line.is_ping_spend,
                tokens: total.tokens,
                requests: total.requests,
                cost_usd: total.usd(),
                lower_bound: total.lower_bound || total.unpriced > 0,
                parent: session
                    .filter(|it| it.owner != it.session)
                    .map(|it| it.owner.clone()),
                title: session
                    .and_then(|it| books.title_of(it.owner).or(books.title_of(it.session)))
                    .map(str::to_owned),
                project: session.and_then(facts).and_then(|it| it.folder.clone()),
            }
        };
        // A request that only marks a lower bound has no row, so the other rows of its key carry the mark.
        let without_rows = groups.extract_if(.., |_, (total, _)| total.requests == 0);
        let marked: BTreeSet<_> = without_rows
            .filter(|(_, (total, _))| total.lower_bound)
            .map(|((key, agent, _), _)| (key, agent))
            .collect();
        for ((key, agent, _), (total, _)) in &mut groups {
            total.lower_bound |= marked.contains(&(key.clone(), *agent));
        }
        groups.into_iter().map(row).collect()
    }
}
