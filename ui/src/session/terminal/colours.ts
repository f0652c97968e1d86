// The terminal's colours in each theme. xterm.js computes with them, so they cannot be CSS variables.

import type { ITheme } from "@xterm/xterm";
import type { TerminalTraits } from "../../bindings/TerminalTraits";

type Colours = ITheme & { foreground: string; background: string };

const DARK: Colours = {
  background: "#141210",
  foreground: "#f0ebe4",
  cursor: "#f0ebe4",
  cursorAccent: "#141210",
  selectionBackground: "#f59a4a55",
  black: "#35302a",
  red: "#f2867a",
  green: "#5fcf8e",
  yellow: "#e8c15c",
  blue: "#7db4f5",
  magenta: "#c9a2ee",
  cyan: "#62cbd0",
  white: "#d5cec4",
  brightBlack: "#a69d92",
  brightRed: "#ffa79c",
  brightGreen: "#8be3af",
  brightYellow: "#f7d987",
  brightBlue: "#a5ccfb",
  brightMagenta: "#dec2f8",
  brightCyan: "#92e0e4",
  brightWhite: "#ffffff",
};

const LIGHT: Colours = {
  background: "#ffffff",
  foreground: "#26211b",
  cursor: "#26211b",
  cursorAccent: "#ffffff",
  selectionBackground: "#a6480840",
  black: "#26211b",
  red: "#b9372a",
  green: "#12703e",
  yellow: "#856000",
  blue: "#2563b8",
  magenta: "#8a3fb0",
  cyan: "#0c6f78",
  white: "#ddd6cb",
  brightBlack: "#6b6257",
  brightRed: "#cf3f30",
  brightGreen: "#17834a",
  brightYellow: "#966d00",
  brightBlue: "#2c70cf",
  brightMagenta: "#9c4bc6",
  brightCyan: "#0f7f89",
  brightWhite: "#f6f3ee",
};

export function coloursOf(isDark: boolean): Colours {
  return isDark ? DARK : LIGHT;
}

/** Returns the facts from which the engine answers an agent's queries about the window's terminal. */
export function traitsOf(isDark: boolean): TerminalTraits {
  const { foreground, background } = coloursOf(isDark);
  return {
    foreground: channelsOf(foreground),
    background: channelsOf(background),
    name: "xterm.js",
    kitty_keyboard: false,
  };
}

/** Returns the red, green and blue of a colour that is written as `#rrggbb`. */
function channelsOf(colour: string): [number, number, number] {
  const channel = (start: number): number => parseInt(colour.slice(start, start + 2), 16);
  return [channel(1), channel(3), channel(5)];
}
