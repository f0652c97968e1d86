// The set of selected cards, and moving several cards at once.

import pLimit from "p-limit";
import { SvelteSet } from "svelte/reactivity";
import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";
import { performMove } from "../lib/dialogs.svelte";
import { moveTo } from "../lib/moves";
import { columnOf } from "../lib/order";
import { store } from "../lib/store.svelte";
import { filter } from "./filter.svelte";

const ids = new SvelteSet<string>();
/**
 * Limits the moves in flight, because each holds one of the engine's 64 connections until it ends.
 */
const limitMoves = pLimit(8);
/** The id of the last card that was toggled, where a range selection starts. */
let anchor: string | null = null;

export const selection = {
  /** The selected sessions that pass the filters. A hidden card is never acted on. */
  get sessions(): Session[] {
    return filter.apply([...ids].flatMap((id) => store.sessions.get(id) ?? []));
  },
  has: (id: string): boolean => ids.has(id),
  clear: (): void => ids.clear(),
  toggle(id: string): void {
    anchor = id;
    if (!ids.delete(id)) ids.add(id);
  },
  /**
   * Selects the range from the anchor to `session`, or only `session` if the anchor is in another
   * column.
   */
  extend(session: Session): void {
    const column = visibleIn(columnOf(session)).map(({ id }) => id);
    const ends = [session.id, anchor]
      .map((id) => column.indexOf(id ?? ""))
      .filter((index) => index >= 0);
    for (const id of column.slice(Math.min(...ends), Math.max(...ends) + 1)) ids.add(id);
  },
};

/** Returns the sessions that a column shows under the current filters. */
export function visibleIn(column: State): Session[] {
  return filter.apply(
    column === "closed"
      ? store.closed
      : store.open.filter((session) => columnOf(session) === column),
  );
}

export function moveAll(sessions: Session[], target: State): void {
  for (const session of sessions) {
    const move = moveTo(session, target);
    if (move) void limitMoves(performMove, session, move);
    ids.delete(session.id);
  }
}

/** Moves a dragged card. If the card is selected, the whole selection moves. */
export function moveCard(session: Session, target: State): void {
  moveAll(ids.has(session.id) ? selection.sessions : [session], target);
}
