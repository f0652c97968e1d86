// The date ranges that the Spend screen offers, and the check of a range that the user has typed.

import { endOfMonth, isValid, parseISO, startOfMonth, subMonths } from "date-fns";
import type { DateRange } from "../bindings/DateRange";
import { day, firstDay, PERIODS } from "../lib/dateRange";

export const RANGE_NAMES = [
  ...PERIODS.filter((period) => period !== "All time"),
  "Last month",
  "All time",
  "Custom",
] as const;

export interface RangeChoice {
  name: (typeof RANGE_NAMES)[number];
  /** The first and last day of a custom range, as typed. An empty day leaves that end open. */
  since: string;
  until: string;
}

/** The days to report on, or the field that is wrong and why. */
export type CheckedRange = { range: DateRange } | { field: "since" | "until"; problem: string };

export function checkRange(choice: RangeChoice, now: number): CheckedRange {
  if (choice.name === "Last month") {
    const month = subMonths(now, 1);
    return { range: { since: day(startOfMonth(month)), until: day(endOfMonth(month)) } };
  }
  if (choice.name !== "Custom") return { range: { since: firstDay(choice.name, now) } };

  const range = { since: choice.since.trim() || null, until: choice.until.trim() || null };
  for (const field of ["since", "until"] as const) {
    const problem = range[field] && problemWithDay(range[field]);
    if (problem) return { field, problem };
  }
  if (range.since && range.until && range.until < range.since)
    return { field: "until", problem: "The range ends before it starts. Enter a later end date." };
  return { range };
}

function problemWithDay(text: string): string | null {
  if (!/^\d{4}-\d\d-\d\d$/.test(text))
    return "Enter the date as year-month-day, such as 2026-03-01.";
  return isValid(parseISO(text))
    ? null
    : `${text} is not in the calendar. Check the month and day.`;
}
