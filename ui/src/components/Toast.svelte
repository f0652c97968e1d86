<!-- Draws the current toast. The live region is always present, so that screen readers read it. -->
<script lang="ts">
  import { toast } from "../lib/toast.svelte";
</script>

<div role="status">
  {#if toast.text}<p class="box" data-toast>{toast.text}</p>{/if}
</div>

<style>
  p {
    position: fixed;
    z-index: 2;
    inset: auto 20px 24px;
    width: fit-content;
    margin-inline: auto;
    padding: 8px 14px;
    box-shadow: 0 8px 24px #0005;
    overflow-wrap: anywhere;
    pointer-events: none;
  }
</style>
