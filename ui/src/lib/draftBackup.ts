// Keeps a draft in the web view's local storage for as long as the engine cannot store it.

import type { Message } from "../bindings/Message";

const PREFIX = "draft:";

export interface Backup extends Message {
  /**
   * Whether this backup of an unsent message includes the draft that the engine stores. If not, the
   * backup is added to that draft.
   */
  isComplete: boolean;
}

export function readBackup(key: string): Backup | null {
  const stored = localStorage.getItem(PREFIX + key);
  return stored === null ? null : (JSON.parse(stored) as Backup);
}

/**
 * Backs up an unsent message in local storage, without its images if they do not fit. Returns
 * whether it all fitted.
 */
export function writeBackup(key: string, backup: Backup): boolean {
  const write = (value: Backup): boolean => {
    try {
      localStorage.setItem(PREFIX + key, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  };
  if (write(backup)) return true;
  write({ ...backup, images: [] });
  return false;
}

export function deleteBackup(key: string): void {
  localStorage.removeItem(PREFIX + key);
}

/** Returns the keys of the drafts that have a backup. */
export function backedUpKeys(): string[] {
  return Object.keys(localStorage)
    .filter((name) => name.startsWith(PREFIX))
    .map((name) => name.slice(PREFIX.length));
}
