// The window's routes. The route is the URL's fragment, so that the shell can open the window on
// any screen. `Page` in `src-tauri/src/window/page.rs` writes the same fragments.

import type { HitPlace } from "../bindings/HitPlace";
import {
  formatPanes,
  paneIds,
  parsePanes,
  withActive,
  withBeside,
  withReplaced,
  type Panes,
} from "./panes";

const REFUSED = "#/refused/";
const SESSION = "#/session/";

export const BOARD = "#/";
export const DIAGNOSTICS = "#/diagnostics";
export const NEW_SESSION = "#/new";
export const QUIT = "#/quit";
export const SEARCH = "#/search";
export const SETTINGS = "#/settings";
export const SHORTCUTS = "#/shortcuts";
export const SPEND = "#/spend";

/** The route of the screen. It stays while a dialog's route is open over that screen. */
let fragment = $state(BOARD);
let dialog = $state<string | null>(null);

function isOnDialogRoute(): boolean {
  return [NEW_SESSION, QUIT].includes(location.hash);
}

function readLocation(): void {
  dialog = isOnDialogRoute() ? location.hash : null;
  if (dialog === null) fragment = location.hash || BOARD;
}

readLocation();
window.addEventListener("hashchange", readLocation);

const panes = $derived(
  fragment.startsWith(SESSION)
    ? parsePanes(fragment.slice(SESSION.length).replace(/\?.*/, ""))
    : null,
);

export const route = {
  /** The session on screen. Of two sessions side by side, this is the active one. */
  get sessionId(): string | null {
    return panes?.active ?? null;
  },
  /** The sessions on screen, from left to right. */
  get sessionIds(): string[] {
    return panes ? paneIds(panes) : [];
  },
  /** The search hit at which the session is opened, if any. */
  get hit(): HitPlace | null {
    const [, text, fingerprint = "", occurrence] = fragment.split("?").map(decodeURIComponent);
    return text ? { text, fingerprint, occurrence: Number(occurrence) || 0 } : null;
  },
  /** The reason why an action in the tray's menu was refused, if the route carries one. */
  get refusal(): string | null {
    return fragment.startsWith(REFUSED) ? decodeURIComponent(fragment.slice(REFUSED.length)) : null;
  },
  /** The route of the dialog that is open over the screen: `NEW_SESSION`, `QUIT` or null. */
  get dialog(): string | null {
    return dialog;
  },
  /** The route without its query, which names a place within the screen. */
  get page(): string {
    return fragment.replace(/\?.*/, "");
  },
  is(page: string): boolean {
    return fragment === page || this.page === page;
  },
};

/**
 * Returns the route of a session's screen, optionally scrolled to a search hit. If two sessions are
 * side by side, the session takes the active pane and the other pane stays.
 */
export function sessionPage(id: string, hit?: HitPlace | null): string {
  const page = panesPage(panes ? withActive(panes, id) : { active: id, other: null });
  const query = hit ? [hit.text, hit.fingerprint, hit.occurrence] : [];
  return [page, ...query.map(encodeURIComponent)].join("?");
}

/** Returns the route that shows a session beside the active session. */
export function besidePage(id: string): string {
  return panes ? panesPage(withBeside(panes, id)) : sessionPage(id);
}

function panesPage(layout: Panes): string {
  return SESSION + formatPanes(layout);
}

/** Makes the pane of session `id` the active one, without adding to the window's history. */
export function activatePane(id: string): void {
  if (panes?.other?.id !== id) return;
  fragment = sessionPage(id);
  location.replace(fragment);
}

/** Closes the pane of session `id`. Closing the only pane returns to the board. */
export function closePane(id: string): void {
  const remaining = route.sessionIds.find((shown) => shown !== id);
  go(remaining === undefined ? BOARD : panesPage({ active: remaining, other: null }));
}

/** Closes the dialog that the route names, and returns to the screen behind the dialog. */
export function closeDialog(): void {
  dialog = null;
  // A dialog reports its closing a moment later, and by then the window may have moved on.
  if (isOnDialogRoute()) location.replace(fragment);
}

export function go(page: string): void {
  location.hash = page;
}

/**
 * Follows a conversation that continued under another id, after a repair or /clear. If session `id`
 * is on screen, session `successor` takes its pane.
 */
export function followRestore(id: string, successor: string): void {
  if (panes && successor !== id && route.sessionIds.includes(id))
    go(panesPage(withReplaced(panes, id, successor)));
}
