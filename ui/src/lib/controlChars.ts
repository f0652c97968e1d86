// Transcripts are untrusted. Markup is kept out by never treating them as any, and this is for the rest.

/** Controls but for tabs and line ends, and those that reorder the text around them. */
const HIDDEN = /(?![\t\n\r])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
const CONTROL_PICTURES = 0x2400;

/** With each character that would hide or reorder something made visible. */
export function visible(text: string): string {
  return text.replace(HIDDEN, (character) => {
    const code = character.charCodeAt(0);
    if (code < 0x20) return String.fromCharCode(CONTROL_PICTURES + code);
    return `‹U+${code.toString(16).toUpperCase().padStart(4, "0")}›`;
  });
}

/** Makes every text in what the engine sent `visible`, in place. */
export function tame<T>(value: T): T {
  if (typeof value === "string") return visible(value) as T;
  if (typeof value === "object" && value !== null) {
    for (const key in value) value[key] = tame(value[key]);
  }
  return value;
}
