<script lang="ts">
  import { store } from "../store.svelte";
</script>

{#if store.outage}
  <p class="notice row bad" role="alert">
    <span class="grow">{store.outage.message}</span>
    <button onclick={() => store.connect()}>Reconnect</button>
  </p>
{/if}
{#each store.status?.notices ?? [] as notice (notice)}
  <p class="notice ember" role="status">{notice}</p>
{/each}

<style>
  .notice {
    margin: 14px 20px 0;
    padding: 8px 12px;
    border: 1px solid currentcolor;
    border-radius: 10px;
    overflow-wrap: anywhere;
  }
</style>
