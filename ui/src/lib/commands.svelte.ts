// The commands that are available on every screen. The keyboard shortcuts, the command palette and
// the Keyboard shortcuts screen are all built from this list.

import { goToNextWaiting } from "../triage/nextWaiting";
import { keyName } from "./keyEvents";
import { BOARD, DIAGNOSTICS, go, NEW_SESSION, SETTINGS, SHORTCUTS, SPEND } from "./route.svelte";
import { store } from "./store.svelte";
import { toast } from "./toast.svelte";

export interface Command {
  label: string;
  hint?: string;
  /** The key that runs the command when it is pressed with Ctrl or Cmd. */
  key?: string;
  run: () => unknown;
}

export const palette = $state({ isOpen: false });

export const COMMANDS: Command[] = [
  { label: "New session", key: "n", run: () => go(NEW_SESSION) },
  { label: "Go to next session that needs you", key: "j", run: goToNextWaiting },
  {
    label: "Search conversations",
    key: "k",
    run: () => document.querySelector<HTMLInputElement>("[name=search]")?.focus(),
  },
  { label: "Go to Sessions", key: "1", run: () => go(BOARD) },
  { label: "Go to Spend", key: "2", run: () => go(SPEND) },
  { label: "Go to Settings", key: ",", run: () => go(SETTINGS) },
  { label: "Keyboard shortcuts", key: "/", run: () => go(SHORTCUTS) },
  { label: "Diagnostics", run: () => go(DIAGNOSTICS) },
  { label: "Park idle sessions", run: parkIdle },
  { label: "Restore lost sessions", run: restoreLost },
  {
    label: "Pause or resume keep-warm",
    run: () => store.configure({ keep_warm: { paused: !store.status?.keep_warm.paused || null } }),
  },
];

export const OPEN_PALETTE: Command = {
  label: "Command palette",
  key: "p",
  run: () => (palette.isOpen = true),
};

export function shortcutOf({ key }: Command): string | undefined {
  return key && `Ctrl+${key.toUpperCase()}`;
}

/** Runs the command whose shortcut was pressed, unless a dialog is open. */
export function onCommandKey(event: KeyboardEvent): void {
  const command = [OPEN_PALETTE, ...COMMANDS].find(({ key }) => key === keyName(event));
  if (
    !command ||
    !(event.ctrlKey || event.metaKey) ||
    event.altKey ||
    document.querySelector("dialog[open]")
  )
    return;
  event.preventDefault();
  command.run();
}

async function parkIdle(): Promise<void> {
  if (store.open.some(({ state, hosted, kept }) => state === "idle" && hosted && !kept))
    await store.runBulkAction("park_idle");
  else toast.show("There is no idle session to park. Pinned and external sessions are left alone.");
}

async function restoreLost(): Promise<void> {
  if (store.lost.length > 0) await store.runBulkAction("restore_lost");
  else toast.show("No session was lost in a crash or a reboot, so there is nothing to restore.");
}
