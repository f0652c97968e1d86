// The command that goes to the next session that needs the user.

import type { Session } from "../bindings/Session";
import { filter } from "../board/filter.svelte";
import { go, route, sessionPage } from "../lib/route.svelte";
import { store } from "../lib/store.svelte";
import { toast } from "../lib/toast.svelte";
import { cursor } from "./cursor.svelte";
import { Round } from "./round";
import { activeView, moveCursor } from "./view.svelte";

const round = new Round();

/**
 * Moves the cursor to the next waiting session that the filters of the board or the list let
 * through. On any other screen, it opens that session's page.
 */
export function goToNextWaiting(): void {
  const view = activeView();
  const waiting = view ? filter.apply(store.waiting) : store.waiting;
  const current = waiting.find(({ id }) => id === (view ? cursor.id : route.sessionId));
  const next = round.advance(
    waiting,
    current && isReached(current) ? current.id : null,
    Date.now(),
  );
  if (!next) {
    toast.show(
      store.waiting.length > 0
        ? "No session that matches the filters needs you."
        : "No session needs you.",
    );
    return;
  }
  moveCursor(next);
  if (!view?.has(next.id)) go(sessionPage(next.id));
}

/** Returns whether going to the current session again would change nothing for the keys. */
function isReached({ id, prompts }: Session): boolean {
  return prompts.length === 0 || cursor.promptOf(id) !== null;
}
