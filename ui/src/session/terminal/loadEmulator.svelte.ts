// Loads the terminal emulator when it is first needed, so that it does not slow the window's start.

import type { Emulator } from "./emulator";

let loaded = $state.raw<typeof Emulator | null>(null);

/**
 * Returns the emulator's class, or null while it is loading. Once it has loaded, a terminal can
 * replace another within one update of the page, so that no key is lost between the two.
 */
export function emulatorClass(): typeof Emulator | null {
  if (!loaded) void import("./emulator").then((module) => (loaded = module.Emulator));
  return loaded;
}
