// The set of selected cards, and moving several cards at once.

import pLimit from "p-limit";
import { SvelteSet } from "svelte/reactivity";
import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";
import { call, errorMessage } from "../lib/api";
import { performMove } from "../lib/dialogs.svelte";
import { plural } from "../lib/format";
import { moveTo, whyImmovable } from "../lib/moves";
import { store } from "../lib/store.svelte";
import { toast } from "../lib/toast.svelte";
import { cursor } from "../triage/cursor.svelte";
import { filter } from "./filter.svelte";

const ids = new SvelteSet<string>();
/**
 * Limits how many sessions are being moved to another column at once, because each request holds
 * one of the engine's 64 connections until it ends.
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
  const restores = sessions.filter(
    (session) => moveTo(session, target)?.request.type === "restore",
  );
  // The engine shares the free slots among several sessions, and parks those that get none.
  const together = restores.length > 1 ? restores : [];
  if (together.length > 0) void restoreTogether(together, target === "parked");
  for (const session of sessions) {
    const move = moveTo(session, target);
    if (move && !together.includes(session)) void limitMoves(performMove, session, move);
    ids.delete(session.id);
  }
}

/** Restores or wakes several sessions. Each session's card shows its own refusal. */
async function restoreTogether(sessions: Session[], parked: boolean): Promise<void> {
  const outcome = await call({ type: "restore_many", ids: sessions.map(({ id }) => id), parked });
  store.commandError = errorMessage(outcome);
  if ("error" in outcome || parked) return;
  const left = outcome.ok.filter(({ state, refusal }) => state === "parked" && refusal === null);
  if (left.length > 0)
    toast.show(`The pool is full, so ${plural(left.length, "session")} stayed parked.`);
}

/** Moves a dragged card. If the card is selected, the whole selection moves. */
export function moveCard(session: Session, target: State): void {
  cursor.restOn(session.id);
  moveAll(ids.has(session.id) ? selection.sessions : [session], target);
}
