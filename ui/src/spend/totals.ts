// Adds up and groups the rows of a spend report.

import { differenceInCalendarDays, eachDayOfInterval, parseISO } from "date-fns";
import type { DateRange } from "../bindings/DateRange";
import type { SpendRow } from "../bindings/SpendRow";
import { day } from "../lib/dateRange";

/** The key of rows whose day, project or model is not known. */
export const UNKNOWN = "unknown";
/** The longest run of empty days that the chart draws at either end of a range. */
const MAX_EMPTY_DAYS = 366;

export interface Total {
  /** The cost, or null if none of the usage has a price. */
  usd: number | null;
  lowerBound: boolean;
  requests: number;
  sessions: number;
  /** All input tokens, including cache reads and cache writes. */
  prompt: number;
  cached: number;
  output: number;
}

export interface Group extends Total {
  key: string;
  /** One of the group's rows, for the fields that all of its rows share. */
  sample: SpendRow;
}

/** Returns the id of the session that a row counts toward. A subagent counts toward its parent. */
export function sessionOf(row: SpendRow): string {
  return row.parent ?? row.key;
}

/** Returns the name of a row's model, without the suffix that a row of pings has. */
export function modelOf(row: SpendRow): string {
  return row.keep_warm ? row.model.replace(/ \(keep-warm\)$/, "") : row.model;
}

/** Adds up the rows of a report by session. */
export function total(rows: SpendRow[]): Total {
  const sum = (count: (row: SpendRow) => number): number =>
    rows.reduce((all, row) => all + count(row), 0);
  return {
    usd:
      rows.length > 0 && rows.every((row) => row.cost_usd === null)
        ? null
        : sum((row) => row.cost_usd ?? 0),
    lowerBound: rows.some((row) => row.lower_bound),
    requests: sum((row) => row.requests),
    sessions: new Set(rows.map(sessionOf)).size,
    prompt: sum((row) => row.input + row.cache_read + row.cache_write_5m + row.cache_write_1h),
    cached: sum((row) => row.cache_read),
    output: sum((row) => row.output),
  };
}

/** Groups rows by a key, and sorts the groups with the most expensive first. */
export function groupRows(rows: SpendRow[], keyOf: (row: SpendRow) => string | undefined): Group[] {
  const groups = new Map<string, [SpendRow, ...SpendRow[]]>();
  for (const row of rows) {
    const key = keyOf(row) ?? UNKNOWN;
    const members = groups.get(key);
    if (members) members.push(row);
    else groups.set(key, [row]);
  }
  return [...groups]
    .map(([key, members]) => ({ key, sample: members[0], ...total(members) }))
    .sort((a, b) => (b.usd ?? 0) - (a.usd ?? 0));
}

/**
 * Groups a report by project, which splits the spend of a session that moved between projects. Only
 * the report by session can count sessions, and each session counts in its latest project.
 */
export function projectGroups(byProject: SpendRow[], bySession: SpendRow[]): Group[] {
  const latest = groupRows(bySession, (row) => row.project);
  const counts = new Map(latest.map(({ key, sessions }) => [key, sessions]));
  return groupRows(byProject, (row) => row.key).map((group) => ({
    ...group,
    sessions: counts.get(group.key) ?? 0,
  }));
}

/** Formats the share of input tokens that were read from the cache. */
export function hitRate({ cached, prompt }: Total): string {
  return prompt === 0 ? "–" : `${Math.floor((100 * cached) / prompt)}%`;
}

/** Returns every day to draw, with or without spend, given the rows of a report by day. */
export function chartDays(
  rows: SpendRow[],
  { since = null, until = null }: DateRange,
  today: string,
): string[] {
  const used = rows.map((row) => row.key).filter((key) => key !== UNKNOWN);
  const [firstUsed, lastUsed] = [used[0] ?? today, used.at(-1) ?? today];
  const isNear = (a: string, b: string): boolean =>
    Math.abs(differenceInCalendarDays(parseISO(a), parseISO(b))) <= MAX_EMPTY_DAYS;
  const wantedEnd = until ?? (lastUsed > today ? lastUsed : today);
  const start = since !== null && isNear(since, firstUsed) ? since : firstUsed;
  const end = isNear(wantedEnd, lastUsed) ? wantedEnd : lastUsed;
  return start > end
    ? []
    : eachDayOfInterval({ start: parseISO(start), end: parseISO(end) }).map(day);
}
