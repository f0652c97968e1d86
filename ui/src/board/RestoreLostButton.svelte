<!-- The button that restores the sessions that a crash or a reboot ended, if there are several. -->
<script lang="ts">
  import { store } from "../lib/store.svelte";
</script>

{#if store.lost.length > 1}
  <button
    class="compact primary"
    disabled={store.lost.some((session) => session.phase)}
    onclick={() => store.runBulkAction("restore_lost")}
  >
    Restore {store.lost.length} lost sessions
  </button>
{/if}
