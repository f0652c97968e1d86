// Maps a move between the board's columns to the request that performs the move.

import type { Remedy } from "../bindings/Remedy";
import type { RestoreRequest } from "../bindings/RestoreRequest";
import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";
import type { RequestOf } from "./api";
import { STATES } from "./order";

/** A remedy that is applied by setting the restore request's flag of the same name. */
export type RestoreFlag = Extract<Remedy, keyof RestoreRequest>;

/** The flags that say how to deal with a damaged transcript. At most one of them may be set. */
const NO_TRANSCRIPT_REMEDY = { accept: false, from_vault: false, repair: false };

/**
 * A request that takes a session to another column, made by a card's button or by dragging the
 * card. Only the engine decides whether the move is allowed.
 */
export interface Move {
  verb: "Restore" | "Wake" | "Park" | "Close";
  request: RequestOf<"restore" | "park" | "close">;
}

/** Returns the move that takes a session to the `target` column, or null if there is none. */
export function moveTo({ id, state, external }: Session, target: State): Move | null {
  if (target === state || external || !STATES.includes(state)) return null;
  if (target === "closed") return { verb: "Close", request: { type: "close", id } };
  if (state === "closed")
    return { verb: "Restore", request: restore(id, { parked: target === "parked" }) };
  if (target === "parked") return { verb: "Park", request: { type: "park", id } };
  return state === "parked" ? { verb: "Wake", request: restore(id) } : null;
}

/**
 * Explains why a session cannot be moved to a column. Returns null if it can be, or is there
 * already.
 */
export function whyImmovable(session: Session, target: State): string | null {
  if (target === session.state || moveTo(session, target)) return null;
  if (session.external) return "This session runs outside Smoor. Exit it there first.";
  return target === "live"
    ? "A session becomes live when you send it a message."
    : "A live session becomes idle when its work ends.";
}

/** Builds a restore request. Every option that is not given is off. */
export function restore(id: string, options: Partial<RestoreRequest> = {}): RequestOf<"restore"> {
  return { ...options, type: "restore", id };
}

/**
 * Adds a remedy to a restore request. A restore can be refused several times in a row, so earlier
 * remedies stay, except that a remedy for the transcript replaces any other remedy for the
 * transcript.
 */
export function withRemedy<T extends RestoreRequest>(request: T, remedy: RestoreFlag): T {
  return {
    ...request,
    ...(remedy in NO_TRANSCRIPT_REMEDY ? NO_TRANSCRIPT_REMEDY : {}),
    [remedy]: true,
  };
}
