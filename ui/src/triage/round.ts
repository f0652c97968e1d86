// The order in which Ctrl+J visits the sessions that need the user.

import type { Session } from "../bindings/Session";
import { urgencyOf } from "../lib/order";

/**
 * A position in the order in which Ctrl+J visits the sessions that need the user. It stays valid
 * after the session that it was taken from has gone.
 */
interface Place {
  rank: number;
  since: number;
  id: string;
}

function placeOf({ attention_kind, attention_since, id }: Session): Place {
  return { rank: urgencyOf(attention_kind), since: Date.parse(attention_since ?? "") || 0, id };
}

function compare(a: Place, b: Place): number {
  return a.rank - b.rank || a.since - b.since || a.id.localeCompare(b.id);
}

/**
 * Goes through the sessions that need the user, longest wait first, and remembers how far it has
 * come.
 */
export class Round {
  #last: { place: Place; visitedAt: number } | null = null;

  /**
   * Returns the next session to visit. While any session is blocked, only blocked sessions are
   * visited. The `current` session is passed over unless it is the only one.
   */
  advance(waiting: Session[], current: string | null, now: number): Session | undefined {
    const blocked = waiting.filter((session) => session.attention_kind === "blocked");
    const stops = (blocked.length > 0 ? blocked : waiting)
      .map((session) => ({ session, place: placeOf(session) }))
      .sort((a, b) => compare(a.place, b.place));
    const others = stops.filter(({ session }) => session.id !== current);
    const next = others.find(({ place }) => this.#isAhead(place)) ?? others[0] ?? stops[0];
    if (next) this.#last = { place: next.place, visitedAt: now };
    return next?.session;
  }

  /**
   * Returns whether a session is still to be visited: it comes after the last visited one in the
   * order, or began to wait since that visit.
   */
  #isAhead(place: Place): boolean {
    const last = this.#last;
    return last === null || compare(place, last.place) > 0 || place.since > last.visitedAt;
  }
}
