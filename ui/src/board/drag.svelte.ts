// Dragging and clicking cards. Dragging uses pointer events, because HTML drag and drop differs
// between the platforms' web views.

import type { Attachment } from "svelte/attachments";
import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";
import { STATES } from "../lib/order";
import { go, sessionPage } from "../lib/route.svelte";
import { store } from "../lib/store.svelte";
import { moveCard, selection } from "./selection.svelte";

/** A press that travels less than this many pixels is a click. */
const DRAG_THRESHOLD_PX = 6;

interface Drag {
  session: Session;
  x: number;
  y: number;
  over: State | null;
}

let current = $state.raw<Drag | null>(null);

export const drag = {
  get current(): Drag | null {
    return current;
  },
};

/**
 * Makes a card respond to the pointer. A drag moves the session, a click opens the session, and a
 * click with Ctrl or Shift selects the session.
 */
export function draggable(id: string): Attachment<HTMLElement> {
  return (card) => {
    card.onpointerdown = (press) => {
      const isOnControl =
        press.target instanceof Element && press.target.closest("button, input, pre, [role=alert]");
      const session = store.sessions.get(id);
      if (press.button !== 0 || isOnControl || !session) return;
      if (press.shiftKey) selection.extend(session);
      else if (press.ctrlKey || press.metaKey) selection.toggle(id);
      else trackPointer(id, press);
    };
    // Returning false keeps a selecting click from following the card's link.
    card.onclick = (click) => !(click.shiftKey || click.ctrlKey || click.metaKey);
  };
}

/**
 * Follows the pointer from a press until its release. The listeners are on the window, because a
 * card's element is replaced whenever its session changes column.
 */
function trackPointer(id: string, press: PointerEvent): void {
  const listening = new AbortController();
  const options = { signal: listening.signal };

  function end(): void {
    listening.abort();
    current = null;
  }

  function move({ clientX: x, clientY: y }: PointerEvent): void {
    const session = store.sessions.get(id);
    if (
      session &&
      (current || Math.hypot(x - press.clientX, y - press.clientY) > DRAG_THRESHOLD_PX)
    ) {
      current = { session, x, y, over: columnAt(x, y) };
    }
  }

  function release({ clientX, clientY }: PointerEvent): void {
    const session = store.sessions.get(id);
    const target = columnAt(clientX, clientY);
    if (!current) go(sessionPage(id));
    else if (session && target) moveCard(session, target);
    end();
  }

  window.addEventListener("pointermove", move, options);
  window.addEventListener("pointerup", release, options);
  window.addEventListener("pointercancel", end, options);
  window.addEventListener("keydown", ({ key }) => key === "Escape" && end(), options);
}

function columnAt(x: number, y: number): State | null {
  const name = document.elementFromPoint(x, y)?.closest<HTMLElement>("[data-column]")
    ?.dataset.column;
  return STATES.find((state) => state === name) ?? null;
}
