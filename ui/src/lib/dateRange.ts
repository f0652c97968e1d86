// The date ranges that the Spend and Search screens offer.

import { lightFormat, startOfMonth, subDays } from "date-fns";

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

/** Returns the first day of a period that ends today, or null if the period has no start. */
export function firstDay(period: Period, now: number): string | null {
  const first = FIRST_DAYS[period](now);
  return first === null ? null : day(first);
}

/** Formats a time as the local day in the engine's format, such as "2026-03-01". */
export function day(time: Date | number): string {
  return lightFormat(time, "yyyy-MM-dd");
}
