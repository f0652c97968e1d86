<!-- A button with a drop-down menu. -->
<script module lang="ts">
  export interface Item {
    label: string;
    hint?: string;
    /** Whether this item is the current choice. It is set only in a menu of alternatives. */
    isChosen?: boolean;
    onselect: () => unknown;
  }
</script>

<script lang="ts">
  import { DropdownMenu } from "bits-ui";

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
    class={label ? "chip one-line" : ""}
    data-menu={name}
    aria-label={label ? `${name}: ${label}` : name}
  >
    {label ? `${label} ▾` : "⋯"}
  </DropdownMenu.Trigger>
  <DropdownMenu.Portal>
    <DropdownMenu.Content
      class="popup"
      align={label ? "start" : "end"}
      sideOffset={4}
      preventScroll={false}
    >
      {#each items as { label, hint, isChosen, onselect }, index (index)}
        <DropdownMenu.Item class="row" aria-current={isChosen} onSelect={onselect}>
          <span class="grow">
            {label}{#if hint}<br /><span class="dim">{hint}</span>{/if}
          </span>
          {#if isChosen}<span class="accent" aria-hidden="true">✓</span>{/if}
        </DropdownMenu.Item>
      {:else}
        <p class="dim">{empty}</p>
      {/each}
    </DropdownMenu.Content>
  </DropdownMenu.Portal>
</DropdownMenu.Root>
