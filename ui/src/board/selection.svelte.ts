import pLimit from "p-limit";
import { SvelteSet } from "svelte/reactivity";
import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";
import { perform } from "../lib/dialogs.svelte";
import { moveTo } from "../lib/moves";
import { store } from "../lib/store.svelte";
import { filter } from "./filter.svelte";

const ids = new SvelteSet<string>();
/** Each request holds one of the engine's 64 connections until it is done. */
const inTurn = pLimit(8);
let anchor: string | null = null;

export const selection = {
  /** A card that a filter hides is never acted on. */
  get sessions(): Session[] {
    return filter.apply([...ids].flatMap((id) => store.sessions.get(id) ?? []));
  },
  has: (id: string): boolean => ids.has(id),
  clear: (): void => ids.clear(),
  toggle(id: string): void {
    anchor = id;
    if (!ids.delete(id)) ids.add(id);
  },
  /** From the last one that was toggled, if that is in the same column. */
  extend(session: Session): void {
    const column = shownIn(session.state).map(({ id }) => id);
    const ends = [session.id, anchor].map((id) => column.indexOf(id ?? "")).filter((index) => index >= 0);
    for (const id of column.slice(Math.min(...ends), Math.max(...ends) + 1)) ids.add(id);
  },
};

export function shownIn(column: State): Session[] {
  return filter.apply(column === "closed" ? store.closed : store.open.filter(({ state }) => state === column));
}

export function moveAll(sessions: Session[], target: State): void {
  for (const session of sessions) {
    const move = moveTo(session, target);
    if (move) void inTurn(perform, session, move);
    ids.delete(session.id);
  }
}

/** A selected card takes the others with it. */
export function moveCard(session: Session, target: State): void {
  moveAll(ids.has(session.id) ? selection.sessions : [session], target);
}
