// Tracks whether the user is typing, so that work that is not urgent can give way to their keys.

/** How long after an edit the user still counts as typing. */
const TYPING_PAUSE_MS = 250;

let lastEditAt = -Infinity;
window.addEventListener("input", () => (lastEditAt = performance.now()), { capture: true });

export function isTyping(): boolean {
  return performance.now() - lastEditAt < TYPING_PAUSE_MS;
}
