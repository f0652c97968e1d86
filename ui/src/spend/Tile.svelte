<script lang="ts">
  import type { Snippet } from "svelte";

  const { name, value, remark, children }: { name: string; value: string; remark: string; children?: Snippet } =
    $props();
</script>

<div class="box tile">
  <p class="dim">{name}</p>
  <p class="row"><b class="grow">{value}</b>{@render children?.()}</p>
  <p class="dim">{remark}</p>
</div>

<style>
  b {
    font-size: 24px;
    font-variant-numeric: tabular-nums;
  }
</style>
