// The keep-warm modes that the window offers, and their labels.

const MODES = ["off", "auto", "1h", "2h", "4h", "8h", "12h", "48h"];

export function modeName(mode: string): string {
  return { off: "Off", auto: "Auto" }[mode] ?? mode.replace("h", " h");
}

/** Returns the standard keep-warm modes, plus the current `mode` if that is a custom duration. */
export function modesWith(mode: string): string[] {
  return [...new Set([...MODES, mode])];
}
