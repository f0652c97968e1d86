import Copy from "@lucide/svelte/icons/copy";
import type { Item } from "../../components/Menu.svelte";

/** Returns the menu item that copies `text`, or no item if the text is empty. */
export function copyItem(label: string, text: string): Item[] {
  return text ? [{ label, icon: Copy, onselect: () => navigator.clipboard.writeText(text) }] : [];
}
