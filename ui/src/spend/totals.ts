import { differenceInCalendarDays, eachDayOfInterval, parseISO } from "date-fns";
import type { SpendRow } from "../bindings/SpendRow";
import { day, type Range } from "../lib/dateRange";

const UNKNOWN = "unknown";
/** A longer range is drawn only as far as there is something in it. */
const LONGEST_EMPTY_CHART = 366;

export interface Total {
  /** Null when none of it has a price. */
  usd: number | null;
  lowerBound: boolean;
  requests: number;
  sessions: number;
  prompt: number;
  cached: number;
  output: number;
}

export interface Group extends Total {
  key: string;
  /** One of its rows, for what they have in common. */
  sample: SpendRow;
}

/** A subagent's rows count for the session that it worked for. */
export function sessionOf(row: SpendRow): string {
  return row.parent ?? row.key;
}

/** Of rows by session. */
export function total(rows: SpendRow[]): Total {
  const sum = (count: (row: SpendRow) => number): number => rows.reduce((all, row) => all + count(row), 0);
  return {
    usd: rows.length > 0 && rows.every((row) => row.cost_usd === null) ? null : sum((row) => row.cost_usd ?? 0),
    lowerBound: rows.some((row) => row.lower_bound),
    requests: sum((row) => row.requests),
    sessions: new Set(rows.map(sessionOf)).size,
    prompt: sum((row) => row.input + row.cache_read + row.cache_write_5m + row.cache_write_1h),
    cached: sum((row) => row.cache_read),
    output: sum((row) => row.output),
  };
}

/** The dearest first. */
export function grouped(rows: SpendRow[], keyOf: (row: SpendRow) => string | undefined): Group[] {
  const groups = new Map<string, [SpendRow, ...SpendRow[]]>();
  for (const row of rows) {
    const key = keyOf(row) ?? UNKNOWN;
    if (!groups.get(key)?.push(row)) groups.set(key, [row]);
  }
  return [...groups]
    .map(([key, own]) => ({ key, sample: own[0], ...total(own) }))
    .sort((a, b) => (b.usd ?? 0) - (a.usd ?? 0));
}

export function hitRate({ cached, prompt }: Total): string {
  return prompt === 0 ? "–" : `${Math.floor((100 * cached) / prompt)}%`;
}

/** Every day to draw, with or without spend, given rows by day. */
export function chartDays(rows: SpendRow[], { since, until }: Range, today: string): string[] {
  const used = rows.map((row) => row.key).filter((key) => key !== UNKNOWN);
  const [firstUsed, lastUsed] = [used[0] ?? today, used.at(-1) ?? today];
  const isNear = (a: string, b: string): boolean =>
    Math.abs(differenceInCalendarDays(parseISO(a), parseISO(b))) <= LONGEST_EMPTY_CHART;
  const wantedEnd = until ?? (lastUsed > today ? lastUsed : today);
  const start = since !== null && isNear(since, firstUsed) ? since : firstUsed;
  const end = isNear(wantedEnd, lastUsed) ? wantedEnd : lastUsed;
  return start > end ? [] : eachDayOfInterval({ start: parseISO(start), end: parseISO(end) }).map(day);
}
