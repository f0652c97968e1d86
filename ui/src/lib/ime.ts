/**
 * The key code of a key that an input method has handled. WebKit ends a composition before it sends
 * the Enter that confirms the composition, so only this code identifies that Enter.
 */
const IME_KEY = 229;

/** Returns whether a key belongs to an input method's composition, and so is not a command. */
export function endsComposition(event: KeyboardEvent): boolean {
  return event.isComposing || event.keyCode === IME_KEY;
}
