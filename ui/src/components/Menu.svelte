<script module lang="ts">
  export interface Item {
    label: string;
    hint?: string;
    /** Set for one of a choice. */
    isChosen?: boolean;
    onselect: () => unknown;
  }
</script>

<script lang="ts">
  import { DropdownMenu } from "bits-ui";

  interface Props {
    name: string;
    /** Without one, its button is a row of dots. */
    label?: string;
    items: Item[];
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
    <DropdownMenu.Content class="popup" align={label ? "start" : "end"} sideOffset={4} preventScroll={false}>
      {#each items as { label, hint, isChosen, onselect }, index (index)}
        <DropdownMenu.Item class="row" aria-current={isChosen} onSelect={onselect}>
          <span class="grow">
            {label}{#if hint}<br /><span class="dim">{hint}</span>{/if}
          </span>
          {#if isChosen}<span class="ember" aria-hidden="true">✓</span>{/if}
        </DropdownMenu.Item>
      {:else}
        <p class="dim">{empty}</p>
      {/each}
    </DropdownMenu.Content>
  </DropdownMenu.Portal>
</DropdownMenu.Root>
