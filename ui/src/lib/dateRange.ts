import { lightFormat, startOfMonth, subDays } from "date-fns";

/** Days as the engine takes them, both ends included. Null is no limit. */
export interface Range {
  since: string | null;
  until: string | null;
}

const FIRST_DAYS = {
  Today: (now) => now,
  "Last 7 days": (now) => subDays(now, 6),
  "Last 30 days": (now) => subDays(now, 29),
  "Last 90 days": (now) => subDays(now, 89),
  "This month": (now) => startOfMonth(now),
  "All time": () => null,
} satisfies Record<string, (now: number) => Date | number | null>;

export type Period = keyof typeof FIRST_DAYS;
export const PERIODS = Object.keys(FIRST_DAYS) as Period[];

export function firstDay(period: Period, now: number): string | null {
  const first = FIRST_DAYS[period](now);
  return first === null ? null : day(first);
}

export function day(time: Date | number): string {
  return lightFormat(time, "yyyy-MM-dd");
}
