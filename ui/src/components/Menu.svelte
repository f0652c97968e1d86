<!-- A button with a drop-down menu. -->
<script module lang="ts">
  import type { LucideIcon } from "@lucide/svelte";

  /** An item of a drop-down or right-click menu. */
  export interface Item {
    label: string;
    /** A second line that explains the item. */
    hint?: string;
    icon?: LucideIcon;
    /** The keys that do the same as the item, as they are shown: "Ctrl+J". */
    shortcut?: string;
    /** Whether a separator is drawn above this item. The first item never gets one. */
    startsGroup?: boolean;
    /** Whether the item deletes something. Such an item is shown in red. */
    isDestructive?: boolean;
    /** Whether this item is the current choice. It is set only in a menu of alternatives. */
    isChosen?: boolean;
    onselect: () => unknown;
  }
</script>

<script lang="ts">
  import ChevronDown from "@lucide/svelte/icons/chevron-down";
  import Ellipsis from "@lucide/svelte/icons/ellipsis";
  import { DropdownMenu } from "bits-ui";
  import MenuItems from "./MenuItems.svelte";

  interface Props {
    name: string;
    /** The button's text. Without a label, the button shows an ellipsis. */
    label?: string;
    items: Item[];
    /** The text to show while there are no items. */
    empty?: string;
    onopen?: () => void;
  }

  const { name, label, items, empty, onopen }: Props = $props();
</script>

<DropdownMenu.Root onOpenChange={(isOpen) => isOpen && onopen?.()}>
  <DropdownMenu.Trigger
    class={label ? "chip" : "icon"}
    data-menu={name}
    aria-label={label ? `${name}: ${label}` : name}
  >
    {#if label}<span class="one-line">{label}</span><ChevronDown />{:else}<Ellipsis />{/if}
  </DropdownMenu.Trigger>
  <DropdownMenu.Portal>
    <DropdownMenu.Content
      class="popup"
      align={label ? "start" : "end"}
      sideOffset={4}
      collisionPadding={8}
      preventScroll={false}
    >
      <MenuItems {items} />
      {#if items.length === 0}<p class="dim">{empty}</p>{/if}
    </DropdownMenu.Content>
  </DropdownMenu.Portal>
</DropdownMenu.Root>
