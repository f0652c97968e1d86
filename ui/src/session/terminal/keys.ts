// Decides which of the keys that are pressed in a terminal are not the agent's.

import { keyName } from "../../lib/keyEvents";

/**
 * What a key does in a terminal:
 *
 * - `agent`: the key is sent to the agent.
 * - `newline`: the agent is sent the sequence for a new line in its message.
 * - `copy`: the selection is copied.
 * - `leave`: the focus leaves the terminal.
 * - `window`: the window handles the key as it does anywhere else.
 */
export type KeyRole = "agent" | "newline" | "copy" | "leave" | "window";

/**
 * The sequence for Alt+Enter, which starts a new line in the agents' terminal UIs. A terminal has
 * no sequence of its own for Shift+Enter.
 */
export const NEWLINE = "\x1b\r";

export function roleOf(event: KeyboardEvent): KeyRole {
  const { ctrlKey, shiftKey, altKey, metaKey } = event;
  const key = keyName(event);
  // A terminal has no sequences for Cmd. The zoom keys have been handled before they arrive here.
  if (metaKey || event.defaultPrevented || isTabShortcut(event)) return "window";
  if (altKey) return "agent";
  if (key === "F6") return "leave";
  if (key === "Enter" && shiftKey && !ctrlKey) return "newline";
  if (key === "c" && shiftKey && ctrlKey) return "copy";
  return "agent";
}

/** Returns whether a key is Ctrl+`, which shows a session's other tab, on any keyboard layout. */
export function isTabShortcut({ ctrlKey, altKey, code }: KeyboardEvent): boolean {
  return ctrlKey && !altKey && code === "Backquote";
}
