// Keeps a click from landing on something that moved under the pointer after the user had aimed.

import type { Attachment } from "svelte/attachments";

/** How long something that has just appeared or moved ignores clicks. */
const SETTLE_MS = 400;

function swallow(event: Event): void {
  event.stopImmediatePropagation();
  event.preventDefault();
}

/**
 * Makes a double click that begins in an element count as one click. The second click is dropped
 * wherever it lands, because the first may have moved a card or opened another screen.
 */
export const singleClicks: Attachment<HTMLElement> = (element) => {
  const dropRepeat = (click: MouseEvent): void => {
    if (click.detail > 1) swallow(click);
    else window.removeEventListener("click", dropRepeat, true);
  };
  const watch = (): void => window.addEventListener("click", dropRepeat, true);
  element.addEventListener("click", watch, true);
  return () => element.removeEventListener("click", watch, true);
};

/** Drops a click on a session that has just taken another session's place under the pointer. */
export const steadyClicks: Attachment<HTMLElement> = (view) => {
  let pointer: PointerEvent | null = null;
  /** The session that the user last pointed at or clicked. */
  let aimedId: string | undefined;
  /** The session that is under the pointer now, which may have slid there. */
  let pointedId: string | undefined;
  let slidAt = -Infinity;
  let frame = 0;

  function idUnderPointer(): string | undefined {
    const element = pointer && document.elementFromPoint(pointer.clientX, pointer.clientY);
    return element?.closest<HTMLElement>("[data-session]")?.dataset.session;
  }

  function onPointerMove(move: PointerEvent): void {
    // WebKit also sends this event when the page changes under a pointer that has not moved.
    if (move.clientX === pointer?.clientX && move.clientY === pointer.clientY) return;
    pointer = move;
    aim();
  }

  /**
   * Records which session is under the pointer after the user has moved the pointer or scrolled, so
   * that a click on that session counts as intended.
   */
  function aim(): void {
    const id = idUnderPointer();
    if (id !== pointedId) aimedId = id;
    pointedId = id;
  }

  function detectSlide(): void {
    const id = idUnderPointer();
    if (pointedId !== undefined && id !== pointedId) slidAt = performance.now();
    pointedId = id;
  }

  function onClick(click: MouseEvent): void {
    const isByKey = click.detail === 0;
    if (isByKey) return;
    // A card that shrinks away from the pointer and grows back is still the one that was aimed at.
    if (pointedId !== aimedId && performance.now() - slidAt < SETTLE_MS) swallow(click);
    else aimedId = pointedId;
  }

  const changes = new MutationObserver(() => {
    cancelAnimationFrame(frame);
    if (pointer) frame = requestAnimationFrame(detectSlide);
  });
  changes.observe(view, { childList: true, subtree: true });
  const listening = new AbortController();
  const { signal } = listening;
  view.addEventListener("pointermove", onPointerMove, { signal });
  view.addEventListener("pointerleave", () => (pointer = null), { signal });
  view.addEventListener("scroll", aim, { signal, capture: true });
  view.addEventListener("click", onClick, { signal, capture: true });
  return () => {
    listening.abort();
    changes.disconnect();
    cancelAnimationFrame(frame);
  };
};

/**
 * Tells whether a value has stayed the same for long enough that a click can be meant for it.
 * Create it while a component initialises.
 */
export class Settling {
  #isSettled = $state(false);

  constructor(read: () => string) {
    const value = $derived(read());
    $effect(() => {
      void value;
      this.#isSettled = false;
      const timer = setTimeout(() => (this.#isSettled = true), SETTLE_MS);
      return () => clearTimeout(timer);
    });
  }

  get isSettled(): boolean {
    return this.#isSettled;
  }
}
