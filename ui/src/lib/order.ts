// Sorts and groups sessions for the board and for the session list.

import { format, isSameDay, isSameYear, subDays } from "date-fns";
import type { AttentionKind } from "../bindings/AttentionKind";
import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";

/** The board's columns, from left to right. */
export const STATES: State[] = ["live", "idle", "parked", "closed"];

/** The ways in which a session can need the user, from the most urgent to the least. */
export const URGENCY: AttentionKind[] = ["blocked", "stopped", "finished"];
/** The value of a sort key's field that does not apply to a session. It sorts after all others. */
const LAST = Number.MAX_SAFE_INTEGER;

/**
 * Returns the rank of a kind of attention, which is lowest for the most urgent. A kind that this
 * version does not know comes after those that it knows, and no attention comes last.
 */
export function urgencyOf(kind: AttentionKind | null): number {
  if (kind === null) return LAST;
  return URGENCY.includes(kind) ? URGENCY.indexOf(kind) : URGENCY.length;
}

/**
 * Sorts sessions in board order. First come those that need the user, by urgency and then by
 * longest wait. Next are those that wait for a slot, in the order in which they will start, and
 * then the rest, newest first.
 */
export function sortForBoard(sessions: Session[]): Session[] {
  return sessions
    .map((session) => ({ session, key: sortKeyOf(session) }))
    .sort(
      (a, b) =>
        a.key.urgency - b.key.urgency ||
        a.key.waitingSince - b.key.waitingSince ||
        a.key.queuePosition - b.key.queuePosition ||
        b.key.newest - a.key.newest ||
        (a.session.id < b.session.id ? -1 : 1),
    )
    .map(({ session }) => session);
}

/**
 * Gives a live session the place in the order that its previous version had. Every reply makes a
 * session the newest, so live cards would otherwise keep swapping places.
 */
export function keepPlace(session: Session, previous: Session | undefined): void {
  if (session.state === "live" && previous?.state === "live")
    sortKeys.set(session, { ...sortKeyOf(session), newest: sortKeyOf(previous).newest });
}

/** Returns a session's column. A state that this version does not know is shown under Live. */
export function columnOf({ state }: Session): State {
  return STATES.includes(state) ? state : "live";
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
  urgency: number;
  waitingSince: number;
  queuePosition: number;
  newest: number;
}

/** Holds each session's sort key, so that a sort parses no dates and `keepPlace` can set a key. */
const sortKeys = new WeakMap<Session, SortKey>();

function sortKeyOf(session: Session): SortKey {
  const { attention_kind: kind, attention_since: since, last_activity, closed } = session;
  const key = sortKeys.get(session) ?? {
    urgency: urgencyOf(kind),
    waitingSince: since === null ? LAST : Date.parse(since),
    queuePosition: session.queue_position ?? LAST,
    newest: Math.max(Date.parse(last_activity), closed ? Date.parse(closed.at) : 0),
  };
  sortKeys.set(session, key);
  return key;
}

/** Returns the heading that a closed session is listed under, such as "Today" or "March". */
export function dateHeading(session: Session, now: number): string {
  const time = sortKeyOf(session).newest;
  if (isSameDay(time, now)) return "Today";
  if (isSameDay(time, subDays(now, 1))) return "Yesterday";
  return format(time, isSameYear(time, now) ? "MMMM" : "MMMM yyyy");
}
