// The page is in the address's fragment, so that the tray can open the window on any of them.

const SESSION = "#/session/";

export const BOARD = "#/";
export const NEW_SESSION = "#/new";
export const QUIT = "#/quit";
export const SEARCH = "#/search";
export const SPEND = "#/spend";

let fragment = $state(location.hash);
window.addEventListener("hashchange", () => (fragment = location.hash));

export const route = {
  get sessionId(): string | null {
    return fragment.startsWith(SESSION) ? decodeURIComponent(fragment.slice(SESSION.length)) : null;
  },
  is(page: string): boolean {
    return fragment === page;
  },
};

export function sessionPage(id: string): string {
  return SESSION + encodeURIComponent(id);
}

export function go(page: string): void {
  location.hash = page;
}
