// Keyboard control of the board. Everything that the pointer can do there has a key.

import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";
import { STATES } from "../lib/order";
import { store } from "../lib/store.svelte";
import { moveAll, selection, visibleIn } from "./selection.svelte";

/** The column that each shortcut key moves a session to. */
const TARGET_COLUMNS: Record<string, State> = { r: "idle", p: "parked", c: "closed" };

/**
 * The id of the card that has the keyboard cursor. A card's element is recreated when its session
 * changes column, and the new element takes the focus again.
 */
export const cursor = $state<{ id: string | null }>({ id: null });

export function onBoardKey(event: KeyboardEvent): void {
  const isTyping =
    event.target instanceof Element &&
    event.target.closest("input, select, textarea, dialog, [role=menu]");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const session = store.sessions.get(cursor.id ?? "");
  const target = TARGET_COLUMNS[event.key];
  if (event.key.startsWith("Arrow")) moveCursor(neighbour(session, event.key) ?? session);
  else if (event.key === "/") document.querySelector<HTMLElement>("input[name=filter]")?.focus();
  else if (event.key === "Escape") selection.clear();
  else if (session && event.key === "x") selection.toggle(session.id);
  else if (session && event.key === "X") selection.extend(session);
  else if (target)
    moveAll(selection.sessions.length > 0 || !session ? selection.sessions : [session], target);
  else return;
  event.preventDefault();
}

/**
 * Moves the cursor to a card. A card takes the focus only from another card or from nothing, so any
 * other focused element is blurred first.
 */
function moveCursor(to: Session | undefined): void {
  const focused = document.activeElement;
  if (to && focused instanceof HTMLElement && !focused.closest("[data-session]")) focused.blur();
  cursor.id = to?.id ?? null;
}

/**
 * Clears the cursor when the focus leaves the cards, so that no key acts on a card that the user
 * has left.
 */
export function onFocusMoved({ target }: Event): void {
  if (target instanceof Element && !target.closest("[data-session], dialog")) cursor.id = null;
}

/** Returns the card that an arrow key leads to, skipping empty columns. */
function neighbour(session: Session | undefined, key: string): Session | undefined {
  const columns = STATES.map(visibleIn).filter((column) => column.length > 0);
  const columnIndex = columns.findIndex((column) => session && column.includes(session));
  if (!session || columnIndex < 0) return columns[0]?.[0];
  const rowIndex = columns[columnIndex]?.indexOf(session) ?? 0;
  const column = columns[columnIndex + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0)];
  return column?.[
    Math.min(rowIndex + ({ ArrowUp: -1, ArrowDown: 1 }[key] ?? 0), column.length - 1)
  ];
}
