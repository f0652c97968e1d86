<!-- A headline figure on the Spend screen. -->
<script lang="ts">
  import type { Snippet } from "svelte";

  const {
    name,
    value,
    caption,
    children,
  }: { name: string; value: string; caption: string; children?: Snippet } = $props();
</script>

<div class="box tile">
  <p class="dim">{name}</p>
  <p class="row"><b class="grow">{value}</b>{@render children?.()}</p>
  <p class="dim">{caption}</p>
</div>

<style>
  b {
    font-size: 24px;
    font-variant-numeric: tabular-nums;
  }
</style>
