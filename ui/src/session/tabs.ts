// The tabs of a session's page. A tab is only a view: showing one never starts or stops anything.

export type Tab = "chat" | "terminal";

/** The user's latest choice for each session, by session id. */
const choices = new Map<string, Tab>();
/** The callback of each session whose page is open, by session id. */
const listeners = new Map<string, (tab: Tab) => void>();

/** Returns the tab that the user last chose for a session since the window opened, if any. */
export function chosenTab(id: string): Tab | undefined {
  return choices.get(id);
}

/** Shows a tab on a session's page, now or when the page is next opened. */
export function chooseTab(id: string, tab: Tab): void {
  choices.set(id, tab);
  listeners.get(id)?.(tab);
}

/** Calls `listener` whenever a tab is chosen for a session, until the returned function is called. */
export function onTabChosen(id: string, listener: (tab: Tab) => void): () => void {
  listeners.set(id, listener);
  return () => listeners.delete(id);
}
