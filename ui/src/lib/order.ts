import { format, isSameDay, isSameYear, subDays } from "date-fns";
import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";

export const STATES: State[] = ["live", "idle", "parked", "closed"];

/** Those that need the user come first, the longest wait on top. Then the newest. */
export function inOrder(sessions: Session[]): Session[] {
  return sessions
    .map((session) => ({ session, ranks: ranksOf(session) }))
    .sort(({ ranks: a }, { ranks: b }) => a.waitingSince - b.waitingSince || b.newest - a.newest)
    .map(({ session }) => session);
}

export function inColumn(sessions: Session[], state: State): Session[] {
  return inOrder(sessions.filter((session) => session.state === state));
}

/** It is the very same list if nothing in it changes. */
export function replacing(sessions: Session[], gone: string[], come: Session[]): Session[] {
  const ids = new Set(gone);
  const staying = sessions.filter(({ id }) => !ids.has(id));
  return staying.length === sessions.length && come.length === 0 ? sessions : inOrder([...staying, ...come]);
}

interface Ranks {
  waitingSince: number;
  newest: number;
}

const known = new WeakMap<Session, Ranks>();

function ranksOf(session: Session): Ranks {
  const { attention_since: since, last_activity, closed } = session;
  const ranks = known.get(session) ?? {
    waitingSince: since === null ? Number.MAX_SAFE_INTEGER : Date.parse(since),
    newest: Math.max(Date.parse(last_activity), closed ? Date.parse(closed.at) : 0),
  };
  known.set(session, ranks);
  return ranks;
}

/** The heading that a closed session goes under. */
export function period(session: Session, now: number): string {
  const time = newestTime(session);
  if (isSameDay(time, now)) return "Today";
  if (isSameDay(time, subDays(now, 1))) return "Yesterday";
  return format(time, isSameYear(time, now) ? "MMMM" : "MMMM yyyy");
}

export function newestTime(session: Session): number {
  return ranksOf(session).newest;
}

/** Those of the latest sessions, but for worktrees, which are each for one piece of work. */
export function recentFolders(sessions: Iterable<Session>, worktrees: string | undefined): string[] {
  const newest = [...sessions].sort((a, b) => newestTime(b) - newestTime(a));
  const folders = newest.flatMap(({ cwd }) => (cwd === null || (worktrees && cwd.startsWith(worktrees)) ? [] : cwd));
  return [...new Set(folders)].slice(0, 6);
}
