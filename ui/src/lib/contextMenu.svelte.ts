/** The state of the window's one right-click menu, which replaces the browser's. */
import Copy from "@lucide/svelte/icons/copy";
import Link from "@lucide/svelte/icons/link";
import type { Item } from "../components/Menu.svelte";

interface OpenMenu {
  items: Item[];
  /** The point at which the menu appears. */
  anchor: DOMRect;
  /** The element to put the menu in. A modal dialog makes everything outside it inert. */
  container: Element;
}

const TEXT_FIELD = "textarea, input:not([type=checkbox], [type=radio])";

/** Returns the items that copy the selected text or the link under the pointer. */
function copyItems(target: Element): Item[] {
  const items: Item[] = [];
  const selection = getSelection();
  const text = selection?.containsNode(target, true) ? selection.toString() : "";
  if (text) {
    items.push({ label: "Copy", icon: Copy, onselect: () => navigator.clipboard.writeText(text) });
  }
  const link = target.closest<HTMLAnchorElement>("a[href^=http]");
  if (link) {
    const onselect = (): Promise<void> => navigator.clipboard.writeText(link.href);
    items.push({ label: "Copy link", icon: Link, onselect });
  }
  return items;
}

class ContextMenuState {
  #current = $state.raw<OpenMenu | null>(null);

  get current(): OpenMenu | null {
    return this.#current;
  }

  /**
   * Handles a `contextmenu` event by showing `items`, unless an inner element has handled it.
   * A text field keeps the system's editing menu, because only that menu can paste images, correct
   * spelling and choose an input method.
   */
  open(event: MouseEvent, items: Item[]): void {
    const { target } = event;
    if (event.defaultPrevented || !(target instanceof Element) || target.matches(TEXT_FIELD))
      return;
    event.preventDefault();
    const own = items.map((item, index) => (index === 0 ? { ...item, startsGroup: true } : item));
    const all = [...copyItems(target), ...own];
    if (all.length === 0) return;
    this.#current = {
      items: all,
      anchor: new DOMRect(event.clientX, event.clientY),
      container: target.closest("dialog") ?? document.body,
    };
  }

  close(): void {
    this.#current = null;
  }
}

export const contextMenu = new ContextMenuState();
