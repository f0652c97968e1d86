// Facts about this installation of the desktop app, which the shell knows and the engine does not.
// `src-tauri/src/commands/installation.rs` is the other side.

import { invoke } from "@tauri-apps/api/core";
import { errorMessage, toOutcome } from "./api";
import { store } from "./store.svelte";

interface InstallationInfo {
  is_demo: boolean;
  is_first_run: boolean;
  starts_at_login: boolean;
  /** The user's home folder. */
  home: string;
  /** The folder in which Smoor creates git worktrees. */
  worktrees: string;
  /** The path of the log file. */
  log: string;
}

let info = $state.raw<InstallationInfo | null>(null);

export const installation = {
  /** The facts about this installation, such as its paths, or null until `load` has finished. */
  get info(): InstallationInfo | null {
    return info;
  },
  async load(): Promise<void> {
    info = await invoke("installation_info");
  },
  /** Abbreviates the user's home folder in `path` to `~`. */
  abbreviateHome(path: string): string {
    return info && path.startsWith(`${info.home}/`) ? `~${path.slice(info.home.length)}` : path;
  },
  dismissWelcome: (): Promise<void> => runCommand("dismiss_welcome"),
  setStartAtLogin: (isEnabled: boolean): Promise<void> =>
    runCommand("set_start_at_login", { isEnabled }),
  openLog: (): Promise<void> => runCommand("open_log"),
};

/** Runs a Tauri command, shows its error in a banner, and reloads the installation's facts. */
async function runCommand(command: string, parameters = {}): Promise<void> {
  store.commandError = errorMessage(await toOutcome(invoke(command, parameters)));
  await installation.load();
}
