//! Groups spend into rows by session, day, project or model.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use smoor_api::{Grouping, SpendRequest, SpendRow};
use smoor_core::project::ProjectScope;
use smoor_core::session::Facts;
use smoor_core::usage::UnixMillis;
use smoor_core::{AgentId, SpendLine, Total};

use crate::state::ScanState;

/// The key of the row for requests whose day or project is not known.
const UNKNOWN_KEY: &str = "unknown";

/// The part of a model request's time that decides which row of the spend report counts the
/// request.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TimeBucket {
    /// The request's day. It is set only when grouping by day.
    day: Option<Date>,
    /// The last time before the request at which any session moved to another folder. It is set
    /// only when grouping or filtering by project.
    last_move: Timestamp,
}

/// Sorts model requests by their time into [`TimeBucket`]s, so that spend can be grouped by day or
/// by project.
struct Bucketing<'a> {
    request: &'a SpendRequest,
    zone: &'a TimeZone,
    /// The times at which any session moved to another folder. Between two of these times, every
    /// session stays in one project.
    moves: BTreeSet<Timestamp>,
}

/// What identifies a row of the spend report. Rows are sorted by this key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RowKey<'a> {
    /// The session, day, project or model that the spend report's row is for.
    group: String,
    agent: &'a AgentId,
    model: &'a str,
}

/// A row of the spend report while it is being added up.
struct RowTotal<'a> {
    total: Total,
    /// The first usage total that was added to the report's row, which gives the row's session.
    first_line: SpendLine<'a, TimeBucket>,
}

/// Returns the spend report's rows: one for each combination of agent, model and group, where a
/// group is a session, a day, a project or a model.
pub(super) fn rows(
    state: &ScanState,
    request: &SpendRequest,
    zone: &TimeZone,
    projects: &ProjectScope,
) -> Vec<SpendRow> {
    let bucketing = Bucketing::new(state, request, zone, projects);
    let partly_read = state.partly_read_sessions();
    let mut rows: BTreeMap<RowKey, RowTotal> = BTreeMap::new();
    for line in state
        .ledger()
        .lines(|_| true, |time| bucketing.bucket(time))
    {
        if projects.is_filtered() && !projects.includes(folder_at_the_time(state, &line)) {
            continue;
        }
        let group = group_of(state, projects, &line, request.by);
        let key = RowKey {
            group: group.unwrap_or_else(|| UNKNOWN_KEY.to_owned()),
            agent: line.agent,
            model: line.model,
        };
        let mut total = line.total;
        total.lower_bound |= partly_read.contains(line.session);
        let row = rows.entry(key).or_insert(RowTotal {
            total: Total::default(),
            first_line: line,
        });
        row.total.add(&total);
    }

    // A row without requests only marks a lower bound. It is not shown, so the other rows of its
    // group and agent carry the mark.
    let lower_bounds: BTreeSet<_> = rows
        .extract_if(.., |_, row| row.total.requests == 0)
        .filter(|(_, row)| row.total.lower_bound)
        .map(|(key, _)| (key.group, key.agent))
        .collect();
    for (key, row) in &mut rows {
        row.total.lower_bound |= lower_bounds.contains(&(key.group.clone(), key.agent));
    }
    rows.into_iter()
        .map(|(key, row)| to_spend_row(state, projects, request.by, key, row))
        .collect()
}

impl<'a> Bucketing<'a> {
    fn new(
        state: &ScanState,
        request: &'a SpendRequest,
        zone: &'a TimeZone,
        projects: &ProjectScope,
    ) -> Self {
        let mut moves = BTreeSet::new();
        if request.by == Grouping::Project || projects.is_filtered() {
            for (_, facts) in state.sessions() {
                moves.extend(facts.folder_history.moves());
            }
        }
        Self {
            request,
            zone,
            moves,
        }
    }

    /// Returns the bucket of a request that was made at `time`, or `None` if the request is outside
    /// the wanted days.
    fn bucket(&self, time: UnixMillis) -> Option<TimeBucket> {
        let SpendRequest { by, days, .. } = self.request;
        let is_bounded = days.since.is_some() || days.until.is_some();
        let is_by_day = *by == Grouping::Day;
        // Converting to a date is slow enough to be worth skipping when no date is needed.
        let day = if is_bounded || is_by_day {
            time.timestamp()
                .map(|time| self.zone.to_datetime(time).date())
        } else {
            None
        };
        if is_bounded && !day.is_some_and(|day| days.contains(day)) {
            return None;
        }
        let mut earlier_moves = self
            .moves
            .range(..=time.timestamp().unwrap_or(Timestamp::MAX));
        Some(TimeBucket {
            day: day.filter(|_| is_by_day),
            last_move: earlier_moves.next_back().copied().unwrap_or(Timestamp::MIN),
        })
    }
}

fn group_of(
    state: &ScanState,
    projects: &ProjectScope,
    line: &SpendLine<TimeBucket>,
    by: Grouping,
) -> Option<String> {
    match by {
        Grouping::Session => Some(line.session.to_string()),
        Grouping::Day => line.slot.day.map(|day| day.to_string()),
        Grouping::Project => {
            let project = projects.project_of(folder_at_the_time(state, line)?);
            Some(project.path.display().to_string())
        }
        Grouping::Model => Some(line.model.to_owned()),
    }
}

fn to_spend_row(
    state: &ScanState,
    projects: &ProjectScope,
    by: Grouping,
    key: RowKey,
    row: RowTotal,
) -> SpendRow {
    let RowTotal {
        total,
        first_line: line,
    } = row;
    let mut row = SpendRow {
        agent: key.agent.clone(),
        key: key.group,
        model: key.model.to_owned(),
        keep_warm: line.is_ping_spend,
        tokens: total.tokens,
        requests: total.requests,
        cost_usd: total.usd(),
        lower_bound: total.lower_bound || total.unpriced > 0,
        parent: None,
        title: None,
        project: None,
        project_name: None,
    };
    if by == Grouping::Session {
        let title = state.title_of(line.owner).or(state.title_of(line.session));
        row.title = title.map(str::to_owned);
        row.parent = (line.owner != line.session).then(|| line.owner.clone());
        if let Some(folder) = owner_facts(state, &line).and_then(|facts| facts.folder.as_deref()) {
            let project = projects.project_of(folder);
            row.project = Some(project.path.clone());
            row.project_name = Some(project.name.clone());
        }
    } else if by == Grouping::Project {
        let folder = folder_at_the_time(state, &line);
        row.project_name = folder.map(|folder| projects.project_of(folder).name.clone());
    }
    row
}

/// Returns the folder in which the top-level session was working when the usage in `line` occurred.
fn folder_at_the_time<'a>(state: &'a ScanState, line: &SpendLine<TimeBucket>) -> Option<&'a Path> {
    let facts = owner_facts(state, line)?;
    let folder = facts.folder_history.at(line.slot.last_move);
    folder.or(facts.folder.as_deref())
}

/// Returns the facts, such as the folder, of the top-level session that the usage in `line` counts
/// towards, or else of the session that incurred the usage.
fn owner_facts<'a>(state: &'a ScanState, line: &SpendLine<TimeBucket>) -> Option<&'a Facts> {
    state.facts_of(line.owner).or(state.facts_of(line.session))
}
