// The page is in the address's fragment, so that the tray can open the window on any of them.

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

interface Sought {
  words: string;
  /** The text around them. */
  near: string;
}

let fragment = $state(location.hash);
window.addEventListener("hashchange", () => (fragment = location.hash));

export const route = {
  get sessionId(): string | null {
    return fragment.startsWith(SESSION) ? decodeURIComponent(fragment.slice(SESSION.length).replace(/\?.*/, "")) : null;
  },
  /** The search hit that the session is opened at. */
  get hit(): Sought | null {
    const [, words, near = ""] = fragment.split("?").map(decodeURIComponent);
    return words ? { words, near } : null;
  },
  /** Why something that was asked in the tray was not done. */
  get refusal(): string | null {
    return fragment.startsWith(REFUSED) ? decodeURIComponent(fragment.slice(REFUSED.length)) : null;
  },
  /** The page, without the place in it. */
  get page(): string {
    return fragment.replace(/\?.*/, "");
  },
  is(page: string): boolean {
    return fragment === page || this.page === page;
  },
};

export function sessionPage(id: string, hit?: Sought): string {
  return SESSION + [id, ...(hit ? [hit.words, hit.near] : [])].map(encodeURIComponent).join("?");
}

export function go(page: string): void {
  location.hash = page;
}

/** If the page of session `id` is open, opens that of the session which a restore went on with, such as a repaired copy. */
export function followRestore(id: string, restored: string): void {
  if (route.sessionId === id && restored !== id) go(sessionPage(restored));
}
