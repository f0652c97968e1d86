export const MODES = ["off", "auto", "1h", "2h", "4h", "8h", "12h", "48h"];

export function modeName(mode: string): string {
  return { off: "Off", auto: "Auto" }[mode] ?? mode.replace("h", " h");
}

/** The usual ones, and any other that is in force. */
export function modesWith(mode: string): string[] {
  return [...new Set([...MODES, mode])];
}
