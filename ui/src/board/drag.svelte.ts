// Dragging cards. Dragging uses pointer events, because HTML drag and drop differs
// between the platforms' web views.

import type { Attachment } from "svelte/attachments";
import { on } from "svelte/events";
import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";
import { STATES } from "../lib/order";
import { store } from "../lib/store.svelte";
import { isOnControl } from "../triage/item.svelte";
import { moveCard } from "./selection.svelte";

/** A press that travels less than this many pixels is a click. */
const DRAG_THRESHOLD_PX = 6;

interface Drag {
  session: Session;
  x: number;
  y: number;
  over: State | null;
}

let current = $state.raw<Drag | null>(null);

const draggedId = $derived(current?.session.id ?? null);

export const drag = {
  /**
   * The id of the dragged session. It stays the same as the pointer moves, so what reads it is not
   * redrawn.
   */
  get id(): string | null {
    return draggedId;
  },
  get current(): Drag | null {
    return current;
  },
};

/** Lets the user drag the card of session `id` to another column. */
export function draggable(id: string): Attachment<HTMLElement> {
  return (card) =>
    on(card, "pointerdown", (press) => {
      const isSelecting = press.shiftKey || press.ctrlKey || press.metaKey;
      if (press.button === 0 && !isSelecting && !isOnControl(press)) trackPointer(id, press);
    });
}

/**
 * Follows the pointer from a press until its release. The listeners are on the window, because a
 * card's element is replaced whenever its session changes column.
 */
function trackPointer(id: string, press: PointerEvent): void {
  const listening = new AbortController();
  const options = { signal: listening.signal };

  let isCancelled = false;

  function cancel(event: KeyboardEvent): void {
    if (event.key !== "Escape") return;
    event.preventDefault();
    isCancelled = true;
    current = null;
  }

  function end(): void {
    listening.abort();
    current = null;
  }

  function move({ clientX: x, clientY: y }: PointerEvent): void {
    const session = store.sessions.get(id);
    if (
      session &&
      !isCancelled &&
      (current || Math.hypot(x - press.clientX, y - press.clientY) > DRAG_THRESHOLD_PX)
    ) {
      current = { session, x, y, over: columnAt(x, y) };
    }
  }

  function release({ clientX, clientY }: PointerEvent): void {
    const session = store.sessions.get(id);
    const target = columnAt(clientX, clientY);
    if (current || isCancelled) dropNextClick();
    if (current && session && target) moveCard(session, target);
    end();
  }

  window.addEventListener("pointermove", move, options);
  window.addEventListener("pointerup", release, options);
  window.addEventListener("pointercancel", end, options);
  window.addEventListener("keydown", cancel, { ...options, capture: true });
}

/** Keeps the release that ends a drag from also opening the card under the pointer. */
function dropNextClick(): void {
  const drop = (click: MouseEvent): void => {
    click.stopImmediatePropagation();
    click.preventDefault();
  };
  setTimeout(on(window, "click", drop, { capture: true }));
}

function columnAt(x: number, y: number): State | null {
  const name = document.elementFromPoint(x, y)?.closest<HTMLElement>("[data-column]")
    ?.dataset.column;
  return STATES.find((state) => state === name) ?? null;
}
