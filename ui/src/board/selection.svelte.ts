// The set of selected cards, and moving several cards at once.

import pLimit from "p-limit";
import { SvelteSet } from "svelte/reactivity";
import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";
import { performMove } from "../lib/dialogs.svelte";
import { moveTo, whyImmovable } from "../lib/moves";
import { store } from "../lib/store.svelte";
import { toast } from "../lib/toast.svelte";
import { filter } from "./filter.svelte";

const ids = new SvelteSet<string>();
/**
 * Limits the moves in flight, because each holds one of the engine's 64 connections until it ends.
 */
const limitMoves = pLimit(8);
let anchor: string | null = null;

export const selection = {
  /** The selected sessions that pass the filters. A hidden card is never acted on. */
  get sessions(): Session[] {
    return filter.apply([...ids].flatMap((id) => store.sessions.get(id) ?? []));
  },
  /** The id of the last session that was toggled, where a range selection starts. */
  get anchor(): string | null {
    return anchor;
  },
  has: (id: string): boolean => ids.has(id),
  clear: (): void => ids.clear(),
  toggle(id: string): void {
    anchor = id;
    if (!ids.delete(id)) ids.add(id);
  },
  add(range: string[]): void {
    for (const id of range) ids.add(id);
  },
};

/** Moves sessions to a column. If one of them cannot go there, a toast says why. */
export function moveAll(sessions: Session[], target: State): void {
  const reason = sessions.map((session) => whyImmovable(session, target)).find(Boolean);
  if (reason) toast.show(reason);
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
