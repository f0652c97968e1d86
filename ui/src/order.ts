import { format, isSameDay, isSameYear, subDays } from "date-fns";
import type { Session } from "./bindings/Session";
import type { State } from "./bindings/State";

export const STATES: State[] = ["live", "idle", "parked", "closed"];

/** Those that need the user come first, the longest wait on top. Then the newest. */
export function inColumn(sessions: Iterable<Session>, state: State): Session[] {
  const waitingSince = (session: Session): number =>
    session.attention_since === null ? Number.MAX_SAFE_INTEGER : Date.parse(session.attention_since);
  return [...sessions]
    .filter((session) => session.state === state)
    .map((session) => ({ session, since: waitingSince(session), time: newestTime(session) }))
    .sort((a, b) => a.since - b.since || b.time - a.time)
    .map(({ session }) => session);
}

/** The heading that a closed session goes under. */
export function period(session: Session, now: number): string {
  const time = newestTime(session);
  if (isSameDay(time, now)) return "Today";
  if (isSameDay(time, subDays(now, 1))) return "Yesterday";
  return format(time, isSameYear(time, now) ? "MMMM" : "MMMM yyyy");
}

export function newestTime(session: Session): number {
  return Math.max(Date.parse(session.last_activity), session.closed ? Date.parse(session.closed.at) : 0);
}

/** Those of the latest sessions, but for worktrees, which are each for one piece of work. */
export function recentFolders(sessions: Iterable<Session>): string[] {
  const newest = [...sessions].sort((a, b) => newestTime(b) - newestTime(a));
  const folders = newest.flatMap(({ cwd }) => (cwd === null || cwd.includes("/worktrees/") ? [] : cwd));
  return [...new Set(folders)].slice(0, 6);
}
