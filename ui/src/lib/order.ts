// Sorts and groups sessions for the board and for the session list.

import { format, isSameDay, isSameYear, subDays } from "date-fns";
import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";

/** The board's columns, from left to right. */
export const STATES: State[] = ["live", "idle", "parked", "closed"];

const RECENT_FOLDER_COUNT = 6;

/** Sorts sessions that need the user first, by longest wait, and the rest by newest first. */
export function sortForBoard(sessions: Session[]): Session[] {
  return sessions
    .map((session) => ({ session, key: sortKeyOf(session) }))
    .sort(({ key: a }, { key: b }) => a.waitingSince - b.waitingSince || b.newest - a.newest)
    .map(({ session }) => session);
}

/** Returns a session's column. A state that this version does not know is shown under Live. */
export function columnOf({ state }: Session): State {
  return STATES.includes(state) ? state : "live";
}

export function inColumn(sessions: Session[], column: State): Session[] {
  return sortForBoard(sessions.filter((session) => columnOf(session) === column));
}

/**
 * Returns `sessions` without `removedIds` and with `added`, in board order. If nothing changes, the
 * same array is returned, so that nothing that depends on the array is recomputed.
 */
export function withChanges(
  sessions: Session[],
  removedIds: string[],
  added: Session[],
): Session[] {
  const ids = new Set(removedIds);
  const staying = sessions.filter(({ id }) => !ids.has(id));
  return staying.length === sessions.length && added.length === 0
    ? sessions
    : sortForBoard([...staying, ...added]);
}

interface SortKey {
  waitingSince: number;
  newest: number;
}

/** Caches each session's sort key, because parsing thousands of dates for every sort is slow. */
const sortKeys = new WeakMap<Session, SortKey>();

function sortKeyOf(session: Session): SortKey {
  const { attention_since: since, last_activity, closed } = session;
  const key = sortKeys.get(session) ?? {
    waitingSince: since === null ? Number.MAX_SAFE_INTEGER : Date.parse(since),
    newest: Math.max(Date.parse(last_activity), closed ? Date.parse(closed.at) : 0),
  };
  sortKeys.set(session, key);
  return key;
}

/** Returns the heading that a closed session is listed under, such as "Today" or "March". */
export function dateHeading(session: Session, now: number): string {
  const time = newestTime(session);
  if (isSameDay(time, now)) return "Today";
  if (isSameDay(time, subDays(now, 1))) return "Yesterday";
  return format(time, isSameYear(time, now) ? "MMMM" : "MMMM yyyy");
}

function newestTime(session: Session): number {
  return sortKeyOf(session).newest;
}

/**
 * Returns the folders of the most recent sessions. Folders under `worktrees` are left out, because
 * each worktree is for one piece of work.
 */
export function recentFolders(
  sessions: Iterable<Session>,
  worktrees: string | undefined,
): string[] {
  const newest = [...sessions].sort((a, b) => newestTime(b) - newestTime(a));
  const folders = newest.flatMap(({ cwd }) =>
    cwd === null || (worktrees && cwd.startsWith(worktrees)) ? [] : cwd,
  );
  return [...new Set(folders)].slice(0, RECENT_FOLDER_COUNT);
}
