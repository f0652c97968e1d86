// Helpers for the keys of the session screen.

/** Whether a key is still free for the screen, rather than taken by a field, a menu or a dialog. */
export function isUnclaimed(event: KeyboardEvent): boolean {
  const isShortcut =
    event.ctrlKey || event.metaKey || ["Escape", "F6", "Home", "End"].includes(event.key);
  if (!isShortcut || event.defaultPrevented || event.isComposing) return false;
  return document.querySelector("dialog[open], [role=menu]") === null;
}

/** Returns the name of a shortcut, such as "Escape" or "Ctrl+F". Cmd counts as Ctrl. */
export function shortcutName({ key, ctrlKey, metaKey, altKey }: KeyboardEvent): string {
  return (ctrlKey || metaKey) && !altKey ? `Ctrl+${key.toUpperCase()}` : key;
}
