// Keyboard control of a view of sessions, which is the board or the list. Everything that the
// pointer can do there has a key. The keys that answer a prompt are in `answerKeys.ts`.

import type { Attachment } from "svelte/attachments";
import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";
import { moveAll, selection } from "../board/selection.svelte";
import { isPlainKey, keyName } from "../lib/keyEvents";
import { toast } from "../lib/toast.svelte";
import { singleClicks, steadyClicks } from "./clickGuard.svelte";
import { cursor } from "./cursor.svelte";

/** The column that each shortcut key moves a session to. */
const TARGET_COLUMNS: Partial<Record<string, State>> = { r: "idle", p: "parked", c: "closed" };
/** The columns and rows that each navigation key moves the cursor by. */
const STEPS: Partial<Record<string, [number, number]>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  Home: [0, -Infinity],
  End: [0, Infinity],
};

/**
 * The sessions that the board or the list shows, as columns in the order of the screen, for
 * keyboard navigation. The list is one column.
 */
class View {
  constructor(
    private readonly columns: () => Session[][],
    private readonly folded: () => Session[],
  ) {}

  get first(): Session | undefined {
    return this.columns().flat()[0];
  }

  has(id: string): boolean {
    return this.#find(id) !== undefined || this.folded().some((session) => session.id === id);
  }

  /** Returns the sessions from `from` to `to`, or only `to` if they are in different columns. */
  range(from: string | null, to: string): string[] {
    const ids = this.columns()
      .map((column) => column.map(({ id }) => id))
      .find((column) => column.includes(to));
    if (!ids) return [];
    const ends = [from ?? to, to].map((id) => ids.indexOf(id)).filter((index) => index >= 0);
    return ids.slice(Math.min(...ends), Math.max(...ends) + 1);
  }

  onKey(event: KeyboardEvent): void {
    if (!isPlainKey(event)) return;
    // A session can have the focus without the cursor, if the focus did not come by key.
    const focused = document.activeElement?.closest<HTMLElement>("[data-session]")?.dataset.session;
    if (focused) cursor.restOn(focused);
    const key = keyName(event);
    const step = STEPS[key];
    const isOnControl = event.target instanceof HTMLButtonElement;
    if (step) moveCursor(this.#neighbour(step));
    // A held key acts once, because each action changes what the next press would do.
    else if (event.repeat && (key === "Enter" || key.length === 1)) event.preventDefault();
    else if ((key === " " && isOnControl) || !this.#act(key, event.shiftKey)) return;
    event.preventDefault();
  }

  /** Carries out the action of a key, and returns whether the key has one. */
  #act(key: string, hasShift: boolean): boolean {
    const session = this.#find(cursor.id);
    const target = TARGET_COLUMNS[key];
    const selected = selection.sessions;
    if (key === "/") document.querySelector<HTMLElement>("input[name=filter]")?.focus();
    else if (key === "Escape" && session && cursor.isOpen(session.id)) cursor.close();
    else if (key === "Escape") selection.clear();
    else if (target) moveAll(selected.length > 0 || !session ? selected : [session], target);
    else if (!session) return false;
    else if (key === " ") cursor.open(session);
    else if (key === "x" && hasShift) extendSelection(session.id);
    else if (key === "x") selection.toggle(session.id);
    else if (/^[yn1-9]$/.test(key) && session.prompts.length > 0)
      toast.show("Press Space to look at this request first.");
    else return false;
    return true;
  }

  #find(id: string | null): Session | undefined {
    return this.columns()
      .flat()
      .find((session) => session.id === id);
  }

  /** Returns the session that a step leads to from the cursor, skipping empty columns. */
  #neighbour([right, down]: [number, number]): Session | undefined {
    const columns = this.columns().filter((column) => column.length > 0);
    const rows = columns.map((column) => column.findIndex(({ id }) => id === cursor.id));
    const columnIndex = rows.findIndex((row) => row >= 0);
    if (columnIndex < 0) return this.first;
    const column = columns[columnIndex + right] ?? columns[columnIndex] ?? [];
    return column[Math.max(0, Math.min((rows[columnIndex] ?? 0) + down, column.length - 1))];
  }
}

let active: View | null = null;

/** Returns the board or the list, whichever is on the screen, for keyboard navigation. */
export function activeView(): View | null {
  return active;
}

/**
 * Moves the keyboard cursor to a session after a key press. The focused element is blurred, so that
 * the session can take the focus.
 */
export function moveCursor(session: Session | undefined): void {
  if (!session) return;
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  cursor.open(session);
}

/** Selects every session between the one that was last toggled and session `id`. */
export function extendSelection(id: string): void {
  selection.add(active?.range(selection.anchor, id) ?? []);
}

/** Clears the cursor when the user turns to something else, so that no key acts on it unseen. */
function clearCursorOutside(event: Event): void {
  const isKept = (node: EventTarget): boolean =>
    node instanceof Element && node.matches("[data-session], dialog, [role=menu]");
  if (!event.composedPath().some(isKept)) cursor.clear();
}

/**
 * Adds keyboard shortcuts and protection from stray clicks to the element that contains the
 * sessions of the board or the list. The arrow keys skip the `folded` sessions, which are shown
 * only once the cursor is on them.
 */
export function sessionView(
  columns: () => Session[][],
  folded: () => Session[] = () => [],
): Attachment<HTMLElement> {
  return (element) => {
    const view = new View(columns, folded);
    const listening = new AbortController();
    const options = { signal: listening.signal };
    const guards = [singleClicks(element), steadyClicks(element)];
    active = view;
    window.addEventListener("keydown", (event) => view.onKey(event), options);
    window.addEventListener("click", clearCursorOutside, options);
    window.addEventListener(
      "focusin",
      (event) => isFocusByKey(event) && clearCursorOutside(event),
      options,
    );
    return () => {
      listening.abort();
      for (const stop of guards) stop?.();
      if (active === view) active = null;
    };
  };
}

/**
 * Returns whether the keyboard moved the focus. A press of the pointer must not move the cursor: a
 * session would open or close, and the button would move away before the click is complete.
 */
export function isFocusByKey({ target }: FocusEvent): boolean {
  return target instanceof Element && target.matches(":focus-visible");
}
