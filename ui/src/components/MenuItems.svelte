<!-- The items of a drop-down or right-click menu. -->
<script lang="ts">
  import Check from "@lucide/svelte/icons/check";
  import { DropdownMenu } from "bits-ui";
  import type { Item } from "./Menu.svelte";

  const { items }: { items: Item[] } = $props();

  const hasIcons = $derived(items.some((item) => item.icon));
</script>

{#each items as item, index (index)}
  {#if item.startsGroup && index > 0}<DropdownMenu.Separator role="separator" />{/if}
  <DropdownMenu.Item
    class={["row", { danger: item.isDestructive }]}
    aria-current={item.isChosen}
    textValue={item.label}
    onSelect={item.onselect}
  >
    {#if hasIcons}
      <span class="icon row">
        {#if item.icon}<item.icon />{/if}
      </span>
    {/if}
    <span class="grow" dir="auto">
      {item.label}{#if item.hint}<br /><span class="dim">{item.hint}</span>{/if}
    </span>
    {#if item.shortcut}<kbd>{item.shortcut}</kbd>{/if}
    {#if item.isChosen}<Check class="accent" />{/if}
  </DropdownMenu.Item>
{/each}

<style>
  .icon {
    flex: none;
    width: 15px;
    opacity: 0.75;
  }

  kbd {
    margin-left: 16px;
  }
</style>
