// The page is in the address's fragment, so that the tray can open the window on any of them.

const SESSION = "#/session/";

export const BOARD = "#/";
export const NEW_SESSION = "#/new";

let fragment = $state(location.hash);
window.addEventListener("hashchange", () => (fragment = location.hash));

export const route = {
  get sessionId(): string | null {
    return fragment.startsWith(SESSION) ? decodeURIComponent(fragment.slice(SESSION.length)) : null;
  },
  get isNewSession(): boolean {
    return fragment === NEW_SESSION;
  },
};

export function sessionPage(id: string): string {
  return SESSION + encodeURIComponent(id);
}

export function go(page: string): void {
  location.hash = page;
}
