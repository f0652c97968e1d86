// Makes control characters in untrusted text visible. Transcripts cannot inject markup, because the
// window never treats them as markup, but control characters could still hide or reorder what the
// user reads.

/** Matches bidirectional overrides, and control characters other than tabs and line ends. */
const HIDDEN = /(?![\t\n\r])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
/** The start of Unicode's Control Pictures block, which has a symbol for each C0 control. */
const CONTROL_PICTURES = 0x2400;

/** Replaces each character that could hide or reorder text with a visible symbol. */
export function escapeControlChars(text: string): string {
  return text.replace(HIDDEN, (character) => {
    const code = character.charCodeAt(0);
    if (code < 0x20) return String.fromCharCode(CONTROL_PICTURES + code);
    return `‹U+${code.toString(16).toUpperCase().padStart(4, "0")}›`;
  });
}

/** Applies `escapeControlChars` to every string in a JSON value, in place. */
export function escapeControlCharsIn<T>(value: T): T {
  if (typeof value === "string") return escapeControlChars(value) as T;
  if (typeof value === "object" && value !== null) {
    for (const key in value) value[key] = escapeControlCharsIn(value[key]);
  }
  return value;
}
