// Numbers the matches of a find. The engine reports only how many matches each row has.

import type { EntryMatches } from "../../../bindings/EntryMatches";
import { routeKey, type Target } from "../target";

export function totalOf(rows: EntryMatches[]): number {
  return rows.reduce((total, { count }) => total + count, 0);
}

/** Returns the match with this number, counted from 0. */
export function matchAt(rows: EntryMatches[], number: number): Target | null {
  let occurrence = number;
  for (const { route, count } of rows) {
    if (occurrence < count) return { route, occurrence };
    occurrence -= count;
  }
  return null;
}

/** Returns the number of the match that is nearest to `target` in its row, if the row has any. */
export function numberOf(rows: EntryMatches[], target: Target): number | null {
  const key = routeKey(target.route);
  let earlier = 0;
  for (const { route, count } of rows) {
    if (routeKey(route) === key) return earlier + Math.min(target.occurrence ?? 0, count - 1);
    earlier += count;
  }
  return null;
}
