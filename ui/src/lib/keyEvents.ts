// Names key events, and tells whether a key is free to be a shortcut.

import { endsComposition } from "./ime";

const FIELD = "input, select, textarea";
const POPUP = "dialog[open], [role=menu]";

/**
 * Returns the name of a key as shortcuts spell it. A letter is in lower case, whatever the state of
 * Caps Lock. The digit row gives digits on every layout, and a letter of a non-Latin layout gives
 * the Latin letter on the same key.
 */
export function keyName({ key, code, shiftKey }: KeyboardEvent): string {
  if (key.length > 1) return key;
  if (!shiftKey && /^Digit[1-9]$/.test(code)) return code.slice(-1);
  const isForeignLetter = /^\p{L}$/u.test(key) && !/^\p{Script=Latin}$/u.test(key);
  return (isForeignLetter && code.startsWith("Key") ? code.slice(-1) : key).toLowerCase();
}

export function isField(target: EventTarget | null): boolean {
  return target instanceof Element && target.matches(FIELD);
}

/** Returns whether a key is free to be a shortcut, rather than text or a key of a dialog or menu. */
export function isPlainKey(event: KeyboardEvent): boolean {
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  return !hasModifier && !isField(event.target) && isFree(event);
}

/** Returns whether a key is free to be a shortcut that also works in a text field. */
export function isUnclaimed(event: KeyboardEvent): boolean {
  const isShortcut =
    event.ctrlKey || event.metaKey || ["Escape", "F6", "Home", "End"].includes(event.key);
  return isShortcut && isFree(event);
}

/** Returns the name of a shortcut, such as "Escape" or "Ctrl+F". Cmd counts as Ctrl. */
export function shortcutName(event: KeyboardEvent): string {
  const hasControl = (event.ctrlKey || event.metaKey) && !event.altKey;
  return hasControl ? `Ctrl+${keyName(event).toUpperCase()}` : event.key;
}

/** Returns whether no handler, input method, dialog or menu has taken a key. */
function isFree(event: KeyboardEvent): boolean {
  if (event.defaultPrevented || endsComposition(event)) return false;
  return document.querySelector(POPUP) === null;
}
