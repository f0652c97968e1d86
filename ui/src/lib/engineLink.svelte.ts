// What the shell knows about the engine's process. Its commands are defined in
// `src-tauri/src/commands/engine.rs`.

import { Channel, invoke } from "@tauri-apps/api/core";
import { errorMessage, toOutcome } from "./api";
import { store } from "./store.svelte";

/** The same type as `LinkState` in `src-tauri/src/engine_link.rs`. */
interface LinkState {
  replacements: number;
  crash: "restarted" | "gave_up" | null;
  older_engine: { version: string; can_restart: boolean; is_restart_pending: boolean } | null;
}

class EngineLink {
  state = $state.raw<LinkState | null>(null);

  /** Follows the shell's state, and reconnects each time that the shell replaces the engine. */
  async watch(): Promise<void> {
    const channel = new Channel<LinkState>((state) => {
      if (this.state && state.replacements > this.state.replacements) void store.connect();
      this.state = state;
    });
    await invoke("watch_engine_link", { channel });
  }

  /** Replaces an engine that is older than the app, once that engine is idle. */
  async restartWhenIdle(): Promise<void> {
    store.commandError = errorMessage(await toOutcome(invoke("restart_engine_when_idle")));
  }

  async dismissCrash(): Promise<void> {
    await invoke("dismiss_engine_crash");
  }
}

export const engineLink = new EngineLink();
