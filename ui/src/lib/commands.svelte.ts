// What can be done from anywhere. The keys, the palette and the page of shortcuts all come from this list.

import { BOARD, DIAGNOSTICS, go, NEW_SESSION, route, sessionPage, SETTINGS, SHORTCUTS, SPEND } from "./route.svelte";
import { store } from "./store.svelte";

export interface Command {
  label: string;
  hint?: string;
  /** With Ctrl. */
  key?: string;
  run: () => unknown;
}

export const palette = $state({ isOpen: false });

export const COMMANDS: Command[] = [
  { label: "New session", key: "n", run: () => go(NEW_SESSION) },
  { label: "Next session that needs you", key: "j", run: goToNextWaiting },
  {
    label: "Search every conversation",
    key: "k",
    run: () => document.querySelector<HTMLInputElement>("[name=search]")?.focus(),
  },
  { label: "Sessions", key: "1", run: () => go(BOARD) },
  { label: "Spend", key: "2", run: () => go(SPEND) },
  { label: "Settings", key: ",", run: () => go(SETTINGS) },
  { label: "Keyboard shortcuts", key: "/", run: () => go(SHORTCUTS) },
  { label: "Diagnostics", run: () => go(DIAGNOSTICS) },
  { label: "Park idle sessions", run: () => store.actOnMany("park_idle") },
  { label: "Restore the lost sessions", run: () => store.actOnMany("restore_lost") },
  {
    label: "Pause or resume keep-warm",
    run: () => store.configure({ keep_warm: { paused: !store.status?.keep_warm.paused || null } }),
  },
];

export const OPEN_PALETTE: Command = { label: "Command palette", key: "p", run: () => (palette.isOpen = true) };

export function keysOf({ key }: Command): string | undefined {
  return key && `Ctrl+${key.toUpperCase()}`;
}

export function onCommandKey(event: KeyboardEvent): void {
  const command = [OPEN_PALETTE, ...COMMANDS].find(({ key }) => key === event.key.toLowerCase());
  if (!command || !(event.ctrlKey || event.metaKey) || event.altKey || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  // A setting is saved when its field is left, which a change of page would skip.
  if (route.is(SETTINGS) && event.target instanceof HTMLInputElement) event.target.blur();
  command.run();
}

function goToNextWaiting(): void {
  const { waiting } = store;
  const next = waiting[waiting.findIndex(({ id }) => id === route.sessionId) + 1] ?? waiting[0];
  go(next ? sessionPage(next.id) : BOARD);
}
