<!--
  Gives its children a right-click menu. It adds no box to the layout, and `items` is read only when
  the menu opens, so every row of a long list can have one.
-->
<script lang="ts">
  import type { Snippet } from "svelte";
  import { contextMenu } from "../lib/contextMenu.svelte";
  import type { Item } from "./Menu.svelte";

  const { items, children }: { items: Item[]; children: Snippet } = $props();
</script>

<div role="presentation" oncontextmenu={(event) => contextMenu.open(event, items)}>
  {@render children()}
</div>

<style>
  div {
    display: contents;
  }
</style>
