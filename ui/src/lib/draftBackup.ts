// Has the shell keep a draft in a file for as long as the engine cannot store it.

import { invoke } from "@tauri-apps/api/core";
import type { Message } from "../bindings/Message";
import { toOutcome } from "./api";

export interface Backup extends Message {
  /**
   * Whether this backup of an unsent message includes the draft that the engine stores. If not, the
   * backup is added to that draft.
   */
  isComplete: boolean;
}

/** The backups that are on the disk, by the keys of their drafts. */
let backups = new Map<string, Backup>();

/** Reads the backups that an earlier window has left. Call this before any draft is opened. */
export async function loadBackups(): Promise<void> {
  backups = new Map(Object.entries(await invoke<Record<string, Backup>>("read_draft_backups")));
}

export function readBackup(key: string): Backup | null {
  return backups.get(key) ?? null;
}

/** Backs up an unsent message in the data folder. Resolves with whether that succeeded. */
export async function writeBackup(key: string, backup: Backup): Promise<boolean> {
  const isWritten = "ok" in (await toOutcome(invoke("set_draft_backup", { key, backup })));
  if (isWritten) backups.set(key, backup);
  return isWritten;
}

/** Deletes a backup, if there is one. After a failure, the next call tries again. */
export async function deleteBackup(key: string): Promise<void> {
  if (!backups.has(key)) return;
  const outcome = await toOutcome(invoke("set_draft_backup", { key, backup: null }));
  if ("ok" in outcome) backups.delete(key);
}

/** Returns the keys of the drafts that have a backup. */
export function backedUpKeys(): string[] {
  return [...backups.keys()];
}
