// The window's routes. The route is the URL's fragment, so that the shell can open the window on
// any screen. `Page` in `src-tauri/src/window/page.rs` writes the same fragments.

const REFUSED = "#/refused/";
const SESSION = "#/session/";

export const BOARD = "#/";
export const DIAGNOSTICS = "#/diagnostics";
export const NEW_SESSION = "#/new";
export const PRICES = "#/settings?prices";
export const QUIT = "#/quit";
export const SEARCH = "#/search";
export const SETTINGS = "#/settings";
export const SHORTCUTS = "#/shortcuts";
export const SPEND = "#/spend";

interface SearchHit {
  words: string;
  /** The text around the words, which identifies the occurrence to show. */
  near: string;
}

let fragment = $state(location.hash);
window.addEventListener("hashchange", () => (fragment = location.hash));

export const route = {
  get sessionId(): string | null {
    return fragment.startsWith(SESSION)
      ? decodeURIComponent(fragment.slice(SESSION.length).replace(/\?.*/, ""))
      : null;
  },
  /** The search hit at which the session is opened, if any. */
  get hit(): SearchHit | null {
    const [, words, near = ""] = fragment.split("?").map(decodeURIComponent);
    return words ? { words, near } : null;
  },
  /** The reason why an action in the tray's menu was refused, if the route carries one. */
  get refusal(): string | null {
    return fragment.startsWith(REFUSED) ? decodeURIComponent(fragment.slice(REFUSED.length)) : null;
  },
  /** The route without its query, which names a place within the screen. */
  get page(): string {
    return fragment.replace(/\?.*/, "");
  },
  is(page: string): boolean {
    return fragment === page || this.page === page;
  },
};

/** Returns the route of a session's screen, optionally scrolled to a search hit. */
export function sessionPage(id: string, hit?: SearchHit): string {
  return SESSION + [id, ...(hit ? [hit.words, hit.near] : [])].map(encodeURIComponent).join("?");
}

export function go(page: string): void {
  location.hash = page;
}

/**
 * Follows a restore that continued under another id, such as that of a repaired copy. If the screen
 * of session `id` is open, the screen of the `restored` session replaces it.
 */
export function followRestore(id: string, restored: string): void {
  if (route.sessionId === id && restored !== id) go(sessionPage(restored));
}
