// The rules for text that passes between the clipboard and a terminal.

import { fromBase64 } from "./encoding";

/** Matches control characters other than tabs and line ends. */
const CONTROL_CHARACTERS = /(?![\t\n\r])\p{Cc}/gu;

/**
 * Removes the control characters from text. In a paste, an escape sequence could end the paste
 * early, and the agent would then take the rest of the text as key presses.
 */
export function withoutControlChars(text: string): string {
  return text.replace(CONTROL_CHARACTERS, "");
}

/**
 * Returns the text that an OSC 52 sequence asks to put on the clipboard. Returns null for a request
 * to read or clear the clipboard, and for a malformed request.
 */
export function textToCopy(payload: string): string | null {
  const data = payload.slice(payload.indexOf(";") + 1);
  try {
    return withoutControlChars(new TextDecoder().decode(fromBase64(data))) || null;
  } catch {
    return null;
  }
}
