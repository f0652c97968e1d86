// The behaviour that a card and a row of the list share: opening, selecting, and having the cursor.

import { untrack } from "svelte";
import type { Attachment } from "svelte/attachments";
import { on } from "svelte/events";
import { selection } from "../board/selection.svelte";
import { isField } from "../lib/keyEvents";
import { go, sessionPage } from "../lib/route.svelte";
import { store } from "../lib/store.svelte";
import { cursor } from "./cursor.svelte";
import { extendSelection, isFocusByKey } from "./view.svelte";

/**
 * For how many frames to keep trying to focus a session. A new row of a virtual list cannot take
 * the focus until it has been measured.
 */
const FOCUS_ATTEMPT_FRAMES = 30;

/**
 * The element that last had the focus within the cursor's session, and the move of the cursor that
 * it followed. It is kept here because a card is replaced when its session changes column.
 */
let lastFocus: { id: string; reveal: unknown; element: EventTarget | null } | null = null;

/** Returns whether an event is on a part of a session that neither opens nor drags the session. */
export function isOnControl(event: Event): boolean {
  return event
    .composedPath()
    .some((node) => node instanceof Element && node.matches("button, [data-details]"));
}

/** Makes the element of session `id` respond to clicks and to the cursor. Its link takes the focus. */
export function sessionItem(id: string): Attachment<HTMLElement> {
  return (item) => {
    const hasCursor = $derived(cursor.id === id);

    function onClick(click: MouseEvent): void {
      if (isOnControl(click)) return cursor.restOn(id);
      click.preventDefault();
      if (click.shiftKey) extendSelection(id);
      else if (click.ctrlKey || click.metaKey) selection.toggle(id);
      else {
        cursor.clear();
        go(sessionPage(id));
      }
    }

    function onFocus(event: FocusEvent): void {
      const session = store.sessions.get(id);
      if (session && !hasCursor && isFocusByKey(event)) cursor.open(session);
      lastFocus = { id, reveal: cursor.reveal, element: event.target };
    }

    $effect(() => {
      if (!hasCursor) return;
      void cursor.reveal;
      return untrack(() => holdFocus(id, item));
    });
    $effect(() => (hasCursor && cursor.reveal ? keepInView(item) : undefined));

    showRefusals(id);

    // This listener runs before those of the buttons, which may then open the session.
    item.addEventListener("click", onClick);
    const stopFocus = on(item, "focusin", onFocus);
    return () => {
      item.removeEventListener("click", onClick);
      stopFocus();
    };
  };
}

/**
 * Opens a session's details when the user's own action on it is refused. A refusal that offers
 * nothing to do has been read once the details close again, and is then dismissed.
 */
function showRefusals(id: string): void {
  const session = $derived(store.sessions.get(id));
  const refusal = $derived(session && store.refusalOf(session));
  const message = $derived(refusal?.message);
  const isBeingRead = $derived(cursor.isOpen(id) && refusal?.remedies.length === 0);
  $effect(() => {
    if (message) untrack(() => cursor.id === id && cursor.showDetails());
  });
  $effect(() => (isBeingRead ? () => store.clearError(id) : undefined));
}

/** Scrolls an element into view, now and whenever it opens or grows. */
function keepInView(item: HTMLElement): () => void {
  const sizes = new ResizeObserver(() => item.scrollIntoView({ block: "nearest" }));
  sizes.observe(item);
  return () => sizes.disconnect();
}

/**
 * Keeps the focus in an element. The browser drops the focus when a button is removed, and when
 * sorting moves the element. The focus is taken only from nothing or from another session.
 */
function holdFocus(id: string, item: HTMLElement): () => void {
  let frame = 0;

  function take(attempts: number): void {
    const focused = document.activeElement;
    const isFree = focused === document.body || focused?.closest("[data-session]");
    if (item.contains(focused) || !isFree || attempts === 0) return;
    const isCurrent = lastFocus?.id === id && lastFocus.reveal === cursor.reveal;
    const last = isCurrent && lastFocus?.element instanceof HTMLElement ? lastFocus.element : null;
    // If a field has gone while the user types, the rest of the text must not become shortcuts.
    if (isField(last) && !last?.isConnected) {
      lastFocus = null;
      return cursor.clear();
    }
    const target = last?.isConnected ? last : item.querySelector("a");
    target?.focus({ preventScroll: true });
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => take(attempts - 1));
  }

  const changes = new MutationObserver(() => document.activeElement === document.body && take(1));
  changes.observe(item.closest("main") ?? item, { childList: true, subtree: true });
  take(FOCUS_ATTEMPT_FRAMES);
  return () => {
    changes.disconnect();
    cancelAnimationFrame(frame);
  };
}
