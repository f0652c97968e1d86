// What the shell knows of this installation. `src-tauri/src/about.rs` is the other side.

import { invoke } from "@tauri-apps/api/core";
import { settle } from "./api";
import { store } from "./store.svelte";

interface About {
  is_demo: boolean;
  is_first_run: boolean;
  starts_at_login: boolean;
  home: string;
  worktrees: string;
  log: string;
}

let about = $state.raw<About | null>(null);

export const shell = {
  get about(): About | null {
    return about;
  },
  /** With `~` for the user's home. */
  short(path: string): string {
    return about && path.startsWith(`${about.home}/`) ? `~${path.slice(about.home.length)}` : path;
  },
  async load(): Promise<void> {
    about = await invoke("about");
  },
  welcomed: (): Promise<void> => change("welcomed"),
  startAtLogin: (isWanted: boolean): Promise<void> => change("start_at_login", { isWanted }),
  openLog: (): Promise<void> => change("open_log"),
};

async function change(command: string, parameters = {}): Promise<void> {
  const outcome = await settle(invoke(command, parameters));
  store.unsaved = "error" in outcome ? outcome.error.message : null;
  await shell.load();
}
