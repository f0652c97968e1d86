// Groups the list's sessions by project, and sorts the groups and their rows by a column.

import type { Session } from "../bindings/Session";
import { elapsedSince } from "../components/session-summary/summary";
import { columnOf, STATES, URGENCY } from "../lib/order";

/** The list's columns, from left to right. */
export const COLUMNS = ["session", "state", "now", "agent", "time", "spend"] as const;
export const DIRECTIONS = ["ascending", "descending"] as const;

export type Column = (typeof COLUMNS)[number];

export interface Sort {
  column: Column;
  direction: (typeof DIRECTIONS)[number];
}

/** The listed sessions of one project. */
export interface Group {
  /** The project's path, or an empty string for the sessions whose folder is not known. */
  path: string;
  name: string;
  sessions: [Session, ...Session[]];
  /** The spend of the listed sessions. */
  usd: number;
  isLowerBound: boolean;
}

type Compare<T> = (left: T, right: T) => number;

const compareText = new Intl.Collator(undefined, { numeric: true }).compare;

function byNumber<T>(numberOf: (item: T) => number): Compare<T> {
  return (left, right) => numberOf(left) - numberOf(right);
}

function urgencyRank({ attention_kind }: Session): number {
  const rank = URGENCY.findIndex((kind) => kind === attention_kind);
  return rank < 0 ? URGENCY.length : rank;
}

const byState = byNumber((session: Session) => STATES.indexOf(columnOf(session)));
const byUrgency = byNumber(urgencyRank);
const byName: Compare<Group> = (left, right) => compareText(left.name, right.name);

/** The comparison that sorts the list's rows by each column, in ascending order. */
const ROW_ORDERS: Record<Column, Compare<Session>> = {
  session: (left, right) => compareText(left.title, right.title),
  state: byState,
  now: byUrgency,
  agent: (left, right) => compareText(left.agent, right.agent),
  time: byNumber((session) => -Date.parse(elapsedSince(session))),
  spend: byNumber(({ cost_usd }) => cost_usd ?? 0),
};

/** The columns that order the groups by a value of their own, rather than by their first rows. */
const GROUP_ORDERS: Partial<Record<Column, Compare<Group>>> = {
  session: byName,
  spend: byNumber(({ usd }) => usd),
};

/**
 * Returns the sorted groups of `sessions`, which must be in board order. That order decides between
 * rows that are otherwise equal, so among blocked sessions the longest wait comes first.
 */
export function groupByProject(sessions: Session[], { column, direction }: Sort): Group[] {
  const sign = direction === "ascending" ? 1 : -1;
  const rowOrder = ROW_ORDERS[column];
  const rows = sessions.toSorted(
    (left, right) =>
      sign * rowOrder(left, right) ||
      byUrgency(left, right) ||
      (left.attention_kind === null ? byState(left, right) : 0),
  );

  const groups = new Map<string, Group>();
  for (const session of rows) {
    const path = session.project ?? "";
    const name = session.project_name ?? "No folder";
    const usd = session.cost_usd ?? 0;
    const group = groups.get(path);
    if (group) {
      group.sessions.push(session);
      group.usd += usd;
      group.isLowerBound ||= session.lower_bound;
    } else {
      groups.set(path, { path, name, sessions: [session], usd, isLowerBound: session.lower_bound });
    }
  }

  const groupOrder: Compare<Group> =
    GROUP_ORDERS[column] ?? ((left, right) => rowOrder(left.sessions[0], right.sessions[0]));
  // Equal groups are sorted by name, so that they stay in place while their sessions work.
  return [...groups.values()].sort(
    (left, right) =>
      sign * groupOrder(left, right) ||
      isAllClosed(left) - isAllClosed(right) ||
      byName(left, right),
  );
}

function isAllClosed({ sessions }: Group): number {
  return Number(sessions.every(({ state }) => state === "closed"));
}
