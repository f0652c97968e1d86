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
 * Moves the keyboard cursor to the next session that needs the user and passes the filters of the
 * board or the list. On any other screen, it opens that session's page.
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

/**
 * Returns whether a session has no prompt, or Y, N and the digit keys already answer its prompt.
 * Going to that session again would then change nothing.
 */
function isReached({ id, prompts }: Session): boolean {
  return prompts.length === 0 || cursor.promptOf(id) !== null;
}
