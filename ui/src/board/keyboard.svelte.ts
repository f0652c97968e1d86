// All that the pointer can do on the board, by key.

import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";
import { STATES } from "../lib/order";
import { store } from "../lib/store.svelte";
import { moveAll, selection, shownIn } from "./selection.svelte";

const TARGETS: Record<string, State> = { r: "idle", p: "parked", c: "closed" };

/** The card that has the focus. It is made anew in each column, and then takes the focus again. */
export const cursor = $state<{ id: string | null }>({ id: null });

export function onBoardKey(event: KeyboardEvent): void {
  const isTyping =
    event.target instanceof Element && event.target.closest("input, select, textarea, dialog, [role=menu]");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const session = store.sessions.get(cursor.id ?? "");
  const target = TARGETS[event.key];
  if (event.key.startsWith("Arrow")) moveCursor(neighbour(session, event.key) ?? session);
  else if (event.key === "/") document.querySelector<HTMLElement>("input[name=filter]")?.focus();
  else if (event.key === "Escape") selection.clear();
  else if (session && event.key === "x") selection.toggle(session.id);
  else if (session && event.key === "X") selection.extend(session);
  else if (target) moveAll(selection.sessions.length > 0 || !session ? selection.sessions : [session], target);
  else return;
  event.preventDefault();
}

/** A card takes the focus only from another card, or if nothing has it. */
function moveCursor(to: Session | undefined): void {
  const focused = document.activeElement;
  if (to && focused instanceof HTMLElement && !focused.closest("[data-session]")) focused.blur();
  cursor.id = to?.id ?? null;
}

/** No key may act on a card that the user has left. */
export function onFocusMoved({ target }: Event): void {
  if (target instanceof Element && !target.closest("[data-session], dialog")) cursor.id = null;
}

function neighbour(session: Session | undefined, key: string): Session | undefined {
  const columns = STATES.map(shownIn).filter((column) => column.length > 0);
  const across = columns.findIndex((column) => session && column.includes(session));
  if (!session || across < 0) return columns[0]?.[0];
  const down = columns[across]?.indexOf(session) ?? 0;
  const column = columns[across + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0)];
  return column?.[Math.min(down + ({ ArrowUp: -1, ArrowDown: 1 }[key] ?? 0), column.length - 1)];
}
